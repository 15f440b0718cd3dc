"""What the figures for a paper share: variants that differ in grey too, and text that fits a narrow figure."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from kilnsim.report.drawing import Plot, label
from kilnsim.results.text import printable

POINTS = 7
"""The size of all text but the axes' titles."""
LINE = 1.25 * POINTS / 72
"""Its height, in inches."""
SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
_SCREEN_DPI = 150  # a column is small in a notebook

# Neighbours alternate between dark and light. A hatch is drawn only on a fill that is light enough to show it.
_BARS = (
    ("#d4d4d4", ""), ("#1f5f9e", ""), ("#f5b041", "//////"), ("#3aa981", ""), ("#ffffff", "xxxxxx"),
    ("#cc79a7", "\\\\\\\\\\\\"), ("#a9d7f5", "......"), ("#222222", ""), ("#f0e442", "------"), ("#d9793a", "++++++"),
    ("#ffffff", "ooo"), ("#9a8fd1", "||||||"),
)  # fmt: skip
_LINES = ("#555555", "#1f5f9e", "#d98200", "#1c8a63", "#000000", "#b85c93", "#3d9bd6", "#882255", "#999933")
_DASHES = (
    "-",
    (0, (4, 1.5)),
    (0, (1, 1)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (2, 2)),
    (0, (7, 1.5)),
    (0, (3, 1, 1, 1, 1, 1)),
)
_MARKERS = "os^DvPX<>*ph"


def bar_look(index: int) -> dict[str, Any]:
    colour, hatch = _BARS[index % len(_BARS)]
    return {"facecolor": colour, "hatch": hatch, "edgecolor": "black", "linewidth": 0.4}


def line_look(index: int) -> dict[str, Any]:
    colour = _LINES[index % len(_LINES)]
    return {
        "color": colour,
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 0.9,
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 3.4,
        "markeredgewidth": 0.7,
        "markerfacecolor": colour if index % 2 else "white",
    }


def inches_of(text: str, points: float = POINTS) -> float:
    """Of its longest line. A letter that the font lacks is drawn as a box."""
    font = FontProperties(size=points)
    lines = ("".join(each if each < "\u0250" else "M" for each in line) for line in text.split("\n"))
    return max(float(text_to_path.get_text_width_height_descent(line, font, False)[0]) for line in lines) / 72


def fitted(names: Sequence[str], inches: float) -> list[str]:
    """Users' names, with their middles cut to fit. They stay whole where cutting would make two alike."""

    def cut(name: str) -> str:
        longest = len(printable(name))
        while longest > 6 and inches_of(label(name, longest)) > inches:
            longest -= 1
        return label(name, longest)

    short = list(map(cut, names))
    return [
        each if short.count(each) == 1 else label(name, 200) for name, each in zip(names, short, strict=True)
    ]


def folded(text: str, inches: float, points: float = POINTS + 0.5) -> str:
    """An axis's title, in as many lines as that length needs."""
    letters = len(text := label(text, 90))
    while letters > 8 and inches_of(textwrap.fill(text, letters), points) > inches:
        letters -= 1
    return textwrap.fill(text, letters)


def new_figure(width: float, height: float) -> Plot:
    figure = Plot(figsize=(width, height), dpi=_SCREEN_DPI, layout="constrained")
    figure.set_layout_engine("constrained", w_pad=0.02, h_pad=0.025, wspace=0.03, hspace=0.02)
    return figure


def add_legend(figure: Plot, entries: Mapping[str, Any], handle_length: float) -> None:
    """Above the panels, in as few rows as fit, to be read along each row. The figure grows to hold it."""
    room, handle = figure.get_figwidth() - 0.1, (handle_length + 1.3) * POINTS / 72
    names = fitted(list(entries), room - handle)
    widths = [inches_of(name) + handle for name in names]
    columns = next(
        count
        for count in (-(-len(names) // rows) for rows in range(1, len(names) + 1))
        if count == 1 or sum(max(widths[first::count]) for first in range(count)) <= room
    )
    order = [place for first in range(columns) for place in range(first, len(names), columns)]
    handles = list(entries.values())
    made = figure.legend(
        [handles[place] for place in order],
        ["-"] * len(names),  # Matplotlib would hide a name that starts with an underscore
        loc="outside upper center",
        ncols=columns,
        handlelength=handle_length,
        handleheight=0.9,
        handletextpad=0.4,
        columnspacing=0.9,
        labelspacing=0.25,
        borderpad=0,
        borderaxespad=0.35,
    )
    for text, place in zip(made.get_texts(), order, strict=True):
        text.set_text(names[place])
    figure.set_figheight(figure.get_figheight() + 0.05 + 1.1 * LINE * -(-len(names) // columns))

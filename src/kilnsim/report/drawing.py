"""The look that all figures share, and how users' text gets into them."""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kilnsim.errors import warn
from kilnsim.results.text import printable
from kilnsim.results.wording import short_number
from kilnsim.support.outputs.kinds import MARK

WIDTH = 7.0  # inches: both columns of a paper
PIXELS_PER_INCH = 136
GREY = "#b4bac4"
# Okabe and Ito's colours, which readers of any colour vision tell apart, and then five of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"),
    *("#332288", "#999933", "#882255", "#ddcc77", "#44aa99"),
)
_DASHES = ("-", "--", "-.", ":")
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e6eaf0",
    "grid.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "kilnsim",
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def style() -> AbstractContextManager[None]:
    """Of the user's own settings only the font stays, so that the figures can match their paper's."""
    font = {key: matplotlib.rcParams[key] for key in ("font.family", "font.serif", "font.sans-serif")}
    return matplotlib.style.context(["default", _STYLE, font])


class Plot(Figure):
    """A figure that keeps its look and its embedded fonts wherever it is saved, and shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(stream := io.BytesIO(), format="png", dpi=2 * PIXELS_PER_INCH)
        return stream.getvalue(), {"width": round(self.get_figwidth() * PIXELS_PER_INCH)}


def rendered(figure: Figure, kind: str) -> bytes:
    """The same figure gives the same bytes."""
    stream, dpi = io.BytesIO(), 200 if figure.get_figwidth() >= WIDTH else 300
    with style(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(stream, format=kind, dpi=dpi, metadata={"Creator": MARK, **_UNDATED[kind]})
    figure.set_layout_engine("none")  # laying it out again for each format would double the time
    # An SVG's text is drawn with the viewer's fonts.
    if kind != "svg" and any("missing from" in str(each.message) for each in caught):
        warn(f"some names have letters that the {kind.upper()} figures' font lacks: label them, or use SVG")
    return stream.getvalue()


def label(text: str, longest: int = 36) -> str:
    """Users' text, which Matplotlib would otherwise read as mathematics between dollars."""
    text = printable(text)
    if len(text) > longest:
        text = f"{text[: longest // 3]}…{text[longest // 3 + 1 - longest :]}"
    return text.replace("$", r"\$")


def panels(count: int, height: float, columns: int | None = None, **shared: Any) -> tuple[Figure, list[Axes]]:
    """`height` is a row's, in inches."""
    columns = min(columns or count, count)
    rows = -(-count // columns)
    figure = Plot(figsize=(WIDTH, height * rows + 0.45), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def line_style(index: int) -> dict[str, Any]:
    """Dashes as well as colours, for print."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def legend(figure: Figure, entries: Mapping[str, Any]) -> None:
    """Above the panels. The names go in afterwards, since Matplotlib hides those that start with an underscore."""
    names = [label(name, 60) for name in entries]
    columns = max(1, min(len(names), 118 // (max(map(len, names), default=0) + 8)))
    handles: list[Artist] = list(entries.values())
    made = figure.legend(handles, ["-"] * len(names), loc="outside upper center", ncols=columns)
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set_text(name)
    figure.set_figheight(figure.get_figheight() + 0.16 * -(-len(names) // columns))


def plain_numbers(axis: Axis, *, whole: bool = False, most: int | None = None) -> None:
    """Call it once the data is drawn. `most` limits the ticks of a narrow panel."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1, 2, 5) if high < 100 * low and not most else (1,)
        axis.set_major_locator(
            MaxNLocator(most or 5)
            if high < (20 if most else 5) * low
            else LogLocator(subs=steps, numticks=most or 8)
        )
        axis.set_minor_formatter(NullFormatter())
    else:
        axis.set_major_locator(
            MaxNLocator(most or "auto", steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 + (not whole))
        )


def scale_for(values: Sequence[float]) -> str:
    return "log" if len(values) > 0 and 0 < 30 * min(values) < max(values) else "linear"


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """For horizontal bars, the first on top."""
    axes.set_yticks(range(len(names)), [label(name, 48) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def mark_row(axes: Axes, row: float, words: str) -> None:
    """In place of a bar, whose absence would read as 0."""
    axes.text(0.02, row, words, transform=axes.get_yaxis_transform(), va="center", fontsize=7, style="italic")


def stack(axes: Axes, rows: Mapping[str, Mapping[str, float]], parts: Sequence[str]) -> dict[str, Any]:
    """A bar for each row that has parts, in the colours of their places in `parts`. Gives the legend of those that show."""
    left = np.zeros(len(rows))
    longest = max(sum(row.values()) for row in rows.values())
    entries = {}
    for index, part in enumerate(parts):
        widths = np.array([row.get(part, 0) for row in rows.values()])
        bars = axes.barh(range(len(rows)), widths, 0.68, left, color=COLOURS[index % len(COLOURS)])
        left += widths
        if widths.max() > longest / 1000:
            entries[part] = bars
    for place, row in enumerate(rows.values()):
        if not row:
            mark_row(axes, place, "no value")
    name_rows(axes, list(rows))
    axes.set_xlim(0, 1.03 * longest or 1)
    plain_numbers(axes.xaxis)
    return entries

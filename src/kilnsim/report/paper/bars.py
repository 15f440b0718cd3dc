"""A group of bars for each workload, and one for the geometric mean."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.labels import GEOMETRIC_MEAN
from kilnsim.explore.comparisons.ratios import Estimate, Ratios
from kilnsim.report.content import Chart
from kilnsim.report.drawing import label, plain_numbers
from kilnsim.report.paper.captions import whisker_note
from kilnsim.report.paper.look import (
    LINE,
    POINTS,
    SLANTED,
    add_legend,
    bar_look,
    fitted,
    folded,
    inches_of,
    new_figure,
)
from kilnsim.results.wording import capitalised, without_unit

_NARROWEST, _WIDEST = 0.069, 0.3  # inches of a bar: a hatch and a word on its side need the first
_NARROWEST_NUMBERED = 0.078
_MARGIN = 0.55  # inches beside the panel, for its axis
_LONGEST_NAME = 1.0
_LOGARITHMIC_FROM = 8
"""A bar this many times the baseline's would flatten all the others."""


class _Group(NamedTuple):
    name: str
    bars: list[Estimate | str]
    """A word stands in for a bar, whose absence would read as 0."""


def bars(comparison: Cases, ratios: Ratios, width: float, *, normalise: bool = True) -> Chart:
    """Where one panel would make the bars too thin, they go on in further panels below it."""
    groups = _groups(ratios, normalise)
    has_mean = len(groups) > len(ratios.entries)
    slots = len(ratios.columns) + 1
    count = -(-len(groups) // max(1, int((width - _MARGIN) / (_NARROWEST * slots))))
    across = -(-len(groups) // count)
    pitch = min((width - _MARGIN) / across, _WIDEST * slots)
    names, is_slanted = _names(groups, pitch, has_mean)
    below = max(map(inches_of, names)) * math.sin(math.radians(SLANTED["rotation"])) * is_slanted + 2 * LINE
    panel = 1.3 if count == 1 else 0.85
    figure = new_figure(width, count * (panel + below) + 0.05)
    grid = list(figure.subplots(count, 1, squeeze=False, sharey=True).flat)
    is_logarithmic = _scale(grid[0], groups, normalise, _top(groups[-1]) * has_mean, 0.3 / panel)
    for place, axes in enumerate(grid):
        part = slice(place * across, (place + 1) * across)
        _draw(axes, groups[part], pitch / slots, normalise)
        axes.set_xticks(range(len(names[part])), names[part], **(SLANTED if is_slanted else {}))
        spare = ((width - _MARGIN) / pitch - across) / 2
        axes.set_xlim(-0.5 - spare, across - 0.5 + spare)
    if has_mean:
        _mark_mean(grid[-1], groups[-1], (len(groups) - 1) % across, pitch / slots)
    name = comparison.metric_name(ratios.metric)
    title = f"Normalised {without_unit(name)}" if normalise else capitalised(name)
    if count == 1:
        grid[0].set_ylabel(folded(title, panel + 0.1), fontsize=POINTS + 0.5)
    else:
        figure.supylabel(folded(title, count * panel), fontsize=POINTS + 0.5)
    add_legend(
        figure, {each: Patch(**bar_look(index)) for index, each in enumerate(comparison.labels.values())}, 1.5
    )
    sentences = [
        f"{capitalised(without_unit(name))}, normalised to {comparison.labels[comparison.baseline]}"
        + ", on a logarithmic axis" * is_logarithmic
        + ".",
        whisker_note(comparison),
        *ratios.omissions(),
    ]
    return Chart(f"bars-{ratios.metric}", " ".join(sentences), figure)


def _groups(ratios: Ratios, normalise: bool) -> list[_Group]:
    groups = [
        _Group(name, [(entry.ratio if normalise else entry.mean) or entry.gap for entry in row.values()])
        for name, row in ratios.entries.items()
    ]
    if normalise and len(groups) > 1:
        means: list[Estimate | str] = [
            ratios.geometric_mean(column) or "no mean" for column in ratios.columns
        ]
        groups.append(_Group(GEOMETRIC_MEAN + f"\n({ratios.coverage})" * bool(ratios.coverage), means))
    return groups


def _names(groups: Sequence[_Group], pitch: float, has_mean: bool) -> tuple[list[str], bool]:
    """And whether they must slant to fit."""
    names = [group.name for group in groups]
    rows, room = len(names) - has_mean, pitch - 0.04
    level = [*(_in_two_lines(label(name, 200), room) for name in names[:rows]), *names[rows:]]
    if max(map(inches_of, level)) <= room:
        return level, False
    names[:rows] = fitted(names[:rows], max(_LONGEST_NAME, room))
    return names, max(map(inches_of, names)) > room


def _in_two_lines(name: str, inches: float) -> str:
    """If one is too long, and it has a place to break."""
    broken = (
        f"{name[: gap.end()].rstrip()}\n{name[gap.end() :]}" for gap in re.finditer(r"[-_ /](?=.)", name)
    )
    return name if inches_of(name) <= inches else min(broken, key=inches_of, default=name)


def _top(*groups: _Group) -> float:
    """A wide interval runs off the axis, and does not flatten the bars."""
    shown = [bar for group in groups for bar in group.bars if isinstance(bar, Estimate)]
    tallest = max([0, *(bar.value for bar in shown)])
    return min(1.5 * tallest, max([tallest, *(bar.high for bar in shown if bar.high)]))


def _scale(axes: Axes, groups: Sequence[_Group], normalise: bool, numbers_at: float, room: float) -> bool:
    """Gives whether it is logarithmic. Above `numbers_at`, that share of the axis stays free."""
    values = [bar.value for group in groups for bar in group.bars if isinstance(bar, Estimate)]
    values += [1] * (normalise or not values)
    top, least = max(_top(*groups), *values), min((value for value in values if value > 0), default=1)
    is_logarithmic = min(values) >= 0 and max(values) > _LOGARITHMIC_FROM * (1 if normalise else 4 * least)
    if is_logarithmic:
        bottom = least / 2
        axes.set_ylim(bottom, max(1.2 * top, bottom * (numbers_at / bottom) ** (1 / (1 - room))))
        axes.set_yscale("log")
    else:
        axes.set_ylim(1.1 * min(0, *values), max(1.06 * top, numbers_at / (1 - room)) or 1)
    plain_numbers(axes.yaxis, most=None if is_logarithmic else 5)
    return is_logarithmic


def _places(count: int) -> list[float]:
    return [(index - (count - 1) / 2) / (count + 1) for index in range(count)]


def _draw(axes: Axes, groups: Sequence[_Group], bar_inches: float, normalise: bool) -> None:
    for middle, (_, own) in enumerate(groups):
        if isinstance(own[0], str) and len(set(own)) == 1:
            _write(axes, middle, own[0], 1)
            continue
        for index, (offset, bar) in enumerate(zip(_places(len(own)), own, strict=True)):
            if isinstance(bar, str) or not bar.value:
                _write(axes, middle + offset, bar if isinstance(bar, str) else "0", bar_inches)
                continue
            axes.bar(middle + offset, bar.value, 1 / (len(own) + 1), **bar_look(index))
            if bar.low is not None and bar.high is not None:
                sides = [[bar.value - bar.low], [bar.high - bar.value]]
                caps = min(2, 18 * bar_inches)
                axes.errorbar(
                    middle + offset, bar.value, sides, color="black", lw=0.6, capsize=caps, capthick=0.6
                )
    if normalise:
        axes.axhline(1, color="black", linewidth=0.5, linestyle=(0, (3, 2)), zorder=0.9)
    axes.grid(axis="y")
    axes.tick_params(axis="x", length=0, pad=2)


def _size(bar_inches: float) -> float:
    return min(POINTS, max(6, 72 * bar_inches))


def _write(axes: Axes, place: float, word: str, bar_inches: float) -> None:
    axes.text(
        place, 0.03, word, transform=axes.get_xaxis_transform(), rotation=90 * (len(word) > 1),
        ha="center", va="bottom", fontsize=_size(bar_inches), style="italic", in_layout=False,
    )  # fmt: skip


def _mark_mean(axes: Axes, mean: _Group, middle: int, bar_inches: float) -> None:
    """It stands apart. If there is room it has its numbers, which the paper's text will quote."""
    axes.axvline(middle - 0.5, color="black", linewidth=0.5, linestyle=":")
    if bar_inches < _NARROWEST_NUMBERED:
        return
    for offset, bar in list(zip(_places(len(mean.bars)), mean.bars, strict=True))[1:]:
        if isinstance(bar, Estimate):
            axes.annotate(
                f"{bar.value:.2f}" if 0.1 <= bar.value < 10 else f"{bar.value:.3g}",
                (middle + offset, _top(mean)),
                (0.4, 2), textcoords="offset points", rotation=90, ha="center", va="bottom",
                fontsize=_size(bar_inches), in_layout=False,
            )  # fmt: skip

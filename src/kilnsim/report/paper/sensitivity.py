"""A metric against a swept key, with a line for each variant."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.ratios import Column, Estimate, Ratios
from kilnsim.explore.comparisons.tables import sensitivity_caption, untouched_notes
from kilnsim.explore.sweeps.space import magnitudes
from kilnsim.report.content import Chart
from kilnsim.report.drawing import label, plain_numbers, scale_for
from kilnsim.report.paper.captions import whisker_note
from kilnsim.report.paper.look import (
    POINTS,
    SLANTED,
    add_legend,
    fitted,
    folded,
    inches_of,
    line_look,
    new_figure,
)
from kilnsim.results.wording import capitalised, without_unit

_KEYS = {
    "ftl.spare": "Over-provisioning",
    "flow.queue_depth": "Queue depth",
    "flow.read_fraction": "Share of reads",
    "flow.size": "Request size",
    "cache.size": "Data cache",
    "nand.channels": "Channels",
    "nand.read_latency": "tR",
    "nand.program_latency": "tPROG",
    "nand.erase_latency": "tBERS",
}
_CLOSEST = 0.3
"""Of the even spacing. Where values would be closer on a linear axis and on a logarithmic one, they are spaced evenly."""


def sensitivity(comparison: Cases, ratios: Ratios, width: float) -> Chart:
    key, (first, *more) = str(ratios.swept), ratios.entries.values()
    values = list(dict.fromkeys(column.value for column in ratios.columns))
    figure = new_figure(width, 1.75)
    axes = figure.subplots()
    places, is_ordered = _lay_out(axes, values, width - 0.6)
    estimates = {
        column: ratios.geometric_mean(column) if more else first[column].mean for column in ratios.columns
    }
    looks = {}
    for index, (variant, name) in enumerate(comparison.labels.items()):
        look = line_look(index)
        look["linestyle"] = look["linestyle"] if is_ordered else ""
        beside = 0 if is_ordered else 0.5 * ((index + 0.5) / len(comparison.labels) - 0.5)
        _draw(axes, {places[value] + beside: estimates[Column(variant, value)] for value in values}, look)
        looks[name] = Line2D([], [], **look)
    shown = [each.value for each in estimates.values() if each]
    _scale(axes, shown)
    name = comparison.metric_name(ratios.metric)
    if more:
        over = f"{ratios.coverage or len(ratios.entries)} {ratios.row_kind}"
        axes.set_title(f"geometric mean of {over}", fontsize=POINTS, pad=2, loc="right")
    title = f"Normalised {without_unit(name)}" if more else capitalised(name)
    axes.set_ylabel(folded(title, 1.35), fontsize=POINTS + 0.5)
    axes.set_xlabel(label(f"{_KEYS[key]} ({key})" if key in _KEYS else key, 55), fontsize=POINTS + 0.5)
    add_legend(figure, looks, 2.6)
    sentences = [
        sensitivity_caption(comparison, ratios),
        whisker_note(comparison),
        *untouched_notes(comparison, key),
    ]
    gaps = [
        f"{ratios.name_of(column)} ({first[column].gap})" for column, each in estimates.items() if not each
    ]
    sentences += ratios.omissions() if more else [f"There is no point for {'; '.join(gaps)}."] * bool(gaps)
    return Chart(f"sensitivity-{key}-{ratios.metric}", " ".join(sentences), figure)


def _lay_out(axes: Axes, values: Sequence[Any], inches: float) -> tuple[dict[Any, float], bool]:
    """Each value's place, and whether they have an order that a line may follow."""
    sizes = magnitudes(values)
    places = dict(zip(values, sizes or range(len(values)), strict=True))
    if sizes and not _are_apart(sizes):
        if min(sizes) > 0 and _are_apart(list(map(math.log, sizes))):
            axes.set_xscale("log")
        else:
            places = {value: sorted(sizes).index(size) for value, size in places.items()}
    ticks = sorted(places, key=places.__getitem__)
    names = fitted(list(map(str, ticks)), 1.0)
    spans = axes.xaxis.get_transform().transform(np.array([places[each] for each in ticks], float))
    gaps = np.diff(spans) / ((spans[-1] - spans[0]) or 1) * inches * (0.9 if sizes else 1 - 1 / len(ticks))
    needs = [(inches_of(one) + inches_of(other)) / 2 + 0.04 for one, other in pairwise(names)]
    axes.set_xticks([places[each] for each in ticks], names, **(SLANTED if (gaps < needs).any() else {}))
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    margin = 0.05 * (spans[-1] - spans[0]) if sizes else 0.5
    axes.set_xlim(
        *axes.xaxis.get_transform().inverted().transform(np.array([spans[0] - margin, spans[-1] + margin]))
    )
    return places, bool(sizes)


def _are_apart(places: Sequence[float]) -> bool:
    gaps = np.diff(sorted(places))
    return bool(gaps.min() >= _CLOSEST * gaps.mean())


def _draw(axes: Axes, points: dict[float, Estimate | None], look: dict[str, Any]) -> None:
    """A line breaks at a point that is missing."""
    across = sorted(points)
    axes.plot(across, [each.value if (each := points[place]) else np.nan for place in across], **look)
    for place, each in points.items():
        if each and each.low is not None and each.high is not None:
            sides = [[each.value - each.low], [each.high - each.value]]
            axes.errorbar(
                place, each.value, sides, color=look["color"], lw=0.6, capsize=1.5, capthick=0.6, zorder=1.9
            )


def _scale(axes: Axes, values: Sequence[float]) -> None:
    if not values:
        axes.text(
            0.5, 0.5, "no value", transform=axes.transAxes, ha="center", fontsize=POINTS, style="italic"
        )
        axes.set_yticks([])
        return
    if scale_for(values) == "log":
        axes.set(yscale="log", ylim=(min(values) / 1.5, max(values) * 1.5))
    else:
        axes.set_ylim(1.1 * min(0, *values), 1.08 * min(axes.dataLim.ymax, 1.5 * max(0, *values)) or 1)
    plain_numbers(axes.yaxis, most=None if axes.get_yscale() == "log" else 5)
    axes.grid()

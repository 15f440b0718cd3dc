"""Tail latency: each variant's percentiles, in a panel for each workload."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.ratios import FAILED, OVERLOADED
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.report.content import Chart
from kilnsim.report.drawing import plain_numbers
from kilnsim.report.paper.look import LINE, POINTS, add_legend, fitted, line_look, new_figure
from kilnsim.report.tail import tail_of, takes_time

_NARROWEST_PANEL = 1.5  # inches
_MEDIAN = 0.5
"""Where the curves start. The faster half would take most of the width."""


def tails(comparison: Cases, op: str, width: float) -> Chart | None:
    cases = [
        case for case in comparison.unswept if any(takes_time(each, op) for each in case.firsts.values())
    ]
    if not cases:
        return None
    rows = -(-len(cases) // max(1, int(width / _NARROWEST_PANEL)))
    columns = -(-len(cases) // rows)
    has_titles = len(comparison.unswept) > 1
    figure = new_figure(width, rows * ((1.5 if len(cases) == 1 else 1.0) + LINE * has_titles) + 0.2)
    grid = list(figure.subplots(rows, columns, squeeze=False).flat)
    for unused in grid[len(cases) :]:
        unused.remove()
    titles = fitted([case.label for case in cases], width / columns - 0.5)
    omitted = []
    for axes, case, title in zip(grid, cases, titles, strict=False):
        lacking = _draw(axes, case, op, comparison.labels, width / columns)
        omitted += [f"{names} under {case.label} ({word})" for word, names in lacking.items()]
        said = [word + f": {names}" * bool(axes.lines) for word, names in lacking.items()]
        lines = [title] * has_titles + [f"({each})" for each in fitted(said, width / columns - 0.55)]
        axes.set_title("\n".join(lines), fontsize=POINTS, pad=2)
    axis_titles = f"{op.capitalize()} latency (ms)", "Percentile"
    if len(cases) == 1:
        grid[0].set_xlabel(axis_titles[0], fontsize=POINTS + 0.5)
        grid[0].set_ylabel(axis_titles[1], fontsize=POINTS + 0.5)
    else:
        figure.supxlabel(axis_titles[0], fontsize=POINTS + 0.5)
        figure.supylabel(axis_titles[1], fontsize=POINTS + 0.5)
    looks = {
        name: Line2D([], [], **line_look(index)) for index, name in enumerate(comparison.labels.values())
    }
    add_legend(figure, looks, 2.6)
    sentences = [
        f"Tail latency of {op} requests{f', over {len(comparison.seeds)} seeds' * (len(comparison.seeds) > 1)}.",
        "Each curve runs from the median to the highest percentile that the requests of one run can give.",
        *[f"There is no curve for {'; '.join(omitted)}."] * bool(omitted),
    ]
    return Chart(f"tail-{op}", " ".join(sentences), figure)


def _draw(axes: Axes, case: Variants, op: str, labels: dict[str, str], inches: float) -> dict[str, str]:
    """Gives the variants that have no curve, by the word for why."""
    lacking: dict[str, list[str]] = {}
    for index, (name, results) in enumerate(case.results.items()):
        word = FAILED if name in case.failures else OVERLOADED if name in case.overloads else None
        latencies, longer = tail_of(results, op)
        if word or not len(latencies):
            lacking.setdefault(word or "too few requests", []).append(labels[name])
            continue
        start = int(np.argmax(longer <= _MEDIAN)) - 1
        curve = latencies[start:] / 1000, np.minimum(longer[start:], _MEDIAN)
        axes.plot(*curve, markevery=(0.25 * index / len(labels), 0.25), **line_look(index))
    words = {
        word: "every variant" if len(own) == len(labels) else ", ".join(own) for word, own in lacking.items()
    }
    if not axes.lines:
        axes.set(xticks=[], yticks=[])
        return words
    (_, least), (last, _) = axes.dataLim.get_points()
    _latency_axis(axes, min(axes.dataLim.minposx, last or 1), last or 1, inches)
    axes.set_ylim(1.1 * _MEDIAN, min(0.09, least / 1.4))
    axes.set_yscale("log")
    decades = max(1, int(-math.log10(least / 1.4)))
    shares = [_MEDIAN, *(10.0**-power for power in range(1, decades + 1))]
    axes.set_yticks(shares, [f"{100 - 100 * share:.12g}" for share in shares])
    axes.minorticks_off()
    axes.tick_params(length=2, pad=1.5)
    axes.grid()
    return words


def _latency_axis(axes: Axes, first: float, last: float, inches: float) -> None:
    """Logarithmic where it spans a decade. Even a narrow panel has two numbers."""
    decades, most = math.log10(last / first), round(2.2 * inches)
    if decades < 1:
        margin = 0.05 * (last - first or last)
        axes.set_xlim(first - margin, last + margin)
        plain_numbers(axes.xaxis, most=most)
        return
    axes.set_xlim(first / 1.15, last * 1.15)
    axes.set_xscale("log")
    plain_numbers(axes.xaxis)
    steps = (1, 2, 5) if 3 * decades <= most else (1, 3) if decades < 2 else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=most + 2))

"""Wear: where it lies, and how evenly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from kilnsim.report.content import Chart
from kilnsim.report.drawing import label, legend, line_style, panels, plain_numbers
from kilnsim.results.geometry import Geometry
from kilnsim.results.result import Result

_MOST_COLUMNS = 700
_MARKS = {"bad": ("bad from the factory", "x", "#555555"), "retired": ("retired", "+", "#0072b2")}


def erases_by_plane(result: Result) -> Any:
    """A row for each plane, die by die, and a column for each of its blocks."""
    return _by_plane(result, "erases")


def wear_map(results: Mapping[str, Result]) -> Chart | None:
    most = max(result["wear.max_erases"] for result in results.values())
    if not most:
        return None
    least = min(result["wear.min_erases"] for result in results.values())
    planes = max(Geometry.of(result["config"]).planes for result in results.values())
    height = min(2.6 if len(results) == 1 else 1.5, 0.9 + 0.05 * planes)
    figure, grid = panels(len(results), height, 1 if len(results) < 3 else 2)
    shades, merged = Normalize(min(least, most - 1), most), 1
    marks: dict[str, Any] = {}
    for axes, (name, result) in zip(grid, results.items(), strict=True):
        erases = erases_by_plane(result)
        rows, columns = erases.shape
        step = -(-columns * min(2, len(results)) // _MOST_COLUMNS)
        merged = max(merged, step)
        shown = np.maximum.reduceat(erases, range(0, columns, step), axis=1)
        # Both enlarged here, since viewers blur an image that they have to stretch.
        shown = shown.repeat(-(-400 // rows), axis=0).repeat(-(-1400 // shown.shape[1]), axis=1)
        image = axes.imshow(
            shown,
            "YlOrRd",
            shades,
            aspect="auto",
            interpolation="none",
            extent=(-0.5, -(-columns // step) * step - 0.5, rows - 0.5, -0.5),
        )
        marks |= _mark_lost_blocks(axes, result)
        _name_dies(axes, result)
        axes.set(title=label(name, 50), xlim=(-0.5, columns - 0.5))
        plain_numbers(axes.xaxis, whole=True)
    figure.supxlabel("block within its plane", fontsize="medium")
    bar = figure.colorbar(image, ax=grid, label="P/E cycles", pad=0.015, aspect=12 * figure.get_figheight())
    plain_numbers(bar.ax.yaxis, whole=True)
    if marks:
        legend(figure, marks)
    caption = "The P/E cycles of each block. Each die has a row for each of its planes."
    if merged > 1:
        caption += f" A cell shows the most worn of {merged} neighbours."
    return Chart("wear-map", caption, figure)


def spread(results: Mapping[str, Result]) -> Chart | None:
    if not any(result["wear.max_erases"] for result in results.values()):
        return None
    figure, (axes,) = panels(1, 1.4)
    entries = {}
    for index, (name, result) in enumerate(results.items()):
        rows = result.wear.sort("erases", descending=True)
        erases, blocks = rows["erases"].to_numpy(), rows["blocks"].to_numpy()
        shares = np.append(0, 100 * blocks.cumsum() / blocks.sum())
        (entries[name],) = axes.step(shares, np.append(erases[0], erases), where="pre", **line_style(index))
    axes.set(xlabel="blocks, most worn first (%)", ylabel="P/E cycles", xlim=(-0.5, 100))
    axes.grid()
    plain_numbers(axes.yaxis, whole=True)
    if len(results) > 1:
        legend(figure, entries)
    return Chart("wear", "How evenly the blocks wear: a flat line is even wear.", figure)


def _by_plane(result: Result, column: str) -> Any:
    planes = Geometry.of(result["config"]).planes
    return result.blocks.sort("die", "plane", "block")[column].to_numpy().reshape(planes, -1)


def _mark_lost_blocks(axes: Axes, result: Result) -> dict[str, Any]:
    entries = {}
    for state, (words, marker, colour) in _MARKS.items():
        if result[f"wear.{state}_blocks"]:
            rows, columns = np.nonzero(_by_plane(result, "state") == state)
            (entries[words],) = axes.plot(
                columns, rows, marker, color=colour, markersize=3, mew=0.6, rasterized=len(rows) > 2000
            )
    return entries


def _name_dies(axes: Axes, result: Result) -> None:
    _, dies, planes, _ = Geometry.of(result["config"])
    each = planes // dies
    named = [int(die) for die in MaxNLocator(8, integer=True).tick_values(0, dies) if die < dies]
    axes.set_yticks([(die + 0.5) * each - 0.5 for die in named], [f"die {die}" for die in named])
    axes.tick_params(axis="y", length=0)
    if dies <= 32:
        for die in range(1, dies):
            axes.axhline(die * each - 0.5, color="white", linewidth=1)

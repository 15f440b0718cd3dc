"""The Pareto front among a sweep's designs."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure

from kilnsim.report.content import Chart
from kilnsim.report.drawing import COLOURS, GREY, WIDTH, Plot, label, legend, panels, plain_numbers, scale_for
from kilnsim.results.wording import figure_name

_MOST_NAMED = 24
_SHADES = ListedColormap(colormaps["viridis"](np.linspace(0, 0.92, 128)))

Objectives = Mapping[str, str]


def front(
    designs: pl.DataFrame,
    best: pl.DataFrame,
    names: Sequence[str],
    objectives: Objectives,
    name: str,
    of: str,
) -> Chart:
    """`best` are the designs on the front, in the order of their `names`. A third objective is the colour."""
    across, up, *further = objectives
    is_named = 0 < best.height <= _MOST_NAMED
    key = _key_lines(names) if is_named else []
    figure = Plot(figsize=(WIDTH, 3.5 + 0.135 * len(key)), layout="constrained")
    axes = figure.subplots()
    shading: dict[str, Any] = {"color": COLOURS[0]}
    if further and best.height:
        values = best[further[0]].to_list()
        shading = {
            "c": values,
            "cmap": _SHADES,
            "norm": LogNorm() if scale_for(values) == "log" else Normalize(),
        }
    entries, dots = _scatter(axes, designs, best, across, up, objectives, shading)
    if "c" in shading:
        bar = figure.colorbar(dots, label=_axis_name(further[0], objectives), pad=0.02, aspect=28)
        plain_numbers(bar.ax.yaxis)
    elif best.height:
        corners = best.sort(across)
        where: Any = "post" if objectives[across] == "min" else "pre"
        axes.step(corners[across], corners[up], where=where, color=COLOURS[0], lw=0.7, zorder=2)
    legend(figure, entries)
    if is_named:
        _add_key(figure, key)
        _number(axes, best[across].to_numpy(), best[up].to_numpy())
    caption = f"The Pareto front{of}: the designs that cannot be bettered in one objective without a loss in another."
    if further:
        caption += " One that looks beaten here is on the front for another objective."
    return Chart(name, caption, figure)


def pairs(designs: pl.DataFrame, best: pl.DataFrame, objectives: Objectives, name: str, of: str) -> Chart:
    all_pairs = list(combinations(objectives, 2))
    figure, grid = panels(len(all_pairs), 1.9, 3)
    for axes, (across, up) in zip(grid, all_pairs, strict=True):
        entries, _ = _scatter(axes, designs, best, across, up, objectives, {"color": COLOURS[0]}, size=10)
        axes.set(xlabel=label(figure_name(across)), ylabel=label(figure_name(up)))
    legend(figure, entries)
    return Chart(name, f"The same designs{of}, in each pair of objectives.", figure)


def _axis_name(figure: str, objectives: Objectives) -> str:
    return (
        f"{label(figure_name(figure), 48)}; {'lower' if objectives[figure] == 'min' else 'higher'} is better"
    )


def _scatter(
    axes: Axes,
    designs: pl.DataFrame,
    best: pl.DataFrame,
    across: str,
    up: str,
    objectives: Objectives,
    shading: Mapping[str, Any],
    size: float = 34,
) -> tuple[dict[str, Any], Any]:
    """Gives the legend's entries, and the front's dots."""
    entries: dict[str, Any] = {}
    dots = axes.scatter(best[across], best[up], size, edgecolors="white", linewidths=0.5, zorder=4, **shading)
    if best.height:
        entries["on the Pareto front"] = dots
    for words, rows, marker in (
        ("beaten", designs.filter("feasible", ~pl.col("pareto")), "o"),
        ("breaks a constraint", designs.filter(~pl.col("feasible")), "x"),
    ):
        if rows.height:
            entries[words] = axes.scatter(
                rows[across],
                rows[up],
                0.35 * size,
                GREY,
                marker=marker,
                linewidths=0.7,
                rasterized=rows.height > 3000,
            )
    axes.set(
        xlabel=_axis_name(across, objectives),
        ylabel=_axis_name(up, objectives),
        xscale=scale_for(designs[across].to_list()),
        yscale=scale_for(designs[up].to_list()),
    )
    axes.margins(0.07)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # wide intervals must not squeeze the points
    across_margins, up_margins = (best[f"{figure}.margin"].fill_null(0).to_numpy() for figure in (across, up))
    if across_margins.any() or up_margins.any():
        entries["95% interval"] = axes.errorbar(
            best[across], best[up], up_margins, across_margins, "none", ecolor="#7b8594", lw=0.5, zorder=3
        )
    axes.grid()
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)
    return entries, dots


def _key_lines(names: Sequence[str]) -> list[list[str]]:
    """Rows of as many columns as fit."""
    numbered = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    columns = max(1, min(4, 128 // (max(map(len, numbered)) + 4)))
    rows = -(-len(numbered) // columns)
    return [numbered[row::rows] for row in range(rows)]


def _add_key(figure: Figure, lines: list[list[str]]) -> None:
    height = figure.get_figheight()
    band = 0.135 * len(lines) + 0.08
    figure.set_layout_engine("constrained", rect=(0, band / height, 1, 1 - band / height))
    for row, line in enumerate(lines):
        for column, text in enumerate(line):
            place = 0.02 + 0.98 * column / len(lines[0]), (band - 0.135 * (row + 1)) / height
            figure.text(*place, label(text, 124), fontsize=6.5)


def _number(axes: Axes, across: Any, up: Any) -> None:
    """Each number takes the nearest place that is clear of the dots and of the other numbers."""
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.draw_without_rendering()
    in_points = 72 / figure.dpi
    dots = axes.transData.transform(np.column_stack([across, up])) * in_points
    low, high = axes.bbox.get_points() * in_points
    turns = np.radians([45, 135, 315, 225, 90, 0, 180, 270, 20, 70, 110, 160, 200, 250, 290, 340])
    offsets = np.concatenate(
        [reach * np.column_stack([np.cos(turns), np.sin(turns)]) for reach in range(9, 60, 9)]
    )
    taken = list(dots)
    for number, dot in enumerate(dots):
        places = dot + offsets
        room = np.linalg.norm(places[:, None] - np.array(taken), axis=2).min(axis=1)
        room[((places < low + 4) | (places > high - 4)).any(axis=1)] = 0
        choice = int(np.minimum(room, 8.9).argmax())
        taken.append(places[choice])
        is_plain = choice < len(turns) and (np.linalg.norm(dots - places[choice], axis=1) < 13).sum() == 1
        axes.annotate(
            str(number + 1),
            (across[number], up[number]),
            tuple(offsets[choice]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=6.5,
            zorder=5,
            bbox={"pad": 0, "alpha": 0},
            arrowprops=None if is_plain else {"arrowstyle": "-", "lw": 0.4, "shrinkA": 0, "shrinkB": 2.5},
        ).set_in_layout(False)

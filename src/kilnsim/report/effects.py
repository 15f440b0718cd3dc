"""How a sweep's figures move with each thing that it varies."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from kilnsim.report.content import Chart
from kilnsim.report.drawing import COLOURS, GREY, label, legend, panels, plain_numbers, scale_for
from kilnsim.results.wording import cell_text, figure_name

_MOST_LEVELS = 16


def effect(points: pl.DataFrame, key: str, figures: Sequence[str], number: int) -> Chart | None:
    """A panel for each figure, with the key's values down the side."""
    levels = points[key].unique(maintain_order=True)
    if len(levels) < 2:
        return None
    is_numeric = levels.dtype.is_numeric()
    is_continuous = is_numeric and len(levels) > _MOST_LEVELS
    levels = levels.sort() if is_numeric else levels
    shown = levels.head(3 * _MOST_LEVELS).to_list()
    figure, grid = panels(len(figures), 1.5 if is_continuous else 0.25 + 0.19 * len(shown), 4, sharey=True)
    entries = {}
    for axes, name in zip(grid, figures, strict=True):
        known = points.drop_nulls(name)
        if is_continuous:
            known = known.drop_nulls(key)
            entries["a point"] = _dots(axes, known[name].to_list(), known[key].to_list())
            axes.set_yscale(scale_for(known[key].to_list()))
            plain_numbers(axes.yaxis)
        else:
            for row, level in enumerate(shown):
                values = known.filter(pl.col(key).eq_missing(level))[name].to_list()
                if values:
                    spread = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
                    entries["a point"] = _dots(axes, values, list(row + spread))
                    (entries["their median"],) = axes.plot(
                        np.median(values), row, "|", color=COLOURS[0], markersize=10, mew=1.6
                    )
            names = ["not set" if level is None else label(cell_text(level)) for level in shown]
            axes.set_yticks(range(len(shown)), names)
            axes.set_ylim(len(shown) - 0.5, -0.5)
            axes.tick_params(axis="y", length=0)
        axes.set(xlabel=label(figure_name(name), 30), xscale=scale_for(known[name].to_list()))
        axes.grid(axis="x")
        plain_numbers(axes.xaxis, most=4)
    legend(figure, entries)
    caption = f"Each point, by its {key}."
    if lacking := [
        f"{figure_name(name)} ({count:,})" for name in figures if (count := points[name].null_count())
    ]:
        caption += f" Left out are points that are overloaded or have no value: {', '.join(lacking)}."
    if not is_continuous and len(shown) < len(levels):
        caption += f" These are the first {len(shown)} values of {len(levels)}."
    figure.suptitle(label(key), x=0.008, ha="left", fontsize="medium", fontweight="bold")
    return Chart(f"effect-{number}", caption, figure)


def _dots(axes: Axes, across: list[float], up: list[float]) -> object:
    return axes.plot(across, up, "o", color=GREY, markersize=2.6, mew=0, rasterized=len(across) > 300)[0]

"""Figures against simulated time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from kilnsim.report.content import Chart
from kilnsim.report.drawing import COLOURS, label, legend, line_style, panels, plain_numbers, scale_for
from kilnsim.results.result import Result

_MOST_INTERVALS = 160
_COUNTERS = ("reads", "writes", "bytes_read", "bytes_written", "bytes_programmed")
_SHOWN_ELSEWHERE = {"time_s", *_COUNTERS, "read_mean_us", "write_mean_us", "write_amplification"}
_OWN_NAMES = {
    "erases": "erases so far",
    "dirty_bytes": "dirty in the cache",
    "max_erases": "most P/E cycles of a block",
    "idle_timeout_ms": "idle time-out (ms)",
    "log_bytes": "in the log",
    "nvm_bytes": "in NVM",
    "ram_bytes": "in the RAM region",
    "slc_blocks": "blocks in SLC mode",
    "native_blocks": "blocks in native mode",
    "buffer_bytes": "the SLC buffer's size",
    "buffer_free_bytes": "free in the SLC buffer",
    "temperature_c": "temperature (°C)",
    "flash_speed": "share of the flash's rated speed",
    "alpha": "FlexFS's α",
    "delta": "FlexFS's δ",
    "heatings": "heatings so far",
    "heating_list": "blocks that wait for heating",
}
_TIME_UNITS = {"days": 86400, "hours": 3600, "s": 1, "ms": 1e-3}


class _Clock:
    """A unit of time that suits these runs."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self.end = max(result.series["time_s"][-1] for result in results.values())
        self.name = next((name for name, size in _TIME_UNITS.items() if self.end >= 3 * size), "ms")

    def edges(self, rows: pl.DataFrame) -> Any:
        return np.append(0, rows["time_s"].to_numpy()) / _TIME_UNITS[self.name]

    def finish(self, axes: Axes, *, is_named: bool = True) -> None:
        axes.set_xlim(0, self.end / _TIME_UNITS[self.name] or 1)
        axes.set_xlabel(f"simulated time ({self.name})" if is_named else "")
        axes.grid()
        plain_numbers(axes.xaxis)
        plain_numbers(axes.yaxis)


def intervals(result: Result) -> pl.DataFrame:
    """Few enough to see. The last, which may be very short, joins the one before it, so that it makes no spike."""
    rows = result.series
    step = -(-rows.height // _MOST_INTERVALS)
    group = (pl.int_range(pl.len()) // step).clip(0, max(0, (rows.height - 1) // step - 1))
    means = {
        f"{op}_mean_us": (pl.col(f"{op}_mean_us").cast(float) * pl.col(f"{op}s")).sum() / pl.sum(f"{op}s")
        for op in ("read", "write")
    }
    span = pl.col("time_s") - pl.col("time_s").shift(fill_value=0)
    written, programmed = pl.col("bytes_written"), pl.col("bytes_programmed")
    return (
        rows.group_by(group.alias("group"), maintain_order=True)
        .agg(pl.max("time_s"), pl.sum(*_COUNTERS), **means)
        .with_columns(
            read_mb_per_s=pl.col("bytes_read") / span / 1e6,
            write_mb_per_s=written / span / 1e6,
            mb_per_s=(pl.col("bytes_read") + written) / span / 1e6,
            amplification=pl.when(written > 0).then(programmed / written),
            amplification_so_far=pl.when(written.cum_sum() > 0).then(
                programmed.cum_sum() / written.cum_sum()
            ),
        )
    )


def throughput(result: Result) -> Chart | None:
    if not result["host.mb_per_s"]:
        return None
    rows, clock = intervals(result), _Clock({"": result})
    figure, (rates, means) = panels(2, 1.3, 1, sharex=True)
    entries = {}
    for index, op in enumerate(("read", "write")):
        if result[f"host.{op}s"]:
            colour = COLOURS[index]
            entries[op] = _steps(rates, clock.edges(rows), rows[f"{op}_mb_per_s"], color=colour)
            _dots(means, clock.edges(rows), rows[f"{op}_mean_us"], color=colour, marker="os"[index])
    rates.set(ylabel="MB/s", ylim=(0, None))
    _scale(means, pl.concat([rows["read_mean_us"], rows["write_mean_us"]]))
    means.set_ylabel("mean latency (µs)")
    clock.finish(rates, is_named=False)
    clock.finish(means)
    figure.align_ylabels()
    legend(figure, entries)
    return Chart("throughput", "Throughput and mean latency in each interval, by completion.", figure)


def throughputs(results: Mapping[str, Result]) -> Chart | None:
    if not any(result["host.mb_per_s"] for result in results.values()):
        return None
    caption = "Reads and writes together, in each interval."
    return _overlaid(results, "mb_per_s", "MB/s", "throughput", caption)


def amplification(result: Result) -> Chart | None:
    if result["write_amplification"] is None:
        return None
    rows, clock = intervals(result), _Clock({"": result})
    figure, (each, so_far) = panels(2, 1.1, 1, sharex=True)
    edges = clock.edges(rows)
    _dots(each, edges, rows["amplification"], color=COLOURS[0], marker="o")
    so_far.plot(edges[1:], rows["amplification_so_far"].to_numpy(), color=COLOURS[0])
    for axes, column, name in (
        (each, "amplification", "in each interval"),
        (so_far, "amplification_so_far", "so far"),
    ):
        axes.set(ylabel=name, ylim=(0, 1.08 * np.nanmax(rows[column].to_numpy()) or 1))
        clock.finish(axes, is_named=axes is so_far)
    figure.supylabel("write amplification", fontsize="medium")
    figure.align_ylabels()
    caption = "Bytes programmed over bytes written. An interval without host writes has no value of its own."
    return Chart("amplification", caption, figure)


def amplifications(results: Mapping[str, Result]) -> Chart | None:
    if all(result["write_amplification"] is None for result in results.values()):
        return None
    caption = "Bytes programmed over bytes written, since the start."
    return _overlaid(results, "amplification_so_far", "write amplification so far", "amplification", caption)


def own_series(results: Mapping[str, Result]) -> Chart | None:
    """Every series that the FTL, the cache and the schemes keep."""
    tables = {
        name: result.series.with_columns(pl.col("^(erases|heatings)$").cum_sum())
        for name, result in results.items()
    }
    columns = dict.fromkeys(
        column
        for rows in tables.values()
        for column in rows.columns
        if column not in _SHOWN_ELSEWHERE and rows[column].cast(float).fill_nan(0).abs().sum()
    )
    if not columns:
        return None
    clock, entries = _Clock(results), {}
    across = 2 if len(columns) in (2, 4) else 3
    figure, grid = panels(len(columns), 1.25, across)
    for place, (axes, column) in enumerate(zip(grid, columns, strict=True)):
        is_size = column.endswith("_bytes")
        for index, (name, rows) in enumerate(tables.items()):
            if column in rows:
                values = rows[column].cast(float).to_numpy() / (2**20 if is_size else 1)
                (entries[name],) = axes.plot(clock.edges(rows)[1:], values, **line_style(index), lw=0.8)
        axes.set_title(label(_OWN_NAMES.get(column, column.replace("_", " ")) + " (MiB)" * is_size))
        clock.finish(axes, is_named=place >= len(columns) - across)
        plain_numbers(
            axes.yaxis,
            whole=all(rows[column].dtype.is_integer() for rows in tables.values() if column in rows)
            and not is_size,
        )
    if len(results) > 1:
        legend(figure, {name: entries[name] for name in results if name in entries})
    return Chart("series", "What the FTL, the cache and each scheme keep track of.", figure)


def _overlaid(results: Mapping[str, Result], column: str, axis: str, name: str, caption: str) -> Chart:
    figure, (axes,) = panels(1, 1.7)
    clock, entries = _Clock(results), {}
    for index, (variant, result) in enumerate(results.items()):
        rows = intervals(result)
        entries[variant] = _steps(axes, clock.edges(rows), rows[column], **line_style(index))
    axes.set(ylabel=axis, ylim=(0, None))
    clock.finish(axes)
    legend(figure, entries)
    return Chart(name, caption, figure)


def _steps(axes: Axes, edges: Any, values: pl.Series, **look: Any) -> Any:
    heights = values.to_numpy()
    return axes.step(edges, np.append(heights[0], heights), where="pre", lw=0.9, **look)[0]


def _dots(axes: Axes, edges: Any, values: pl.Series, **look: Any) -> Any:
    """A line would hide an interval that stands between empty ones."""
    return axes.plot((edges[:-1] + edges[1:]) / 2, values.to_numpy(), linestyle="", markersize=2, **look)[0]


def _scale(axes: Axes, values: pl.Series) -> None:
    if scale_for(values.drop_nulls().drop_nans().to_list()) == "log":
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.08 * max(axes.dataLim.ymax, 1e-9))

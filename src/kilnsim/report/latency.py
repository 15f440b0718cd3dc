"""Latency: its distribution, and where it goes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.ticker import FuncFormatter

from kilnsim.report.content import Chart
from kilnsim.report.drawing import legend, line_style, panels, plain_numbers, stack
from kilnsim.report.means import mean_parts
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.result import Result
from kilnsim.results.summary import operations, parts_of

Variants = Mapping[str, Sequence[Result]]
"""The runs of each, one for each seed."""


def distribution(result: Result) -> Chart | None:
    histograms = {op: _pooled([result], op) for op in operations(result.to_dict())}
    if not any(len(latencies) for latencies, _ in histograms.values()):
        return None
    figure, (body, tail) = panels(2, 2.0)
    entries = {}
    for index, (op, (latencies, counts)) in enumerate(histograms.items()):
        if len(latencies):
            done = np.append(0, 100 * counts.cumsum() / counts.sum())
            body.step(np.append(latencies[0], latencies), done, where="post", **line_style(index))
            entries[op] = _draw_tail(tail, latencies, counts, index)
    body.set(ylabel="requests done by then (%)", ylim=(0, 102))
    _finish_tail(tail)
    for axes in (body, tail):
        _latency_axis(axes, "latency (µs)")
    legend(figure, entries)
    return Chart("latency", "The distribution of latency, from arrival to completion, and its tail.", figure)


def tails(variants: Variants) -> Chart | None:
    ops = _timed_operations(variants)
    if not ops:
        return None
    figure, grid = panels(len(ops), 2.0, _across(ops))
    entries = {}
    for axes, op in zip(grid, ops, strict=True):
        for index, (name, results) in enumerate(variants.items()):
            latencies, counts = _pooled(results, op)
            if len(latencies):
                entries[name] = _draw_tail(axes, latencies, counts, index)
        _finish_tail(axes)
        _latency_axis(axes, f"{op} latency (µs)", most=5 if len(ops) == 3 else None)
    legend(figure, entries)
    return Chart("latency", "The share of requests that took longer than each latency.", figure)


def breakdown(variants: Variants) -> Chart | None:
    ops = _timed_operations(variants)
    if not ops:
        return None
    is_alone = len(variants) == 1
    figure, grid = panels(
        len(ops), 0.4 + 0.2 * len(variants), 1 if is_alone else _across(ops), sharey=not is_alone
    )
    entries: dict[str, Any] = {}
    parts = parts_of(*(result.parts()[0] for results in variants.values() for result in results))
    for axes, op in zip(grid, ops, strict=True):
        rows = {
            op if is_alone else name: mean_parts(
                [
                    {
                        words: result["breakdown"].get(op, {}).get(f"{part}_us", 0)
                        for part, words in parts.items()
                    }
                    for result in results
                ]
            )
            for name, results in variants.items()
        }
        entries |= stack(axes, rows, list(parts.values()))
        if not is_alone or axes is grid[-1]:
            axes.set_xlabel("mean latency (µs)" if is_alone else f"mean {op} latency (µs)")
    legend(figure, {words: entries[words] for words in parts.values() if words in entries})
    return Chart("breakdown", "Where the mean latency goes.", figure)


def _across(ops: list[str]) -> int:
    return 3 if len(ops) == 3 else 2


def _timed_operations(variants: Variants) -> list[str]:
    return [
        op
        for op in OPERATIONS
        if any(_takes_time(result, op) for results in variants.values() for result in results)
    ]


def _takes_time(result: Result, op: str) -> bool:
    return bool(result["latency"].get(op, {}).get("max_us"))


def _pooled(results: Sequence[Result], op: str) -> tuple[Any, Any]:
    """Latencies in order, and their counts. Nothing, unless some request took time."""
    frames = [result.latencies.filter(op=op) for result in results if _takes_time(result, op)]
    if not frames:
        return np.empty(0), np.empty(0)
    rows = pl.concat(frames).sort("latency_us")
    return rows["latency_us"].to_numpy(), rows["requests"].to_numpy()


def _draw_tail(axes: Any, latencies: Any, counts: Any, index: int) -> Any:
    longer = np.append(1, (counts.sum() - counts.cumsum()) / counts.sum())
    longer[-1] = 0.5 / counts.sum()  # stands for none, which a logarithmic axis lacks
    return axes.step(np.append(latencies[0], latencies), longer, where="post", **line_style(index))[0]


def _finish_tail(axes: Any) -> None:
    axes.set(yscale="log", ylabel="requests that took longer")
    axes.set_ylim(top=1.3, bottom=min(0.09, axes.dataLim.ymin))
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{100 * share:.10f}".rstrip("0").rstrip(".") + "%")
    )
    axes.minorticks_off()


def _latency_axis(axes: Any, name: str, most: int | None = None) -> None:
    axes.set(xscale="log", xlabel=name)
    axes.set_xlim(axes.dataLim.minposx / 1.5, axes.dataLim.xmax * 1.5)
    axes.grid()
    plain_numbers(axes.xaxis, most=most)

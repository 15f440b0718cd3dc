"""Latency: its distribution, and where it goes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter

from kilnsim.report.content import Chart
from kilnsim.report.drawing import legend, line_style, panels, plain_numbers, stack
from kilnsim.report.means import mean_parts
from kilnsim.report.tail import pooled, tail_of, takes_time
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.result import Result
from kilnsim.results.sections.requests import operations, parts_of

Variants = Mapping[str, Sequence[Result]]
"""The runs of each, one for each seed."""


def distribution(result: Result) -> Chart | None:
    histograms = {op: pooled([result], op) for op in operations(result.to_dict())}
    if not any(len(latencies) for latencies, _ in histograms.values()):
        return None
    figure, (body, tail) = panels(2, 2.0)
    entries = {}
    for index, (op, (latencies, counts)) in enumerate(histograms.items()):
        if len(latencies):
            done = np.append(0, 100 * counts.cumsum() / counts.sum())
            body.step(np.append(latencies[0], latencies), done, where="post", **line_style(index))
            entries[op] = _draw_tail(tail, [result], op, index)
    body.set(ylabel="requests done by then (%)", ylim=(0, 102))
    _finish_tail(tail)
    for axes in (body, tail):
        _latency_axis(axes, "latency (µs)", body)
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
            if any(takes_time(result, op) for result in results):
                entries[name] = _draw_tail(axes, results, op, index)
        _finish_tail(axes)
        _latency_axis(axes, f"{op} latency (µs)", axes, most=5 if len(ops) == 3 else None)
    legend(figure, entries)
    return Chart("latency", "Tail latency: the share of requests that took longer than each latency.", figure)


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
        if any(takes_time(result, op) for results in variants.values() for result in results)
    ]


def _draw_tail(axes: Any, results: Sequence[Result], op: str, index: int) -> Any:
    return axes.plot(*tail_of(results, op), **line_style(index))[0]


def _finish_tail(axes: Any) -> None:
    axes.set_ylim(top=1.3, bottom=min(0.09, axes.dataLim.ymin))
    axes.set(yscale="log", ylabel="requests that took longer")
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{100 * share:.10f}".rstrip("0").rstrip(".") + "%")
    )
    axes.minorticks_off()


def _latency_axis(axes: Any, name: str, like: Any, most: int | None = None) -> None:
    """It spans what is drawn in `like`. One request has no tail."""
    first, last = like.dataLim.minposx, like.dataLim.xmax
    axes.set_xlim((first / 1.5, last * 1.5) if last > 0 else (1, 10))
    axes.set(xscale="log", xlabel=name)
    axes.grid()
    plain_numbers(axes.xaxis, most=most)

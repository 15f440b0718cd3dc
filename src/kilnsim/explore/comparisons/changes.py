"""One field of a variant's results over the seeds, and its change from the baseline."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from kilnsim.explore.intervals import ROUNDING, mean_and_margin
from kilnsim.results.nulls import why_no_mean
from kilnsim.results.overload import includes_queue, overload_text
from kilnsim.results.percentiles import percent_in

Runs = Sequence[Mapping[str, Any]]
"""The figures of each seed's run, by dotted name."""

_PERCENTILE_ERROR = 0.01  # the width of the histogram's buckets


class Statistics(TypedDict):
    mean: float | None
    low: float | None
    high: float | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    change: float | None
    significant: bool | None
    """None where nothing can be tested."""
    note: str | None
    """Why there is no mean, no difference or no test."""


def statistics_of(figure: str, runs: Runs, baseline: Runs | None, *, is_comparable: bool) -> Statistics:
    """`baseline` is None for the baseline itself, and empty if that failed."""
    found = Statistics(
        mean=None, low=None, high=None, difference=None, difference_low=None, difference_high=None,
        change=None, significant=None, note=why_no_mean(runs, figure),
    )  # fmt: skip
    if found["note"]:
        return found
    values = _values(runs, figure)
    found["mean"], found["low"], found["high"] = _interval(*mean_and_margin(values))
    found["note"] = overload_text(runs) if includes_queue(figure) else None
    if baseline is None or found["note"]:
        return found
    if not is_comparable:
        found["note"] = "lifetimes are compared in bytes written"
    elif not baseline:
        found["note"] = "the baseline failed"
    elif why_no_mean(baseline, figure):
        found["note"] = "the baseline has no such value"
    elif includes_queue(figure) and overload_text(baseline):
        found["note"] = "the baseline is overloaded"
    else:
        _add_change(found, figure, values, _values(baseline, figure))
    return found


def _add_change(found: Statistics, figure: str, values: list[float], baseline: list[float]) -> None:
    scale = max(map(abs, (*values, *baseline)))
    differences = [value - base for value, base in zip(values, baseline, strict=True)]
    difference, margin = mean_and_margin(
        [each if abs(each) > ROUNDING * scale else 0.0 for each in differences], scale
    )
    base = abs(mean_and_margin(baseline)[0])
    found["difference"], found["difference_low"], found["difference_high"] = _interval(difference, margin)
    found["change"] = difference / base if base else None
    if margin == 0:
        found["note"] = "the seeds changed nothing in the difference"
    elif margin is not None:
        error = _PERCENTILE_ERROR * base if percent_in(figure) else 0
        found["significant"] = abs(difference) > max(margin, error)


def _values(runs: Runs, figure: str) -> list[float]:
    return [float(run[figure]) for run in runs]


def _interval(mean: float, margin: float | None) -> tuple[float, float | None, float | None]:
    return (mean, None, None) if margin is None else (mean, mean - margin, mean + margin)

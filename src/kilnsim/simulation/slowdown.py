"""Runs each flow or app alone, and compares the very same requests with and without the others."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from kilnsim import _core
from kilnsim.config.workload import Workload
from kilnsim.results.fairness import FIELDS, fairness_fields
from kilnsim.results.figures import TOTAL_TIME
from kilnsim.results.nulls import WHY_NULL
from kilnsim.results.percentiles import sources_in
from kilnsim.results.result import Result

_MOST_APPS, _FEWEST_REQUESTS = 12, 100
_STARTS = (("delay", "0s"), ("after", ""))
_IS_MEASURED = ~pl.col("failed") & (pl.col("op") != "zone")

RunAlone = Callable[[set[int], str | None], Result]
"""Takes the flows that go on after the warm-up, and the one app whose requests they issue. It logs the requests."""


class _Span(NamedTuple):
    start: int
    end: int


class _Basis(NamedTuple):
    requests: int
    shared_mean_us: float
    alone_mean_us: float


_Finding = _Basis | str
"""Or why there is none."""


def add_slowdowns(
    figures: dict[str, Any], log: pl.LazyFrame, workload: Workload, run_alone: RunAlone
) -> None:
    """`figures` and `log` are those of the shared run."""
    sources = figures[workload.slowdown]
    findings: Sequence[_Finding]
    of_run: str | None
    figures["shared_s"] = None
    if reason := _why_none(figures, workload.slowdown):
        findings, of_run = [reason] * len(sources), reason
    elif workload.slowdown == "apps":
        findings, of_run = _of_apps(figures, log, run_alone)
    else:
        findings, of_run = _of_flows(figures, log, workload, run_alone)

    for source, finding in zip(sources, findings, strict=True):
        if isinstance(finding, str):
            _withhold(source, ["slowdown"], finding)
        else:
            source["slowdown"] = finding.shared_mean_us / finding.alone_mean_us
            source["slowdown_basis"] = finding._asdict()
    if of_run:
        _withhold(figures, FIELDS, of_run)
    else:
        figures |= fairness_fields([each["slowdown"] for each in sources if each["slowdown"] is not None])


def _withhold(figures: dict[str, Any], fields: Sequence[str], reason: str) -> None:
    figures |= dict.fromkeys(fields)
    figures.setdefault(WHY_NULL, {}).update(dict.fromkeys(fields, reason))


def _why_none(figures: Mapping[str, Any], kind: str) -> str | None:
    if len(figures[kind]) < 2:
        hint = '; slowdown = "apps" compares its apps' * (len(figures["apps"]) > 1)
        return f"the workload has fewer than two {kind}{hint}"
    if figures["host"]["overloaded"]:
        return "the device is overloaded, so latencies grow with the length of the run"
    return "the device wore out" if figures["lifetime"]["worn_out"] else None


def _of_flows(
    figures: dict[str, Any], log: pl.LazyFrame, workload: Workload, run_alone: RunAlone
) -> tuple[list[_Finding], str | None]:
    flows, spans = figures["flows"], _spans_beside_others(figures["flows"], log)
    findings: list[_Finding] = ["it never ran beside another flow"] * len(flows)
    if not (windows := _shared_times(spans, workload)):
        reason = "the flows never all ran at the same time"
        return [reason] * len(flows), reason
    figures["shared_s"] = sum(end - start for start, end in windows) / 1e9
    is_shared = pl.any_horizontal(pl.col("arrival_ns").is_between(*each, closed="left") for each in windows)
    for flow in spans:
        own = pl.col("flow") == flow
        shared = log.filter(own, _IS_MEASURED, is_shared)
        first, last = shared.select(first=pl.min("number"), last=pl.max("number")).collect().row(0)
        if first is None:
            findings[flow] = "none of its requests arrived while the other flows ran"
            continue
        alone = run_alone(_with_predecessors(flow, workload), None)
        findings[flow] = _compared(shared, alone, own & pl.col("number").is_between(first, last))
    names = [each.name for each in sources_in(figures) if each.kind == "flow"]
    return findings, _why_no_fairness({names[flow]: findings[flow] for flow in spans})


def _spans_beside_others(flows: Sequence[Mapping[str, Any]], log: pl.LazyFrame) -> dict[int, _Span]:
    """Each goes back from its end, since the log also has the requests of a ramp."""
    ends = log.filter(~pl.col("failed")).group_by("flow").agg(pl.max("completed_ns")).sort("flow").collect()
    spans = {
        flow: _Span(end - round(flows[flow][TOTAL_TIME] * 1e9), end)
        for flow, end in ends.rows()
        if flows[flow][TOTAL_TIME] is not None
    }
    return {
        flow: span
        for flow, span in spans.items()
        if any(
            span.start < each.end and each.start < span.end for other, each in spans.items() if other != flow
        )
    }


def _shared_times(spans: Mapping[int, _Span], workload: Workload) -> list[_Span]:
    """Flows that begin together count until the first ends, since the rest have less to contend with from then on.

    Flows that begin at different times are meant to come and go, and count while any two run.
    """
    starts = {
        tuple(
            tuple(_core.numbers_of(key, workload.flows[flow].settings.get(key, unset)))
            for key, unset in _STARTS
        )
        for flow in spans
    }
    needed = len(spans) if len(starts) == 1 else 2
    changes = sorted(each for span in spans.values() for each in ((span.start, 1), (span.end, -1)))
    running = itertools.accumulate(change for _, change in changes)
    return [
        _Span(start, end)
        for ((start, _), (end, _)), count in zip(itertools.pairwise(changes), running, strict=False)
        if count >= needed and start < end
    ]


def _with_predecessors(flow: int, workload: Workload) -> set[int]:
    """Those end before it begins, and it may read what they wrote."""
    flows = {flow}
    for later in range(flow, 0, -1):
        if later in flows:
            flows.update(map(int, _core.numbers_of("after", workload.flows[later].settings.get("after", ""))))
    return flows


def _of_apps(
    figures: Mapping[str, Any], log: pl.LazyFrame, run_alone: RunAlone
) -> tuple[list[_Finding], str | None]:
    """Each costs a run, and the mean of a few requests would decide the fairness by chance."""
    requests = {app["name"]: app["host"]["reads"] + app["host"]["writes"] for app in figures["apps"]}
    busiest = sorted(requests, key=lambda name: -requests[name])[:_MOST_APPS]
    chosen = [name for name in busiest if requests[name] >= _FEWEST_REQUESTS]
    too_few = f"it has fewer than {_FEWEST_REQUESTS} reads and writes"
    found: dict[str, _Finding] = {}
    for name in chosen:
        own = pl.col("app") == name
        alone = run_alone(set(range(len(figures["flows"]))), name)
        found[name] = _compared(log.filter(own, _IS_MEASURED), alone, own)
    left_out = f"only the {_MOST_APPS} busiest apps are run alone"
    findings = [
        found.get(name, too_few if count < _FEWEST_REQUESTS else left_out) for name, count in requests.items()
    ]
    if len(chosen) < 2:
        return findings, f"fewer than two apps have {_FEWEST_REQUESTS} reads and writes"
    return findings, _why_no_fairness(found)


def _why_no_fairness(findings: Mapping[str, _Finding]) -> str | None:
    lacking = (f"{name} has no slowdown: {each}" for name, each in findings.items() if isinstance(each, str))
    return next(lacking, None)


def _compared(shared: pl.LazyFrame, run: Result, is_same: pl.Expr) -> _Finding:
    """A flow that ends by its duration may get less far alone, so both sides keep the requests that both have."""
    keys = "flow", "number"
    alone = run.scan_requests().filter(is_same, _IS_MEASURED)

    def means(requests: pl.LazyFrame, others: pl.LazyFrame) -> tuple[Any, ...]:
        of_reads = pl.col("array_ns").filter(pl.col("op") == "read").sum()
        both = requests.join(others.select(keys), keys, "semi")
        return both.select(pl.len(), pl.sum("latency_ns") / pl.len() / 1000, of_reads).collect().row(0)

    (requests, shared_us, shared_sensing), (_, alone_us, alone_sensing) = (
        means(shared, alone),
        means(alone, shared),
    )
    if not (requests and shared_us and alone_us):
        return "its requests take no time alone" if shared_us else "its requests take no time"
    if shared_sensing and not alone_sensing and not run.parts()[0].get("cache", {}).get("read_hits"):
        return "it reads what the others write, and alone finds nothing there: start from a full device"
    return _Basis(requests, shared_us, alone_us)

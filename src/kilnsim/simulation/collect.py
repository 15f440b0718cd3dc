"""Gathers a Result from a device that has run."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import RunError
from kilnsim.results.bottleneck.diagnosis import bottleneck_fields
from kilnsim.results.figures import nested
from kilnsim.results.nulls import WHY_NULL
from kilnsim.results.percentiles import SOURCE_LATENCIES
from kilnsim.results.request_columns import OPERATIONS, described
from kilnsim.results.result import FORMAT_VERSION, OWN, Result, Table
from kilnsim.version import __version__

if TYPE_CHECKING:
    from kilnsim.results.request_log import RequestLog


Buckets = Sequence[Sequence[tuple[float, int]]]
"""For each operation, the mean latency in nanoseconds and the requests of each bucket of a histogram."""


class Measured(Protocol):
    """A `_core.Device`, or the report of one that ran in another program (src/capi/report.cpp)."""

    def config(self) -> dict[str, str]: ...
    def report(self) -> dict[str, Any]: ...
    def flow_report(self, flow: int) -> dict[str, Any]: ...
    def app_reports(self) -> dict[int, dict[str, Any]]: ...
    def series(self) -> dict[str, list[float]]: ...
    def latencies(self) -> Buckets: ...
    def flow_latencies(self) -> Mapping[int, Buckets] | None: ...
    def app_latencies(self) -> Mapping[int, Buckets] | None: ...
    def erase_counts(self) -> dict[int, int]: ...
    def tables(self) -> dict[str, list[tuple[str, list[Any]]]]: ...
    def slowest_requests(self) -> list[list[int]]: ...
    def part_names(self) -> list[str]: ...


def collect(
    device: Measured,
    config: DeviceConfig,
    *,
    seed: int,
    timed: bool,
    workload: Mapping[str, Any],
    flows: Sequence[Mapping[str, Any]],
    apps: Sequence[str],
    requests: "RequestLog | None" = None,
    more: Mapping[str, Any] | None = None,
    more_of_flows: Sequence[Mapping[str, Any]] = (),
    after_ramps: Mapping[int, Buckets] | None = None,
) -> Result:
    """`flows` has what to say of each flow beside its figures, and `apps` the name of each app's number.

    `after_ramps` replaces the histograms of the flows that have a ramp.
    """
    further = itertools.chain(more_of_flows, itertools.repeat({}))
    of_flows = (device.flow_report(index) | dict(next(further)) for index in range(len(flows)))
    figures = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "device": config.name,
        "with": config.schemes,
        "workload": dict(workload),
        "seed": seed,
        "timed": timed,
        "schemes": {},
        WHY_NULL: {},
        **nested({**device.report(), **(more or {})}),
        "flows": [{**flow, **nested(report)} for flow, report in zip(flows, of_flows, strict=True)],
        "apps": [{"name": apps[app], **nested(report)} for app, report in device.app_reports().items()],
        "slowest": [described(row, device.part_names(), apps) for row in device.slowest_requests()],
        "config": device.config(),
    }
    erases = device.erase_counts()
    of_stages = {name: dict(columns) for name, columns in device.tables().items()}
    heatings = of_stages.get("heatings", {"time_ns": [], "block": []})
    tables: dict[str, Table] = {
        "series": _series(device.series(), timed),
        "latencies": _table(("op", "latency_us", "requests"), _bucket_rows(device.latencies())),
        "wear": {"erases": list(erases), "blocks": list(erases.values())},
        "blocks": _worn_blocks(of_stages["blocks"]),
        "heatings": {"time_s": [time / 1e9 for time in heatings["time_ns"]], "block": heatings["block"]},
    }
    by_flow, by_app = device.flow_latencies(), device.app_latencies()
    if by_flow is not None and by_app is not None:
        sources = {
            "flow": sorted({**by_flow, **(after_ramps or {})}.items()),
            "app": enumerate(by_app.values()),
        }
        tables[SOURCE_LATENCIES] = _table(
            ("source", "number", "op", "latency_us", "requests"),
            (
                (kind, number, *row)
                for kind, each in sources.items()
                for number, own in each
                for row in _bucket_rows(own)
            ),
        )
    return Result(figures, tables | _own_tables(of_stages), requests).extended(bottleneck_fields(figures))


def _bucket_rows(buckets: Buckets) -> Iterator[tuple[str, float, int]]:
    """An older report has no histogram of zone operations."""
    for op, own in zip(OPERATIONS, buckets, strict=False):
        yield from ((op, nanoseconds / 1000, count) for nanoseconds, count in own)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    return dict(zip(columns, map(list, values), strict=True))


def _own_tables(of_stages: Mapping[str, Table]) -> dict[str, Table]:
    """Those that plug-ins have added, and their columns of the table of blocks."""
    own = {name: table for name, table in of_stages.items() if name not in ("blocks", "heatings")}
    blocks = of_stages["blocks"]
    if added := [column for column in blocks if column not in ("block", "erases", "heatings", "state")]:
        own["blocks"] = {column: blocks[column] for column in ("block", *added)}
    for name, table in own.items():
        if len(set(map(len, table.values()))) > 1:
            raise RunError(f"a policy broke its contract: the columns of its table {name} differ in length")
    return {
        OWN + name: {
            column: [each if each is not None and math.isfinite(each) else None for each in values]
            for column, values in table.items()
        }
        for name, table in own.items()
    }


def _worn_blocks(columns: Mapping[str, list[Any]]) -> Table:
    return {
        "block": columns["block"],
        "erases": columns["erases"],
        "heatings": columns.get("heatings", [0] * len(columns["block"])),
        "state": [("good", "bad", "retired")[state] for state in columns["state"]],
    }


def _series(sampled: dict[str, list[float]], timed: bool) -> Table:
    def per(totals: list[float], counts: list[float], scale: float = 1) -> list[float | None]:
        return [total * scale / count if count else None for total, count in zip(totals, counts, strict=True)]

    def whole_if_all_are(values: list[float]) -> list[float] | list[int]:
        return list(map(int, values)) if all(map(float.is_integer, values)) else values

    ends = sampled.pop("time_s")
    means = {
        f"{op}_mean_us": per(
            sampled.pop(f"{op}_time_ns"), [count * timed for count in sampled[f"{op}s"]], 1e-3
        )
        for op in ("read", "write")
    }
    return {
        "time_s": ends,
        **{name: whole_if_all_are(values) for name, values in sampled.items()},
        **means,
        "write_amplification": per(sampled["bytes_programmed"], sampled["bytes_written"]),
    }

"""What a trace is like: its mix, sizes, footprint, sequentiality, updates, idle periods and apps."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import polars as pl

from kilnsim import _core
from kilnsim.support.batch import Op
from kilnsim.traces.extents import Addresses, Extents
from kilnsim.traces.frames import as_frame, with_all_columns
from kilnsim.traces.trace import Trace

SUMMARY_VERSION = 1
SIZE_BOUNDS = tuple(4096 << power for power in range(9))
"""Upper bounds of the size classes, 4 KiB to 1 MiB. One more class holds all that is larger."""
IDLE_BOUNDS_NS = tuple(10**power for power in range(6, 12))

_TOTALS = {
    "read": ("reads", "bytes_read"),
    "write": ("writes", "bytes_written"),
    "discard": ("discards", "bytes_discarded"),
    "flush": ("flushes", None),
}
_TOTAL_NAMES = ("reads", "writes", "discards", "flushes", "bytes_read", "bytes_written", "bytes_discarded")


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _totals(counts: Counter[str]) -> dict[str, int]:
    return {name: counts[name] for name in _TOTAL_NAMES}


class _Device:
    """The reads and writes of one address space."""

    def __init__(self) -> None:
        self.touched = Extents()
        self.written = Extents()
        self.last_end = -1
        self.sequential = 0

    def add(self, starts: Addresses, ends: Addresses, is_write: np.ndarray[Any, Any]) -> None:
        self.touched.add(starts, ends)
        self.written.add(starts[is_write], ends[is_write])
        self.sequential += int(np.count_nonzero(starts == np.append(self.last_end, ends[:-1])))
        self.last_end = int(ends[-1])


class _Summary:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.groups: dict[str, defaultdict[str, Counter[str]]] = {
            column: defaultdict(Counter) for column in ("app", "device", "kind")
        }
        self.devices: defaultdict[str | None, _Device] = defaultdict(_Device)
        self.sizes = {op: np.zeros(len(SIZE_BOUNDS) + 1, np.int64) for op in (Op.READ, Op.WRITE)}
        self.idle_gaps: Counter[int] = Counter()
        self.idle_ns: Counter[int] = Counter()
        self.longest_gap_ns = self.last_ns = self.end_byte = 0

    def add(self, requests: pl.DataFrame) -> None:
        self._add_totals(requests)
        op, offset, size = (requests[name].to_physical().to_numpy() for name in ("op", "offset", "size"))
        self.end_byte = max(self.end_byte, int((offset + size).max(initial=0, where=size > 0)))
        for code, counts in self.sizes.items():
            counts += np.bincount(np.searchsorted(SIZE_BOUNDS, size[op == code]), minlength=len(counts))
        self.totals["unaligned"] += int(np.count_nonzero((offset | size)[op <= Op.WRITE] % 4096))
        transfers = requests.filter(op <= Op.WRITE).select("device", "op", "offset", "size")
        for (device,), part in transfers.partition_by("device", as_dict=True).items():
            starts = part["offset"].to_numpy()
            self.devices[device].add(
                starts, starts + part["size"].to_numpy(), (part["op"] == "write").to_numpy()
            )
        if not requests["time_ns"].has_nulls():
            self._add_gaps(requests["time_ns"].to_numpy())

    def _add_totals(self, requests: pl.DataFrame) -> None:
        sums = requests.group_by("op", *self.groups).agg(
            pl.len(), pl.col("size").cast(pl.Int128).sum(), pl.col("fua", "preflush").sum()
        )
        for row in sums.iter_rows(named=True):
            requests_name, bytes_name = _TOTALS[row["op"]]
            amounts = {requests_name: row["len"]} | ({bytes_name: row["size"]} if bytes_name else {})
            self.totals.update(amounts, fua=row["fua"], preflush=row["preflush"])
            for column, group in self.groups.items():
                if row[column] is not None:
                    group[row[column]].update(amounts)

    def _add_gaps(self, times: Addresses) -> None:
        gaps = np.diff(times, prepend=self.last_ns)
        self.last_ns = int(times[-1])
        self.longest_gap_ns = max(self.longest_gap_ns, int(gaps.max()))
        for bound in IDLE_BOUNDS_NS:
            gaps = gaps[gaps >= bound]
            self.idle_gaps[bound] += len(gaps)
            self.idle_ns[bound] += int(gaps.sum())

    def by(self, column: str) -> dict[str, dict[str, int]]:
        """Those that move most data come first."""
        ranked = sorted(
            self.groups[column].items(),
            key=lambda item: (-item[1]["bytes_read"] - item[1]["bytes_written"], item[0]),
        )
        return {name: _totals(counts) for name, counts in ranked}

    def idle(self) -> dict[str, Any]:
        return {
            "longest_s": self.longest_gap_ns / 1e9,
            "gaps": [
                {
                    "at_least_s": bound / 1e9,
                    "count": self.idle_gaps[bound],
                    "total_s": self.idle_ns[bound] / 1e9,
                }
                for bound in IDLE_BOUNDS_NS
            ],
        }


def summarise(trace: Trace) -> dict[str, Any]:
    """The document that `kilnsim trace info --json` prints."""
    summary = _Summary()
    appends_as_writes = _core.ZoneFlattening(None)
    for requests in map(appends_as_writes.apply, trace.requests()):
        if len(requests):
            summary.add(with_all_columns(as_frame(requests)))
    on_zones = {"zone_operations": appends_as_writes.left_out} if appends_as_writes.left_out else {}
    trace.warn_of_repairs()
    totals, devices = summary.totals, summary.devices.values()
    transfers = totals["reads"] + totals["writes"]
    written_once = sum(device.written.total_bytes() for device in devices)
    return {
        "format_version": SUMMARY_VERSION,
        "format": trace.format,
        "requests": transfers + totals["discards"] + totals["flushes"] + sum(on_zones.values()),
        **_totals(totals),
        **on_zones,
        "fua_requests": totals["fua"],
        "preflush_requests": totals["preflush"],
        "duration_s": summary.last_ns / 1e9 if trace.has_times else None,
        "duration_ns": summary.last_ns if trace.has_times else None,
        "read_fraction": _share(totals["reads"], transfers),
        "mean_read_bytes": _share(totals["bytes_read"], totals["reads"]),
        "mean_write_bytes": _share(totals["bytes_written"], totals["writes"]),
        "sizes": [
            {"up_to_bytes": bound, "reads": int(reads), "writes": int(writes)}
            for bound, reads, writes in zip((*SIZE_BOUNDS, None), *summary.sizes.values(), strict=True)
        ],
        "unaligned_fraction": _share(totals["unaligned"], transfers),
        "highest_byte_address": summary.end_byte - 1 if summary.end_byte else None,
        "footprint_bytes": sum(device.touched.total_bytes() for device in devices),
        "written_footprint_bytes": written_once,
        "sequential_fraction": _share(sum(device.sequential for device in devices), transfers),
        "update_fraction": _share(totals["bytes_written"] - written_once, totals["bytes_written"]),
        "idle": summary.idle() if trace.has_times else None,
        "apps": summary.by("app"),
        "devices": summary.by("device"),
        "kinds": summary.by("kind"),
        "notes": trace.notes(),
    }

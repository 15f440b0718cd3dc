"""Filling an erased drive in order, which shows the size of its SLC cache and the rates in and after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import Dial, dials_of
from kilnsim.calibrate.drive.kind import Kind, Row, Trial
from kilnsim.calibrate.drive.logs import bytes_over_time
from kilnsim.calibrate.drive.smaller import with_fewer_blocks
from kilnsim.calibrate.drive.steps import ERASE, Outputs, Step, run_fio
from kilnsim.calibrate.fio_results import Job
from kilnsim.calibrate.measurements import Floats
from kilnsim.errors import InputError
from kilnsim.traces.source import Source

_FIRST = 0.005  # of the capacity: what gives the rate at the start, and the smallest cache that is seen
_FASTER = 1.2  # the least that a cache adds to the rate
_FITTED_FILL = 0.5


@dataclass(frozen=True)
class Filling:
    request_bytes: int
    queue_depth: int
    fill: float = 1.0
    """The share of the drive that is written."""

    def __post_init__(self) -> None:
        Job("sequential", 0, self.request_bytes, self.queue_depth, 1)  # which checks them
        if not 0 < self.fill <= 1:
            raise InputError(f"fill is {self.fill:g}: give a share above 0, up to 1")

    def __str__(self) -> str:
        return f"the first {self.fill:.0%}, {self.request_bytes / 1024:g} KiB, depth {self.queue_depth}"

    def workload(self) -> dict[str, object]:
        shape = {"size": f"{self.request_bytes}B", "queue_depth": self.queue_depth}
        return {"precondition": "empty", "flow": [{"pattern": "sequential", **shape, "passes": self.fill}]}


def phases(seconds: Floats, written: Floats, capacity: float) -> dict[str, float]:
    """From the bytes written by each time. Without a cache there is only the mean rate, `mb_s`."""
    grows = np.diff(written, prepend=0) > 0
    seconds, written = np.r_[0, seconds[grows]], np.r_[0, written[grows]]

    def mb_s(first: float, last: float) -> float:
        began, ended = np.interp([first, last], written, seconds)
        return float((last - first) / (ended - began) / 1e6)

    total = written[-1]
    at_first, mean = mb_s(0, min(total, _FIRST * capacity)), mb_s(0, total)
    # The cache ends where the drive is furthest ahead of one that keeps a rate between those two.
    cached = written[np.argmax(written - 1e6 * (at_first + mean) / 2 * seconds)]
    if not 0 < cached < total or mb_s(0, cached) < _FASTER * mb_s(cached, total):
        return {"mb_s": mean}
    after = mb_s(cached, min(total, 2 * cached))
    return {
        "cache_share": float(cached / capacity),
        "cache_mb_s": mb_s(0, cached),
        "after_cache_mb_s": after,
        "mb_s": mean,
    }


class SlcCache(Kind[Filling]):
    name = "slc-cache"
    conditions = Filling
    figures = ("cache_share", "cache_mb_s", "after_cache_mb_s", "mb_s")

    def trials(self) -> list[Trial[Filling]]:
        job = {"rw": "write", "bs": "1m", "iodepth": 8, "refill_buffers": 1}
        job |= {"write_bw_log": "rate", "log_avg_msec": 100, "per_job_logs": 0}
        rest = Step("sleep 300")  # for the drive to erase what was discarded
        return [Trial(self.name, [ERASE, rest, run_fio("measure", {"measure": job})], _read_phases)]

    def simulate(self, conditions: Filling, bench: Bench) -> Mapping[str, float]:
        result = bench.run(conditions.workload())
        if not result["simulated_s"]:
            raise InputError("its writes take no time: start from another device")
        seconds = np.minimum(result.series["time_s"].to_numpy(), result["simulated_s"])
        found = phases(seconds, result.series["bytes_written"].cum_sum().to_numpy(), result["capacity_bytes"])
        return {"cache_share": _FIRST, "cache_mb_s": found["mb_s"], "after_cache_mb_s": found["mb_s"]} | found

    def observations(self, rows: Sequence[Row[Filling]], bench: Bench) -> dict[str, str]:
        shares = [row.measured["cache_share"] for row in rows if "cache_share" in row.measured]
        if not shares:
            return {}
        if max(shares) >= 1:
            raise InputError(f"cache_share is {max(shares):g}: give the cache's size over the capacity")
        device, observed = bench.resolved(), {"writebooster.size": f"{100 * max(shares):.4g}%"}
        if device.get("ftl.cell_mode") != "writebooster":
            observed["ftl.cell_mode"] = "writebooster"
        if device["idle.policy"] == "none":
            observed["idle.policy"] = "timeout"
        if (
            float(device.get("writebooster.busy_flush", 0)) == 0
            and device.get("writebooster.flush", "idle") == "idle"
        ):
            observed["writebooster.busy_flush"] = "0.3"
        return observed

    def dials(self, rows: Sequence[Row[Filling]], bench: Bench) -> list[Dial]:
        return dials_of(
            ["slc_mode.program_latency", "writebooster.busy_flush", "nand.program_latency"], bench
        )

    def assumed(self, rows: Sequence[Row[Filling]], bench: Bench) -> list[Dial]:
        return dials_of(["nvme.lane_bandwidth"], bench)

    def stand_in(self, bench: Bench) -> Bench:
        return with_fewer_blocks(bench)


def _read_phases(outputs: Outputs) -> list[Row[Filling]]:
    (job,) = outputs.jobs("measure")
    capacity = outputs.positive(job["write"]["io_bytes"])
    log = Source(outputs.folder / "rate_bw.log", skip_damaged=outputs.skip_damaged)
    seconds, written = bytes_over_time(log, capacity)
    early = max(1, int(np.searchsorted(written, _FITTED_FILL * capacity)))
    whole = {"mb_s": phases(seconds, written, capacity)["mb_s"]}
    return [
        Row(
            Filling(1 << 20, 8, _FITTED_FILL),
            phases(seconds[:early], written[:early], capacity),
            held_out=False,
        ),
        Row(Filling(1 << 20, 8), whole, held_out=True),
    ]

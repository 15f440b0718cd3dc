"""Read latency beside writes, which tells how programs are suspended and what happens once writes back up."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import Dial, dials_of
from kilnsim.calibrate.drive.kind import Kind, Row, Trial
from kilnsim.calibrate.drive.smaller import with_fewer_blocks
from kilnsim.calibrate.drive.steps import ERASE, FILL, SCATTER, Outputs, run_fio
from kilnsim.calibrate.fio_results import Job
from kilnsim.errors import InputError

_SECONDS = 2.0
_MOST_WRITERS = 64
_KEEPS_UP = 0.95  # of the offered rate
_WHEN_SATURATED = "nand.suspend_when_saturated"
_CLEARLY_CLOSER = math.log(1.5)
_SUSPENSION = {
    "nand.suspend_programs": "true",
    "nand.suspend_erases": "true",
    "nand.max_suspensions": "1000",
    "nand.program_suspend_time": "5us",
    "nand.program_resume_time": "10us",
    "nand.program_pulse": "100us",
}


@dataclass(frozen=True)
class Mix:
    request_bytes: int
    """Of the writes. The reads are of 4 KiB, at random."""
    queue_depth: int
    """Of each writer."""
    writers: int = 1
    distribution: str = "random"
    """Random writes are in steady state. Sequential ones each have a range, and cause no garbage collection."""
    offered_iops: float = 0
    """The limit on all writers together. 0: none."""
    poisson: bool = False
    """Whether the gaps that it leaves are exponential."""
    read_depth: int = 1
    probe_iops: float = 0
    """In place of `read_depth`: the reader's evenly spaced requests a second."""
    probe_write_share: float = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "distribution", self.distribution.lower())
        for depth in (self.queue_depth, self.read_depth):
            Job("random", 0, self.request_bytes, depth, 1)  # which checks them
        if self.distribution not in ("random", "sequential"):
            raise InputError(f"distribution is {self.distribution!r}: write random or sequential")
        if not 0 < self.writers <= _MOST_WRITERS:
            raise InputError(f"writers is {self.writers}: give 1 to {_MOST_WRITERS}")
        if self.offered_iops < 0 or self.probe_iops < 0 or not 0 <= self.probe_write_share < 1:
            raise InputError(
                "give offered_iops and probe_iops from 0 up, and probe_write_share from 0 to below 1"
            )

    def __str__(self) -> str:
        rate = f"{self.offered_iops:,g} a second" if self.offered_iops else "unlimited"
        reader = (
            f"{self.probe_iops:,g} probes a second"
            if self.probe_iops
            else f"reads at depth {self.read_depth}"
        )
        return f"{reader}, {self.distribution} writes of {self.request_bytes / 1024:g} KiB, {rate}"

    def workload(self, seconds: float = _SECONDS) -> dict[str, Any]:
        """The reader is the last flow."""
        writer: dict[str, Any] = {"size": f"{self.request_bytes}B", "queue_depth": self.queue_depth}
        if self.offered_iops:
            writer["iops_limit"] = self.offered_iops / self.writers
            writer["limit_gaps"] = "poisson" if self.poisson else "even"
        reader: dict[str, Any] = {"read_fraction": 1 - self.probe_write_share}
        reader |= (
            {"rate": self.probe_iops, "arrivals": "even"}
            if self.probe_iops
            else {"queue_depth": self.read_depth}
        )
        flows = [writer] * self.writers + [reader]
        if self.distribution == "sequential":
            flows = [writer | {"pattern": "sequential"}] * self.writers + [reader]
            percent = 100 // len(flows)
            flows = [
                flow | {"offset": f"{n * percent}%", "span": f"{percent}%"} for n, flow in enumerate(flows)
            ]
        return {
            "precondition": "steady" if self.distribution == "random" else "full",
            "flow": [flow | {"duration": f"{seconds}s"} for flow in flows],
        }


_RUNS = [
    Mix(4096, 64, offered_iops=rate, poisson=rate > 0) for rate in (0, 80_000, 40_000, 20_000, 10_000, 5000)
]


class ReadsUnderWrites(Kind[Mix]):
    name = "reads-under-writes"
    conditions = Mix
    figures = ("read_mean_us", "read_p99_us", "write_iops")

    def trials(self) -> list[Trial[Mix]]:
        steps = [run_fio(_name_of(run), _jobs_of(run)) for run in _RUNS]
        return [Trial(self.name, [ERASE, FILL, SCATTER, *steps], _read_latencies)]

    def simulate(self, conditions: Mix, bench: Bench) -> Mapping[str, float]:
        result = bench.run(conditions.workload())
        reads = result.to_dict()["flows"][-1]["latency"]["read"]
        if not reads["mean_us"]:
            raise InputError(
                f"no read takes any time in {_SECONDS:g} s of {conditions}: start from another device"
            )
        return {
            "read_mean_us": reads["mean_us"],
            "read_p99_us": reads["p99_us"] or reads["max_us"],
            "write_iops": result["host.writes"] / result["simulated_s"],
        }

    def observations(self, rows: Sequence[Row[Mix]], bench: Bench) -> dict[str, str]:
        """Where the fit starts, and the mechanisms that it needs on a device that lacks them."""
        device = bench.resolved()
        observed = dict(_SUSPENSION) if device.get("nand.suspend_programs") == "false" else {}
        if _core.bytes_of(device["firmware.write_backlog"]) == 0:
            for row in filter(_is_saturated, rows):
                # Little's law: a read has waited for this many of the outstanding writes.
                mix, passed = (
                    row.conditions,
                    row.measured.get("read_mean_us", 0) * row.measured["write_iops"] / 1e6,
                )
                if (outstanding := mix.writers * mix.queue_depth) / 2 < passed:
                    observed["firmware.write_backlog"] = (
                        f"{max(1, round(outstanding - passed)) * mix.request_bytes}B"
                    )
        for row in [*filter(_is_saturated, rows)][:1]:
            observed |= self._suspension_at_saturation(row, self.stand_in(bench.changed(observed)))
            # Latency leaps at saturation, so the fit must start with each row on the right side of it.
            rate = self.simulate(row.conditions, self.stand_in(bench.changed(observed)))["write_iops"]
            for program in dials_of(["nand.program_latency"], bench):
                observed |= program.settings(rate / row.measured["write_iops"])
        return observed

    def _suspension_at_saturation(self, row: Row[Mix], bench: Bench) -> dict[str, str]:
        """Reads that wait for whole programs take several times as long, which no fitted time makes up for."""
        own, measured = bench.resolved().get(_WHEN_SATURATED), row.measured.get("read_mean_us")
        if own is None or measured is None:
            return {}

        def distance(value: str) -> float:
            figures = self.simulate(row.conditions, bench.changed({_WHEN_SATURATED: value}))
            return abs(math.log(figures["read_mean_us"] / measured))

        other = "false" if own == "true" else "true"
        return {_WHEN_SATURATED: other} if distance(own) - distance(other) > _CLEARLY_CLOSER else {}

    def dials(self, rows: Sequence[Row[Mix]], bench: Bench) -> list[Dial]:
        keys = [
            "nand.read_latency",
            "nand.program_pulse",
            "nand.program_resume_time",
            "nand.program_suspend_threshold",
        ]
        if any(map(_is_saturated, rows)):
            keys += ["nand.program_latency", "firmware.write_backlog"]
        return dials_of(keys, bench)

    def choices(self, rows: Sequence[Row[Mix]], bench: Bench) -> dict[str, list[str]]:
        return {"nand.reads_in_suspension": ["0", "1"], "nand.suspend_programs": ["false"]}

    def assumed(self, rows: Sequence[Row[Mix]], bench: Bench) -> list[Dial]:
        return dials_of(["nand.program_suspend_time", "nand.erase_pulse"], bench)

    def stand_in(self, bench: Bench) -> Bench:
        return with_fewer_blocks(bench)


def _is_saturated(row: Row[Mix]) -> bool:
    offered, written = row.conditions.offered_iops, row.measured.get("write_iops")
    return written is not None and (offered == 0 or written < _KEEPS_UP * offered)


def _name_of(run: Mix) -> str:
    return f"at-{run.offered_iops:g}" if run.offered_iops else "unlimited"


def _jobs_of(run: Mix) -> dict[str, dict[str, object]]:
    both: dict[str, object] = {
        "norandommap": 1,
        "randrepeat": 0,
        "time_based": 1,
        "ramp_time": 30,
        "runtime": 60,
    }
    writes = {"rw": "randwrite", "bs": run.request_bytes, "iodepth": run.queue_depth, "refill_buffers": 1}
    if run.offered_iops:
        writes |= {"rate_iops": round(run.offered_iops), "rate_process": "poisson"}
    return {
        "writes": both | writes,
        "reads": both | {"rw": "randread", "bs": 4096, "iodepth": run.read_depth},
    }


def _read_latencies(outputs: Outputs) -> list[Row[Mix]]:
    rows = []
    for run in _RUNS:
        writer, reader = outputs.jobs(_name_of(run))
        figures = {
            "read_mean_us": reader["read"]["lat_ns"]["mean"] / 1000,
            "read_p99_us": reader["read"]["clat_ns"]["percentile"]["99.000000"] / 1000,
            "write_iops": writer["write"]["iops"],
        }
        figures = {name: outputs.positive(value) for name, value in figures.items()}
        rows.append(Row(run, figures, run.offered_iops in (10_000, 40_000)))
    return rows

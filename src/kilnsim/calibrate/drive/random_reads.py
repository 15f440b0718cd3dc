"""Random reads by size and depth, on a drive whose data random writes have scattered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import Dial, dials_of
from kilnsim.calibrate.drive.kind import Kind, Row, Trial
from kilnsim.calibrate.drive.smaller import for_reading
from kilnsim.calibrate.drive.steps import ERASE, FILL, SCATTER, Outputs, run_fio
from kilnsim.calibrate.fio_results import Job

_STEP = 1.5  # in latency from one small size to the next, which their data alone cannot explain
_SMALL = 16 << 10


@dataclass(frozen=True)
class Reads:
    request_bytes: int
    queue_depth: int

    def __post_init__(self) -> None:
        Job("random", 1, self.request_bytes, self.queue_depth, 1)  # which checks them

    def __str__(self) -> str:
        return f"{self.request_bytes / 1024:g} KiB, depth {self.queue_depth}"

    def flow(self) -> dict[str, object]:
        shape = {"size": f"{self.request_bytes}B", "queue_depth": self.queue_depth}
        return {"read_fraction": 1, **shape, "requests": max(8000, 100 * self.queue_depth)}


_RUNS = [Reads(kib << 10, depth) for kib, depth in product((4, 8, 16, 64), (1, 2, 4, 8, 16, 32))]


class RandomReads(Kind[Reads]):
    name = "random-reads"
    conditions = Reads
    figures = ("iops",)

    def trials(self) -> list[Trial[Reads]]:
        job = {"rw": "randread", "norandommap": 1, "time_based": 1, "runtime": 20, "stonewall": 1}
        jobs = {
            f"{run.request_bytes}-{run.queue_depth}": job
            | {"bs": run.request_bytes, "iodepth": run.queue_depth}
            for run in _RUNS
        }
        return [Trial(self.name, [ERASE, FILL, SCATTER, run_fio("measure", jobs)], _read_rates)]

    def simulate(self, conditions: Reads, bench: Bench) -> Mapping[str, float]:
        result = bench.run({"precondition": "steady", "flow": [conditions.flow()]})
        return {"iops": result["host.iops"] or 1e12}  # None, where nothing takes any time

    def observations(self, rows: Sequence[Row[Reads]], bench: Bench) -> dict[str, str]:
        alone = sorted(
            (row.conditions.request_bytes, 1e6 / row.measured["iops"])
            for row in rows
            if row.conditions.queue_depth == 1 and row.conditions.request_bytes <= _SMALL
        )
        for (smaller, quick_us), (size, slow_us) in pairwise(alone):
            if size <= 2 * smaller and slow_us > _STEP * quick_us:
                return {
                    "firmware.long_read": f"{size}B",
                    "firmware.long_read_delay": f"{slow_us - quick_us:.1f}us",
                }
        return {}

    def dials(self, rows: Sequence[Row[Reads]], bench: Bench) -> list[Dial]:
        flash = ["nand.read_latency", "nand.read_setup", "firmware.long_read_delay"]
        return dials_of([*flash, "host.interrupt_interval", "host.cpu_wake_time"], bench)

    def choices(self, rows: Sequence[Row[Reads]], bench: Bench) -> dict[str, list[str]]:
        return {"host.coalescing_depth": ["1", "2", "3", "4"]}

    def assumed(self, rows: Sequence[Row[Reads]], bench: Bench) -> list[Dial]:
        return dials_of(["host.link_latency", "firmware.read_command", "nand.channel_bandwidth"], bench)

    def stand_in(self, bench: Bench) -> Bench:
        return for_reading(bench)


def _read_rates(outputs: Outputs) -> list[Row[Reads]]:
    return [
        Row(run, {"iops": outputs.positive(job["read"]["iops"])}, run.queue_depth == 16)
        for run, job in zip(_RUNS, outputs.jobs("measure"), strict=True)
    ]

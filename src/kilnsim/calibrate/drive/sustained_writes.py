"""Writes in steady state, which tell the over-provisioning, the parity and what garbage collection costs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.counters import write_amplification
from kilnsim.calibrate.drive.dials import Dial, dials_of
from kilnsim.calibrate.drive.kind import Kind, Row, Trial
from kilnsim.calibrate.drive.steps import ERASE, Outputs, run_fio, save_counters
from kilnsim.calibrate.fio_results import Job
from kilnsim.config.fio.requests import distribution_keys
from kilnsim.errors import InputError

_MEASURED_BYTES = 1 << 30
_SUPERBLOCKS_UNDER_SKEW = 4  # the victims then differ, and the drive's figure is a mean over many
_FEWEST_PROGRAMS_IN_BLOCK = 64
_PLANES = ("nand.channels", "nand.dies_per_channel", "nand.planes_per_die")
_BLOCKS = "nand.blocks_per_plane"
_COST_OF_READING = ["nand.read_latency", "nand.read_setup"]


@dataclass(frozen=True)
class Writes:
    request_bytes: int
    queue_depth: int
    distribution: str = "random"
    """fio's random_distribution, or "sequential"."""
    scattered: bool = False
    """Whether the zones' addresses lie among each other."""
    fill: float = 1.0
    """The share of the addresses that holds data, and is written."""
    drive_bytes: int = 0
    """0: as many as the device has."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "distribution", self.distribution.lower())
        Job("random", 0, self.request_bytes, self.queue_depth, 1)  # which checks them
        if not 0 < self.fill <= 1:
            raise InputError(f"fill is {self.fill:g}: give a share above 0, up to 1")
        if 0 < self.drive_bytes < 1 << 20:
            raise InputError(f"drive_bytes is {self.drive_bytes}: give the capacity in bytes")
        self.flow()

    def __str__(self) -> str:
        pattern = "uniform" if self.distribution == "random" else self.distribution
        shape = f"{self.request_bytes / 1024:g} KiB, depth {self.queue_depth}"
        return f"{pattern}{', scattered' * self.scattered}, {100 * self.fill:.4g}% full, {shape}"

    @property
    def is_sequential(self) -> bool:
        return self.distribution == "sequential"

    @property
    def is_skewed(self) -> bool:
        return self.distribution not in ("random", "sequential")

    def flow(self) -> dict[str, Any]:
        size = f"{self.request_bytes}B"
        flow = {"pattern": "sequential"} if self.is_sequential else distribution_keys(self.distribution)
        if self.scattered and flow.get("pattern") == "regions":
            flow["scatter"] = size
        return flow | {"size": size, "queue_depth": self.queue_depth, "span": f"{100 * self.fill:.10g}%"}


class SustainedWrites(Kind[Writes]):
    name = "sustained-writes"
    conditions = Writes
    figures = ("iops", "write_amplification")

    def trials(self) -> list[Trial[Writes]]:
        random = Writes(4096, 128)
        return [
            _trial("sequential", Writes(128 << 10, 32, "sequential"), 0),
            _trial("uniform-100", random, 3),
            _trial("uniform-50", replace(random, fill=0.5), 6),
            _trial("uniform-75", replace(random, fill=0.75), 4, held_out=True),
            _trial("three-zones", replace(random, distribution="zoned:60/2:20/18:20/80"), 8),
            _trial("two-zones", replace(random, distribution="zoned:80/20:20/80"), 8, held_out=True),
        ]

    def simulate(self, conditions: Writes, bench: Bench) -> Mapping[str, float]:
        if conditions.is_skewed and bench.resolved().get("ftl.allocation") != "superblock":
            raise InputError(
                "skewed writes reach their steady state only on superblocks: add --set ftl.allocation=superblock, "
                "or start from a device that has them, such as micron-7450-max"
            )
        superblocks = _SUPERBLOCKS_UNDER_SKEW * conditions.is_skewed
        measured = max(_MEASURED_BYTES, superblocks * _bytes_in_row_of_blocks(bench.resolved()))
        requests = max(20 * conditions.queue_depth, measured // max(conditions.request_bytes, 4096))
        flow = conditions.flow() | {"requests": requests}
        workload = {"precondition": "steady", "fill": conditions.fill, "flow": [flow]}
        if conditions.is_sequential:
            # Earlier passes leave whole blocks stale, and have long filled any SLC cache.
            workload |= {"precondition": "full", "warmup_requests": requests // 4}
            if bench.resolved().get("ftl.cell_mode", "native") != "native":
                bench = bench.changed({"ftl.cell_mode": "native"})
        result = bench.run(workload)
        if (
            None
            in (
                figures := {"iops": result["host.iops"], "write_amplification": result["write_amplification"]}
            ).values()
        ):
            raise InputError("its writes take no time, or do not reach the flash: start from another device")
        return figures

    def observations(self, rows: Sequence[Row[Writes]], bench: Bench) -> dict[str, str]:
        device = bench.resolved()
        observed: dict[str, str] = {}
        if len(capacities := {row.conditions.drive_bytes for row in rows} - {0}) > 1:
            raise InputError(f"the rows are of drives of {len(capacities)} sizes: fit each alone")
        for capacity in capacities:
            blocks = capacity / (1 - float(device["ftl.spare"])) / _bytes_in_row_of_blocks(device)
            observed |= space_for(device, capacity, round(blocks))
        # Each run on the drive was aged under its own writes.
        if device.get("sim.steady_writes") == "uniform":
            observed["sim.steady_writes"] = "workload"
        in_order = [
            row.measured["write_amplification"]
            for row in rows
            if row.conditions.is_sequential and "write_amplification" in row.measured
        ]
        if in_order and "ftl.parity_stripe" in device:  # nothing is copied, so the rest is taken for parity
            beyond = fmean(in_order) - 1
            observed["ftl.parity_stripe"] = str(max(1, round(1 / beyond)) if beyond > 0.002 else 0)
        return observed

    def dials(self, rows: Sequence[Row[Writes]], bench: Bench) -> list[Dial]:
        device, dials = bench.resolved(), []
        collects = any(not row.conditions.is_sequential for row in rows)
        if collects:
            blocks = int(device[_BLOCKS])
            capacity = round((1 - float(device["ftl.spare"])) * blocks * _bytes_in_row_of_blocks(device))
            dials.append(Dial(_BLOCKS, lambda factor: space_for(device, capacity, round(blocks * factor))))
        if any("iops" in row.measured for row in rows):
            dials += dials_of(["nand.program_latency", *_COST_OF_READING * collects], bench)
        return dials

    def choices(self, rows: Sequence[Row[Writes]], bench: Bench) -> dict[str, list[str]]:
        return {
            "ftl.cleaning": ["greedy", "fifo"],
            "ftl.placement": ["plain", "single-log"],
            "cache.overwrites": ["merge", "append"],
        }

    def assumed(self, rows: Sequence[Row[Writes]], bench: Bench) -> list[Dial]:
        return dials_of(["ftl.cleaning_threshold", "nand.erase_latency", "nand.channel_bandwidth"], bench)

    def stand_in(self, bench: Bench) -> Bench:
        """As many blocks, but shorter ones: write amplification goes by the share of a victim that is valid."""
        device = bench.resolved()
        pages = int(device["nand.pages_per_block"])
        fewer = _FEWEST_PROGRAMS_IN_BLOCK * int(device["nand.pages_per_program"])
        if fewer >= pages or device["ftl.mapping"] != "page" or device["ftl.cell_mode"] != "native":
            return bench
        settings = {"nand.pages_per_block": str(fewer)}
        for erase in dials_of(["nand.erase_latency"], bench):
            settings |= erase.settings(fewer / pages)
        return bench.changed(settings)


def _bytes_in_row_of_blocks(device: Mapping[str, str]) -> int:
    pages = math.prod(int(device[key]) for key in (*_PLANES, "nand.pages_per_block"))
    return pages * _core.bytes_of(device["nand.page_size"])


def space_for(device: Mapping[str, str], capacity: int, blocks: int) -> dict[str, str]:
    """So many blocks, of which the host sees `capacity` bytes. A part of a page more is rounded away again."""
    seen = capacity // (page := _core.bytes_of(device["nand.page_size"])) * page + page // 4
    spare = 1 - seen / (max(blocks, 1) * _bytes_in_row_of_blocks(device))
    return {_BLOCKS: str(blocks), "ftl.spare": f"{spare:.12f}"}


def _trial(name: str, writes: Writes, passes_before: int, *, held_out: bool = False) -> Trial[Writes]:
    """The drive is filled in order and written over, and one more pass is measured."""
    span = {"size": f"{writes.fill:.0%}"}
    job: dict[str, object] = {
        "rw": "write",
        "bs": writes.request_bytes,
        "iodepth": writes.queue_depth,
        **span,
    }
    if not writes.is_sequential:
        job |= {"rw": "randwrite", "norandommap": 1, "randrepeat": 0, "random_generator": "tausworthe64"}
        job["random_distribution"] = writes.distribution
    job["refill_buffers"] = 1  # for a drive that compresses
    steps = [
        ERASE,
        run_fio("fill", {"fill": {"rw": "write", "bs": "128k", "iodepth": 32, **span, "refill_buffers": 1}}),
    ]
    if passes_before:
        steps.append(run_fio("age", {"age": job | {"loops": passes_before}}))
    steps += [save_counters("before"), run_fio("measure", {"measure": job}), save_counters("after")]
    return Trial(name, steps, partial(_read, writes, held_out))


def _read(writes: Writes, held_out: bool, outputs: Outputs) -> list[Row[Writes]]:
    (job,) = outputs.jobs("measure")
    figures, written = {"iops": float(job["write"]["iops"])}, int(job["write"]["io_bytes"])
    if not figures["iops"] > 0:
        raise InputError(f"{outputs.folder}: fio wrote nothing. Remove the folder, and measure again")
    before, after = (outputs.folder / f"{name}.txt" for name in ("before", "after"))
    if amplification := write_amplification(before, after, written):
        figures["write_amplification"] = amplification
    if writes.fill == 1:
        (filling,) = outputs.jobs("fill")
        writes = replace(writes, drive_bytes=int(filling["write"]["io_bytes"]))
    return [Row(writes, figures, held_out)]

"""fio's jobs, as measurements to fit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.fio_results import Job
from kilnsim.calibrate.measurements import Outcome, Settings
from kilnsim.support.sizes import size_setting

_LEAST_BYTES, _MOST_BYTES, _PART_BYTES = 8 << 20, 512 << 20, 4 << 30
_LINK_KEYS = ["host.link_latency", "nvme.lane_bandwidth", "sata.bandwidth", "emmc.clock"]
_READ_KEYS = ["firmware.read_command", "nand.read_latency", "nand.channel_bandwidth"]
_WRITE_KEYS = ["firmware.write_command", "firmware.merge_time", "cache.bandwidth", "nand.program_latency"]


@dataclass(frozen=True)
class SimulatedJob:
    job: Job

    @property
    def name(self) -> str:
        job = self.job
        mix = {0.0: "write", 1.0: "read"}.get(job.read_fraction, f"mix, {job.read_fraction:.0%} reads")
        return f"{job.pattern} {mix}, {job.size / 1024:g} KiB, depth {job.depth}"

    @property
    def measured(self) -> float:
        return self.job.iops

    def simulate(self, bench: Bench) -> Outcome:
        """Long enough that filling and emptying the queue and the cache do not count."""
        job, device = self.job, bench.resolved()
        cache, row_of_blocks = _core.bytes_of(device["cache.size"]), _bytes_in_a_row_of_blocks(device)
        warmup, requests = job.depth, 20 * job.depth
        if job.pattern == "random":  # The queues at the dies wander, and average out slowly.
            requests = max(requests, min(max(2000, 400 * job.depth), _MOST_BYTES // job.size))
        else:
            requests = max(requests, _LEAST_BYTES // job.size)
        if job.read_fraction < 1:
            # Garbage collection comes in waves, of about one block on each plane.
            wave = row_of_blocks if bench.aged_state else 0
            warmup += 2 * (cache + wave) // job.size
            requests = max(requests, max(24 * cache, 3 * wave) // job.size)
        flow = {"pattern": job.pattern, "read_fraction": job.read_fraction, "size": f"{job.size}B"}
        flow |= {"queue_depth": job.depth, "requests": requests}
        workload: dict[str, Any] = {"warmup_requests": warmup, "flow": [flow]}
        if device["ftl.mapping"] == "page" and not bench.aged_state:
            # Filling a large drive takes longer than the run, and a part of it answers just as the whole.
            share = max(_PART_BYTES, 1000 * cache) / row_of_blocks / int(device["nand.blocks_per_plane"])
            if share < 1:
                workload["fill"], flow["span"] = share, f"{100 * share:.6f}%"
        iops = bench.run(workload)["host.iops"] or 1e12  # None, where nothing takes any time
        return Outcome(iops, np.array([math.log(iops / job.iops)]))


def _bytes_in_a_row_of_blocks(device: Settings) -> int:
    counts = ("channels", "dies_per_channel", "planes_per_die", "pages_per_block")
    return math.prod(int(device[f"nand.{count}"]) for count in counts) * _core.bytes_of(
        device["nand.page_size"]
    )


class FioJobs:
    figure = "host.iops"

    def __init__(self, jobs: Sequence[Job]) -> None:
        # Repeats are averaged: one in the fit would give away another that is left out.
        repeats = defaultdict(list)
        for job in jobs:
            repeats[job.pattern, job.read_fraction, job.size, job.depth].append(job)
        self._jobs = [
            replace(same[0], iops=fmean(job.iops for job in same)) for _, same in sorted(repeats.items())
        ]
        self.cases = [SimulatedJob(job) for job in self._jobs]
        self.shortest_ns = min(1e9 * job.depth / job.iops for job in self._jobs)
        self.peak_bytes_per_s = max(job.iops * job.size for job in self._jobs)

    def part(self, chosen: Sequence[int]) -> "FioJobs":
        return FioJobs([self._jobs[index] for index in chosen])

    def keys(self) -> list[str]:
        reads = any(job.read_fraction > 0 for job in self._jobs)
        writes = any(job.read_fraction < 1 for job in self._jobs)
        return [*_LINK_KEYS, *_READ_KEYS * reads, *_WRITE_KEYS * writes]

    def observations(self, device: Settings) -> list[dict[str, str]]:
        """The device's own dies, or as many as the small random reads keep busy (Little's law)."""
        reads = [job for job in self._jobs if job.pattern == "random" and job.read_fraction == 1]
        reads = [job for job in reads if job.size == reads[0].size]
        if len(reads) < 2 or reads[0].depth > 1:
            return [{}]
        busy = max(job.iops for job in reads) / reads[0].iops
        channels, ways = int(device["nand.channels"]), int(device["nand.dies_per_channel"])
        dies = 1 << max(0, round(math.log2(busy)))
        is_saturated = reads[-1].depth >= 2 * busy
        if dies == channels * ways or (dies < channels * ways and not is_saturated):
            return [{}]
        new_channels = min(channels, dies)
        new_ways = min(256, round(dies / new_channels))
        blocks = math.ceil(int(device["nand.blocks_per_plane"]) * channels * ways / (new_channels * new_ways))
        geometry = {
            "channels": new_channels,
            "dies_per_channel": new_ways,
            "dies_per_chip": 1,
            "blocks_per_plane": max(blocks, min(256, int(device["nand.blocks_per_plane"]))),
        }
        observed = {f"nand.{key}": str(value) for key, value in geometry.items()}
        # The cache has to feed every die.
        if cache := _core.bytes_of(device["cache.size"]) * new_channels * new_ways // (channels * ways):
            observed["cache.size"] = size_setting(1024 * math.ceil(cache / 1024))
        return [{}, observed]

"""Turns a job file into the flows of a workload: one for each job and each of its copies."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from kilnsim.config.fio.hints import hint_keys
from kilnsim.config.fio.job_file import MOST_JOBS, Section, read_sections
from kilnsim.config.fio.pacing import is_buffered_by_default, is_queued, pacing_keys
from kilnsim.config.fio.requests import READ, WRITE, Requests
from kilnsim.config.fio.targets import Portion, Target, address_keys, target_of
from kilnsim.config.fio.zones import zone_keys
from kilnsim.errors import InputError, warn
from kilnsim.support.sizes import size_setting

FlowKeys = dict[str, Any]
_PACED = ("bandwidth_limit", "iops_limit", "think_time")


def read_job_file(path: Path) -> tuple[list[FlowKeys], list[Path]]:
    """The [[flow]] tables, and the files that were read."""
    jobs, files = read_sections(path)
    if (count := sum(job.amount("numjobs", 1, least=1) for job in jobs)) > MOST_JOBS:
        raise InputError(f"{path} has {count:,} jobs with their numjobs, and the limit is {MOST_JOBS:,}")
    schedule = _Schedule()
    for job in jobs:
        schedule.add(job)
    schedule.check_exitall()
    flows = [flow | keys for flow, keys in zip(schedule.flows, address_keys(schedule.targets), strict=True)]
    if buffered := [job.title for job in jobs if is_buffered_by_default(job)]:
        warn(
            f"{path}: [{buffered[0]}] runs as with direct=1. Without that line, fio would measure the page cache"
        )
    return flows, files


class _Schedule:
    """Which flows wait for which. A stage is the jobs from one stonewall to the next."""

    def __init__(self) -> None:
        self.flows: list[FlowKeys] = []
        self.targets: list[Target] = []
        self._stages: list[list[int]] = [[]]
        self._by_name: dict[str, list[int]] = defaultdict(list)

    def add(self, job: Section) -> None:
        if job.is_on("stonewall") and self.flows:
            self._stages.append([])
        after = self._stages[-2] if len(self._stages) > 1 else []
        if awaited := job.text("wait_for"):
            if awaited not in self._by_name:
                job.refuse("wait_for", "name a job that stands earlier in the file")
            after = sorted({*after, *self._by_name[awaited]})
        name, requests = job.text("name", job.title), Requests.of(job)
        keys = requests.flow_keys() | pacing_keys(requests) | _time_keys(job) | hint_keys(job)
        copies = job.amount("numjobs", 1)
        for copy in range(copies):
            target = target_of(requests, name, copy)
            flow = {"name": f"{name}.{copy}" if copies > 1 else name, "app": name, **keys}
            flow |= _amount_keys(requests, target.size, keys) | ({"after": after} if after else {})
            flow |= zone_keys(requests, copy)
            self._append(name, flow, target)
            if _reads_back(requests, flow):
                self._append(name, _read_back(flow, len(self.flows) - 1), target)

    def _append(self, name: str, flow: FlowKeys, target: Target) -> None:
        self._stages[-1].append(len(self.flows))
        self._by_name[name].append(len(self.flows))
        self.flows.append(flow)
        self.targets.append(target)

    def check_exitall(self) -> None:
        """It changes nothing where a stage's jobs end together."""
        for stage in self._stages:
            flows = [self.flows[index] for index in stage]
            times = {
                repr([flow.get(key) for key in ("after", "delay", "ramp", "duration")]) for flow in flows
            }
            jobs = [self.targets[index].job for index in stage]
            if len(stage) > 1 and (len(times) > 1 or not all(job.is_on("time_based") for job in jobs)):
                for job in (job for job in jobs if job.is_on("exitall")):
                    job.refuse("exitall", "Kilnsim can honour it only where time_based jobs end together")


def _time_keys(job: Section) -> FlowKeys:
    names = {"startdelay": "delay", "ramp_time": "ramp", "runtime": "duration"}
    keys: FlowKeys = {key: f"{time}us" for name, key in names.items() if (time := job.microseconds(name))}
    if job.is_on("time_based") and "duration" not in keys:
        job.refuse("time_based", "give runtime too")
    if "ramp" in keys and "duration" not in keys:  # fio's ramp would use up a part of `size`
        job.refuse("ramp_time", "Kilnsim can honour it in a job with runtime")
    if seed := job.amount("randseed"):
        keys["seed"] = seed
    return keys


def _amount_keys(requests: Requests, size: Portion, flow: FlowKeys) -> FlowKeys:
    job = requests.job
    if job.is_on("time_based"):
        return {}
    loops, total = job.amount("loops", 1) or 1, Portion.of(job, "io_size")
    if loops > 1 and total != Portion():
        job.refuse("io_size", "loops is given too: keep one")
    pair = 2 if requests.trims_first else 1  # fio's limits count a trim and its write as one
    keys: FlowKeys = {"passes": pair * loops * (total.percent or 100) / 100}
    if total.bytes:
        keys = {"bytes": size_setting(pair * total.bytes)}
    if count := job.amount("number_ios"):
        keys["transfers"] = pair * loops * count
    if (loops > 1 or total.bytes > size.bytes) and _starts_afresh(requests, flow, bool(total.bytes)):
        repeats = job.is_on("randrepeat", default=True) and not job.last("randseed")
        keys["next_pass"] = "repeats" if repeats else "restarts"
    return keys


def _starts_afresh(requests: Requests, flow: FlowKeys, has_io_size: bool) -> bool:
    """Whether fio begins a new pass, with its first seeds, each time that the job has moved `size`."""
    pattern = flow["pattern"]
    if pattern in ("sequential", "shuffled") and not flow.keys() & {"positions", "sequential_fraction"}:
        return True  # it runs out of addresses
    # Otherwise it goes by the bytes that it has queued, which for writes without the map may reach io_size.
    goes_on = has_io_size and pattern in ("random", "regions") and WRITE in requests.directions
    return is_queued(requests) and not goes_on and pattern != "zipf"  # whose generator is never reset


def _reads_back(requests: Requests, flow: FlowKeys) -> bool:
    job = requests.job
    cause = "verify" if job.last("verify") else "verify_pattern"  # which alone turns it on
    is_asked = job.text("verify") not in ("0", "none") and job.last(cause)
    checks = is_asked and job.is_on("do_verify", default=True)
    if not checks or requests.directions == (READ,):
        return False
    is_plain = requests.directions == (WRITE,) and flow["pattern"] in ("sequential", "shuffled")
    if not is_plain or flow.keys() & {"duration", "ramp", "next_pass", "sequential_fraction", *_PACED}:
        job.refuse(
            cause, "Kilnsim can honour it where a job writes each block once, unpaced and without runtime"
        )
    return True


def _read_back(writer: FlowKeys, index: int) -> FlowKeys:
    of_writes = ("fua_fraction", "flush_every", "final_flush", "blocking", "delay", "stream")
    return {key: value for key, value in writer.items() if key not in of_writes} | {
        "name": f"{writer['name']} (verify)",
        "read_fraction": 1,
        "after": [index],
        "same_draws_as": index,
    }

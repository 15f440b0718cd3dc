"""A job with zonemode=zbd, as a flow's keys."""

import re
from typing import Any

from kilnsim.config.fio.job_file import Section
from kilnsim.config.fio.requests import TRIM, WRITE, Requests

_LIMITS = ("job_max_open_zones", "max_open_zones")
_PORTIONS = ("offset", "offset_increment", "size", "io_size")


def in_zones(job: Section, name: str) -> int | None:
    """Of a value such as 4z."""
    found = re.fullmatch(r"(\d{1,9})[zZ]", job.text(name), re.ASCII)
    return int(found[1]) if found else None


def zone_keys(requests: Requests, copy: int) -> dict[str, Any]:
    job = requests.job
    counts = {name: count for name in _PORTIONS if (count := in_zones(job, name)) is not None}
    if job.choice("zonemode", "none", "zbd") == "none":
        for name in (*counts, *filter(job.amount, _LIMITS)):
            job.refuse(name, "this needs zonemode=zbd")
        return {}
    if TRIM in requests.directions:
        job.refuse("zonemode", "Kilnsim can honour it for reads and writes. A trace can reset zones")
    keys: dict[str, Any] = {"open_zones": _open_zones(requests)}
    if first := counts.get("offset", 0) + copy * counts.get("offset_increment", 0):
        keys["first_zone"] = first
    if size := counts.get("size"):
        keys["zones"] = size
    if ("io_size" in counts and not size) or (counts.get("io_size") and job.amount("loops") > 1):
        job.refuse("io_size", "Kilnsim can honour it in zones where size is too, and loops is not given")
    if size and counts.get("io_size") and not job.is_on("time_based"):
        keys["passes"] = counts["io_size"] / size
    return keys


def _open_zones(requests: Requests) -> int:
    job = requests.job
    if not requests.is_random or WRITE not in requests.directions:
        return 1
    limits = [job.amount("job_max_open_zones"), job.amount("max_open_zones") // job.amount("numjobs", 1)]
    if not any(limits):
        job.refuse("zonemode", "random writes need job_max_open_zones, or max_open_zones of at least numjobs")
    return min(filter(None, limits))

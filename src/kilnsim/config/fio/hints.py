"""A job's placement hint."""

import re

from kilnsim.config.fio.job_file import Section
from kilnsim.errors import InputError
from kilnsim.support.batch import MAX_STREAM

_LIFETIMES = {"none": 0, "short": 2, "medium": 3, "long": 4, "extreme": 5}
"""Linux's numbers, which its SCSI driver sends as the group number."""


def hint_keys(job: Section) -> dict[str, int]:
    lifetime = _LIFETIMES[job.choice("write_hint", *_LIFETIMES)]
    job.choice("plid_select", "roundrobin", "random")  # which are alike with one identifier
    placement = job.choice("dataplacement", "none", "fdp", "streams")
    if placement == "streams" and job.is_on("fdp"):
        job.refuse("dataplacement", "fdp=1 is given too: keep one")
    if placement == "none" and not job.is_on("fdp"):
        return {"stream": lifetime} if lifetime else {}
    if lifetime:
        job.refuse("write_hint", "the job has placement identifiers too: keep one")
    if not job.last("plids"):
        job.refuse(
            "fdp" if placement == "none" else "dataplacement",
            "Kilnsim can honour it where each job names one identifier, as in plids=1",
        )
    return {"stream": job.read("plids", _identifier, 0)}


def _identifier(text: str) -> int:
    if not re.fullmatch(r"\d{1,3}", text, re.ASCII) or int(text) > MAX_STREAM:
        raise InputError(f"Kilnsim can honour one identifier, from 0 to {MAX_STREAM}: make a job for each")
    return int(text)

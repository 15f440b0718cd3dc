"""What a job's requests are: their directions, sizes and pattern of addresses, as a flow's keys."""

import math
import re
from dataclasses import dataclass
from typing import Any

from kilnsim.config.fio import values
from kilnsim.config.fio.job_file import Option, Section
from kilnsim.errors import InputError
from kilnsim.support.batch import MAX_REQUEST_BYTES
from kilnsim.support.sizes import size_setting

READ, WRITE, TRIM = range(3)
_DIRECTIONS = {
    "read": (READ,), "write": (WRITE,), "trim": (TRIM,), "rw": (READ, WRITE), "readwrite": (READ, WRITE),
    "trimwrite": (WRITE, TRIM),
}  # fmt: skip
_MODES = (*_DIRECTIONS, "randread", "randwrite", "randtrim", "randrw", "randtrimwrite")
_MOST_SIZES = 8192

Sizes = dict[int, int]
"""Each size in bytes, with its weight."""


def in_sectors(option: Option, text: str) -> int:
    if (size := option.amount(text)) % 512:
        hint = f"; fio reads {text} so, and you may mean {text[:-2]}" if text.lower().endswith("ib") else ""
        raise InputError(f"direct I/O needs whole sectors of 512 bytes, and this is {size:,}{hint}")
    return size


def _request_size(option: Option, text: str) -> int:
    if not 0 < (size := in_sectors(option, text)) <= MAX_REQUEST_BYTES:
        raise InputError("give a size from 512 bytes to 4g")
    return size


def _size_range(option: Option, text: str) -> Sizes:
    """Multiples of the least size, all alike."""
    if len(ends := re.split("[-:]", text)) != 2:
        raise InputError("write a range such as 4k-64k")
    least, most = sorted(_request_size(option, end) for end in ends)
    if most // least > _MOST_SIZES:
        raise InputError(f"that is more than the limit of {_MOST_SIZES:,} sizes: raise the least one")
    return {min(below + least, most): min(least, most - below) for below in range(0, most, least)}


def _size_split(option: Option, text: str) -> Sizes:
    entries = [entry.partition("/") for entry in text.removesuffix(":").split(":")]
    sizes: Sizes = {}
    for (size, _, _), share in zip(entries, values.shares([entry[2] for entry in entries]), strict=True):
        count = _request_size(option, size)
        sizes[count] = sizes.get(count, 0) + share
    if any(size % min(sizes) for size in sizes):
        raise InputError("fio would round these sizes down to multiples of the least: give such multiples")
    return sizes


@dataclass(frozen=True)
class Requests:
    job: Section
    is_random: bool
    directions: tuple[int, ...]
    read_percent: int
    sizes: list[Sizes]
    """By direction."""

    @classmethod
    def of(cls, job: Section) -> "Requests":
        mode = job.choice("rw", *_MODES)
        directions = _DIRECTIONS[mode.removeprefix("rand")]
        reads = 100 if directions == (READ,) else 0
        if directions == (READ, WRITE):
            mix = job.last("rwmixread", "rwmixwrite")
            share = mix.read(values.percent) if mix else 50
            reads = 100 - share if mix and mix.name == "rwmixwrite" else share
            directions = {0: (WRITE,), 100: (READ,)}.get(reads, directions)
        if job.last("bsrange") and job.last("bssplit"):
            job.refuse("bssplit", "bsrange is given too: keep one")
        spreads = zip(
            job.by_direction("bssplit", _size_split), job.by_direction("bsrange", _size_range), strict=True
        )
        sizes = [
            split or spread or {size or 4096: 1}
            for (split, spread), size in zip(spreads, job.by_direction("bs", _request_size), strict=True)
        ]
        requests = cls(job, mode.startswith("rand"), directions, reads, sizes)
        if requests.trims_first and (sizes[WRITE] != sizes[TRIM] or len(sizes[WRITE]) > 1):
            job.refuse("rw", "Kilnsim can honour it with one size for trims and writes")
        return requests

    @property
    def trims_first(self) -> bool:
        return self.directions == (WRITE, TRIM)

    @property
    def least_size(self) -> int:
        return min(min(sizes) for sizes in self.sizes)

    def flow_keys(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"pattern": "sequential"} | (self._random_keys() if self.is_random else {})
        if self.read_percent:
            keys["read_fraction"] = self.read_percent / 100
        if self.directions == (TRIM,):
            keys["discard_fraction"] = 1
        if self.trims_first:
            keys["discard_first"] = True
        is_mix = self.directions == (READ, WRITE)
        if is_mix and (keys["pattern"] == "sequential" or "sequential_fraction" in keys):
            keys["positions"] = "separate"
        keys |= _size_keys("size", self.sizes[self.directions[0]])
        if is_mix and self.sizes[WRITE] != self.sizes[READ]:
            keys |= _size_keys("write_size", self.sizes[WRITE])
        return keys

    def _for_all_directions(self, name: str, by_direction: list[int]) -> int:
        if len(used := {by_direction[direction] for direction in self.directions}) > 1:
            self.job.refuse(name, "Kilnsim can honour one value for all of a job's directions")
        return used.pop()

    def _random_keys(self) -> dict[str, Any]:
        job = self.job
        given = job.by_direction("percentage_random", lambda _, text: values.percent(text))
        random_percent = self._for_all_directions(
            "percentage_random", [100 if x is None else x for x in given]
        )
        if random_percent == 0:
            return {}
        least = [min(sizes) for sizes in self.sizes]
        steps = [ba or size for ba, size in zip(job.by_direction("ba", in_sectors), least, strict=True)]
        has_map = not job.is_on("norandommap") and steps == least
        if job.choice("random_generator", "tausworthe", "tausworthe64", "lfsr") == "lfsr":
            if not has_map and any(len(self.sizes[direction]) > 1 for direction in self.directions):
                job.refuse(
                    "random_generator", "with several sizes, Kilnsim can honour it only with the random map"
                )
            has_map = True
        if (
            has_map
            and len({least[direction] for direction in self.directions}) > 1
            and not job.is_on("time_based")
        ):
            cause = next(name for name in ("bssplit", "bsrange", "bs") if job.last(name))
            job.refuse(cause, "fio's random map ends such a mix early: add norandommap or time_based")
        uniform: dict[str, Any] = {"pattern": "shuffled" if has_map else "random"}
        keys = job.read("random_distribution", lambda text: distribution_keys(text) or uniform, uniform)
        if random_percent < 100:
            keys["sequential_fraction"] = (100 - random_percent) / 100
        if any(steps[direction] != math.gcd(*self.sizes[direction]) for direction in self.directions):
            cause = next(name for name in ("ba", "bsrange") if job.last(name))
            keys["alignment"] = size_setting(self._for_all_directions(cause, steps))
        return keys


def distribution_keys(text: str) -> dict[str, Any]:
    if text == "random":
        return {}
    if found := re.fullmatch(r"zipf:(\d{1,2}(\.\d{0,20})?|\.\d{1,20})", text, re.ASCII):
        return {"pattern": "zipf", "zipf_exponent": float(found[1])}
    if re.fullmatch(r"zoned(:\d+/\d*)+", text):
        requests, space = zip(*(zone.split("/") for zone in text.split(":")[1:]), strict=True)
        shares = values.shares(list(space)) if "" in space else [values.percent(share) for share in space]
        if sum(shares) > 100 or 0 in shares or sum(map(values.percent, requests)) != 100:
            raise InputError("the zones' accesses must add up to 100%, and their sizes to no more")
        return {
            "pattern": "regions",
            "region_space": [share / 100 for share in shares],
            "region_requests": list(map(int, requests)),
        }
    raise InputError("Kilnsim can honour random, zipf:THETA and zoned:ACCESSES/SIZE:...")


def _size_keys(key: str, sizes: Sizes) -> dict[str, Any]:
    texts = [size_setting(size) for size in sizes]
    keys: dict[str, Any] = {key: texts if len(texts) > 1 else texts[0]}
    if len(set(sizes.values())) > 1:
        keys[f"{key}_weights"] = list(sizes.values())
    return keys

"""A point as the user describes it: one value on each axis."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kilnsim.config.documents import parse_assignment
from kilnsim.config.workload import WORKLOAD_KEYS
from kilnsim.errors import InputError

Point = Mapping[str, Any]
"""Has `device`, `workload` and `seed`; schemes under `with` or `with.SLOT`; and any keys to set."""

PLAIN = "plain"
_MOST_SEEDS = 1_000_000
_NO_SCHEME = ("", "none", PLAIN)
_PLUS = re.compile(r"(?<!\d[eE])\+|\+(?!\d)")  # but not that of 1e+3


def is_scheme_axis(name: str) -> bool:
    return name.partition(".")[0] == "with"


def is_of_workload(key: str) -> bool:
    return key in WORKLOAD_KEYS or key.startswith("flow.")


def settings_of(point: Point) -> dict[str, Any]:
    return {
        name: value
        for name, value in point.items()
        if name not in ("device", "workload", "seed") and not is_scheme_axis(name)
    }


def variant_of(point: Point) -> str:
    parts = [value for name, value in point.items() if is_scheme_axis(name) and value not in _NO_SCHEME]
    return "+".join(parts) or PLAIN


def parts_of_variant(variant: str) -> list[str]:
    return list(map(str.strip, _PLUS.split(variant)))


def schemes_of(point: Point, folder: Path) -> tuple[list[str], dict[str, Any]]:
    """The schemes, and the settings among them, as in vflash+nvm.size=64MiB."""
    schemes, settings = [], {}
    for text in (value for name, value in point.items() if is_scheme_axis(name)):
        for part in [text] if (folder / text).is_file() else parts_of_variant(text):
            if "=" in part and not (folder / part).is_file():
                key, value = parse_assignment(part)
                if key in settings:
                    raise InputError(f"{key} is given twice in {variant_of(point)}: keep one")
                settings[key] = value
            elif part not in _NO_SCHEME:
                schemes.append(part)
    return schemes, settings


def checked_seeds(given: object) -> list[int]:
    """A number stands for the seeds from 1 to it."""
    if type(given) is int and given > _MOST_SEEDS:
        raise InputError(f"seeds is {given:,}, and the limit is {_MOST_SEEDS:,}: give fewer")
    if type(given) is int and given > 0:
        return list(range(1, given + 1))
    seeds = list(given) if isinstance(given, list | tuple | range) else []
    if not seeds or not all(type(seed) is int and 0 <= seed < 1 << 64 for seed in seeds):
        raise InputError(f"seeds is {given!r}: give how many, or a list of whole numbers from 0 to 2^64 - 1")
    if len(set(seeds)) < len(seeds):
        raise InputError("a seed is given twice, which would make the intervals too narrow: keep one")
    return seeds

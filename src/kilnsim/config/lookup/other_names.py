"""What MQSim, fio and others call Kilnsim's keys."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kilnsim.config.documents import read_toml

_WHOLE_DEVICE = ("ssd", "device", "flow")


class OtherName(NamedTuple):
    program: str
    name: str
    key: str
    """Empty where Kilnsim has none."""
    note: str = ""


def _bare(name: str) -> str:
    return re.sub(r"[-_. ]", "", name).lower()


@cache
def other_names() -> dict[str, OtherName]:
    return {
        _bare(name): OtherName(program, name, *meant)
        for program, names in read_toml(Path(__file__).with_suffix(".toml")).items()
        for name, meant in names.items()
    }


def other_name(typed: str) -> OtherName | None:
    """A group before the name makes no difference, unless the name is one word, as in nvme.bandwidth."""
    group, _, leaf = typed.rpartition(".")
    found = other_names().get(_bare(leaf))
    is_telling = found and ("_" in found.name or group.lower() in _WHOLE_DEVICE)
    return other_names().get(_bare(typed)) or (found if is_telling else None)

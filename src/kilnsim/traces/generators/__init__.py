"""Workloads that are made as traces. A flow asks for one with a table, such as [flow.month]."""

import dataclasses
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kilnsim.errors import InputError, suggestion

NAMES = ("month", "tpcc")
"""Each is a module with a dataclass `Plan`, whose `requests(folder)` gives the trace, and the `MEANINGS` of its keys."""


class Meaning(NamedTuple):
    help: str
    least: float = 0
    most: float = 0
    """0 for a key that has no range."""


def _plan_type(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}").Plan


def defaults_of(name: str) -> dict[str, Any]:
    return dataclasses.asdict(_plan_type(name)())


def meanings_of(name: str) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = importlib.import_module(f"{__name__}.{name}").MEANINGS
    return meanings


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A trace that is yet to be made."""

    name: str
    keys: dict[str, Any]
    """With the defaults."""
    folder: Path

    @property
    def files(self) -> list[Path]:
        return [self.folder / Path(str(each)).expanduser() for each in self.keys.get("traces", [])]

    def requests(self) -> Any:
        """A data frame or a `MadeTrace`."""
        return _plan_type(self.name)(**self.keys).requests(self.folder)


def recipe(name: str, keys: Any, folder: Path) -> Recipe:
    if not isinstance(keys, Mapping):
        raise InputError(f"{name} must be a table, as in [flow.{name}]")
    defaults = defaults_of(name)
    for key, value in keys.items():
        if key not in defaults:
            raise InputError(f"unknown key {name}.{key}; {suggestion(key, defaults)}")
        wanted = type(defaults[key])
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            words = {int: "a whole number", float: "a number", str: "text", list: "a list"}
            raise InputError(f"{name}.{key} is {value!r}: write {words[wanted]}")
    return Recipe(name, defaults | dict(keys), folder)


def check_ranges(name: str, plan: object) -> None:
    for key, (_, least, most) in meanings_of(name).items():
        if most:
            check_range(f"{name}.{key}", getattr(plan, key), least, most)


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} is {value}: give a value from {least:,} to {most:,}")

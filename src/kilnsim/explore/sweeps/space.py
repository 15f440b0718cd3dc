"""The axes of a sweep: lists of values, and ranges."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from kilnsim import _core
from kilnsim.errors import InputError, suggestion

MOST_POINTS = 1_000_000
_QUANTITY = re.compile(r"\s*(\d[\d_]*\.?\d*(?:[eE][-+]?\d+)?|\.\d+)\s*([^\d\s.,]\S*)?\s*")
_RANGE_KEYS = ("from", "to", "step", "log")


@dataclass(frozen=True)
class Range:
    """All in one unit."""

    low: Decimal
    high: Decimal
    step: Decimal | None
    is_log: bool
    is_whole: bool
    unit: str

    @classmethod
    def parse(cls, table: Mapping[str, Any], kind: str | None) -> "Range":
        """`kind` is the key's type, where the core declares one."""
        for key in table.keys() - _RANGE_KEYS:
            raise InputError(f"a range has no {key}; {suggestion(key, _RANGE_KEYS)}")
        if not {"from", "to"} <= table.keys() or not isinstance(is_log := table.get("log", False), bool):
            raise InputError("write a range as {from = 1, to = 8}, perhaps with step = 2 or log = true")
        given = {key: _quantity(table[key]) for key in _RANGE_KEYS[:3] if key in table}
        scales = _scales({unit for _, unit in given.values()})
        unit = min(scales, key=scales.__getitem__)
        numbers = {key: number * scales[own] / scales[unit] for key, (number, own) in given.items()}
        low, high, step = numbers["from"], numbers["to"], numbers.get("step")
        if high <= low or (step is not None and not 0 < step <= high - low):
            raise InputError("a range must rise from `from` to `to`, in steps above 0 that fit between them")
        if is_log and (step or low <= 0):
            raise InputError("a range with log = true starts above 0, and has no step")
        may_be_whole = (
            kind in ("whole number", "size") if kind else all(type(table[key]) is int for key in given)
        )
        is_whole = may_be_whole and not any(number % 1 for number in numbers.values())
        return cls(low, high, step, is_log, is_whole, unit)

    @property
    def steps(self) -> int | None:
        return int((self.high - self.low) / self.step) if self.step else None

    def after(self, steps: int) -> object:
        return self._written(self.low + steps * (self.step or 0))

    def nearest(self, number: float) -> object:
        rounded = Decimal(round(number) if self.is_whole else f"{number:.4g}")
        return self._written(min(max(rounded, self.low), self.high))

    def at(self, share: float) -> object:
        if self.steps:
            return self.after(int(share * (self.steps + 1)))
        margin = 0.5 * self.is_whole  # so that the ends are as likely as their neighbours
        low, high = float(self.low) - margin, float(self.high) + margin
        return self.nearest(low * (high / low) ** share if self.is_log else low + share * (high - low))

    def _written(self, number: Decimal) -> object:
        if self.unit:
            return f"{number.normalize():f}{self.unit}"
        return int(number) if self.is_whole else float(number)


Axis = list[Any] | Range


def all_values(axis: Axis) -> list[Any]:
    if isinstance(axis, list):
        return axis
    if not axis.steps:
        raise InputError("a range in a grid needs a step; [sample] and [search] take one without")
    if axis.steps > MOST_POINTS:
        raise InputError(f"the range has over {MOST_POINTS:,} values: widen its step")
    return [axis.after(steps) for steps in range(axis.steps + 1)]


def drawn(axis: Axis, share: float) -> object:
    return axis[int(share * len(axis))] if isinstance(axis, list) else axis.at(share)


def magnitudes(values: Sequence[object]) -> list[float] | None:
    """In one unit, if they are all numbers or quantities of one kind."""
    try:
        quantities = list(map(_quantity, values))
        scales = _scales({unit for number, unit in quantities if number})
    except InputError:
        return None
    return [float(number * scales.get(unit, 1)) for number, unit in quantities]


def _quantity(given: object) -> tuple[Decimal, str]:
    if isinstance(given, int | float) and not isinstance(given, bool) and math.isfinite(given):
        return Decimal(str(given)), ""
    if isinstance(given, str) and (match := _QUANTITY.fullmatch(given)):
        return Decimal(match[1]), match[2] or ""
    raise InputError(f'{given!r} is not a number or a quantity, such as 0.1 or "16MiB"')


def _scales(units: set[str]) -> dict[str, int]:
    if len(units) == 1:
        return dict.fromkeys(units, 1)
    for read in (_core.bytes_of, _core.nanoseconds):
        try:
            return {unit: read(f"1{unit}") for unit in sorted(units)}
        except InputError:
            continue
    raise InputError("give the range's ends and step in one unit")

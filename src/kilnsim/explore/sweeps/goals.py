"""Objectives and constraints, and the Pareto front that they give."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kilnsim.errors import InputError
from kilnsim.explore.intervals import DIGITS

_CONSTRAINT = re.compile(r"\s*(\S.*?)\s*(<=|>=)\s*([-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Constraint:
    figure: str
    relation: str
    """<= or >="""
    limit: float

    @classmethod
    def parse(cls, text: object) -> "Constraint":
        if not (match := _CONSTRAINT.fullmatch(str(text))):
            raise InputError(
                f"the constraint {text!r} must be a metric, <= or >=, and a number in the metric's own unit, "
                'as in "lifetime.host_bytes_left >= 36.5e12"'
            )
        return cls(match[1], match[2], float(match[3]))

    def __str__(self) -> str:
        return f"{self.figure} {self.relation} {self.limit:.15g}"

    def excess(self, value: float) -> float:
        """Above 0 where it is broken; as a share of the limit, so that several can be added."""
        return (value - self.limit if self.relation == "<=" else self.limit - value) / (abs(self.limit) or 1)


@dataclass(frozen=True)
class Goals:
    objectives: dict[str, str] = field(default_factory=dict)
    """Each figure's direction: min or max."""
    constraints: list[Constraint] = field(default_factory=list)

    @property
    def figures(self) -> list[str]:
        return list(dict.fromkeys([*self.objectives, *(each.figure for each in self.constraints)]))

    def are_known(self, design: Mapping[str, Any]) -> bool:
        return design["status"] == "ok" and all(design[figure] is not None for figure in self.figures)

    def allow(self, design: Mapping[str, Any]) -> bool:
        return self.are_known(design) and all(
            each.excess(design[each.figure]) <= 0 for each in self.constraints
        )

    def costs(self, design: Mapping[str, Any]) -> tuple[float, ...]:
        """Rounded, so that no design reaches the front by a last digit."""
        return tuple(
            float(f"{design[figure]:.{DIGITS}g}") * (1 if way == "min" else -1)
            for figure, way in self.objectives.items()
        )


def undominated(costs: Sequence[tuple[float, ...]]) -> set[tuple[float, ...]]:
    """Those that no other beats in one cost and at least equals in the rest."""
    front: list[tuple[float, ...]] = []
    for each in sorted(set(costs)):  # whatever beats one comes before it
        if not any(all(a <= b for a, b in zip(other, each, strict=True)) for other in front):
            front.append(each)
    return set(front)

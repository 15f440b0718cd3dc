"""How evenly flows or apps that share a device slow each other down."""

import re
from collections.abc import Iterable, Sequence

FIELDS = ("fairness", "max_slowdown", "weighted_speedup")

_OF_ONE = re.compile(r"(flows|apps)\..*\.slowdown(_basis\..*)?", re.DOTALL)


def fairness(slowdowns: Sequence[float]) -> float:
    return min(slowdowns) / max(slowdowns)


def fairness_fields(slowdowns: Sequence[float]) -> dict[str, float]:
    values = fairness(slowdowns), max(slowdowns), sum(1 / each for each in slowdowns)
    return dict(zip(FIELDS, values, strict=True))


def slowdown_for(fields: Iterable[str]) -> str | None:
    """The workload's `slowdown` that gives these fields, or None if they need none."""
    names = list(fields)
    of_one = (match[1] for name in names if (match := _OF_ONE.fullmatch(name)))
    return next(of_one, "flows" if set(FIELDS).intersection(names) else None)

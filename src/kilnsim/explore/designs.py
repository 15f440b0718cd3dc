"""A design is the points that differ only in their seed. It is judged by their means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kilnsim.explore.goals import Goals, undominated
from kilnsim.explore.intervals import mean_and_margin

Row = dict[str, Any]


def design_of(rows: Sequence[Mapping[str, Any]], varied: Iterable[str], goals: Goals) -> Row:
    labels = ["design", "point", "device", "with", "workload", *(name for name in varied if name != "seed")]
    design = {name: rows[0].get(name) for name in labels}
    design["status"] = next((row["status"] for row in rows if row["status"] != "ok"), "ok")
    design["seeds"] = len(rows)
    for figure in goals.figures:
        values = [row[figure] for row in rows if isinstance(row.get(figure), int | float)]
        mean, margin = mean_and_margin(values) if len(values) == len(rows) else (None, None)
        design |= {figure: mean, f"{figure}.margin": margin}
    return design


def judged_designs(rows: Iterable[Mapping[str, Any]], varied: Sequence[str], goals: Goals) -> list[Row]:
    """Each workload has a front of its own."""
    groups: dict[int, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row["design"], []).append(row)
    designs = [design_of(group, varied, goals) for group in groups.values()]
    rivals: dict[str, list[Row]] = {}
    for design in designs:
        design |= {"feasible": goals.allow(design), "pareto": False}
        if design["feasible"] and goals.objectives:
            rivals.setdefault(design["workload"], []).append(design)
    for feasible in rivals.values():
        front = undominated([goals.costs(design) for design in feasible])
        for design in feasible:
            design["pareto"] = goals.costs(design) in front
    return designs

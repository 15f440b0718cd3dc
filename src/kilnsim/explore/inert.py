"""Runs that cannot tell designs apart: garbage collection never ran, or the workload set the pace."""

import math
import re
from collections.abc import Mapping
from typing import Any

from kilnsim.results.percentiles import sources_in

GC_FIGURES = ("host.writes", "cleaning.victims", "cleaning.units_moved", "zones.")
"""How the names of those begin that `lacks_gc` reads."""
GC_KEYS = ("ftl.cleaning", "ftl.spare", "ftl.placement")
"""Likewise of the keys that act through GC."""
GC_ADVICE = "Start from the precondition steady, or write more."

_OF_PACE = re.compile(r"(flows\..*\.)?(host\.(read_|write_|served_)?(iops|mb_per_s)|total_time_s)", re.DOTALL)
_PACE_TOLERANCE = 0.01


def lacks_gc(run: Mapping[str, Any]) -> bool:
    """Of a run's figures by dotted name: it wrote, and GC did nothing. A zoned device leaves GC to its host."""
    if any(name.startswith("zones.") and value is not None for name, value in run.items()):
        return False
    return (
        bool(run.get("host.writes")) and run.get("cleaning.victims") == run.get("cleaning.units_moved") == 0
    )


def is_of_pace(field: str) -> bool:
    """Whether it is one of the whole run's rates, or its total time."""
    return bool((match := _OF_PACE.fullmatch(field)) and not match[1])


def is_paced(result: Mapping[str, Any], field: str) -> bool:
    """Whether it is a rate or a total time that open loops dictate, since the device kept up with them."""
    if not (match := _OF_PACE.fullmatch(field)):
        return False
    owner = next((each.figures for each in sources_in(result) if each.prefix == (match[1] or "")), None)
    if owner is None or not all(
        each["host"].get("offered_iops") for each in (owner, *owner.get("flows", ()))
    ):
        return False
    return keeps_pace(owner["host"]["iops"], owner["host"]["offered_iops"])


def keeps_pace(iops: float | None, offered_iops: float | None) -> bool:
    return bool(iops and offered_iops and math.isclose(iops, offered_iops, rel_tol=_PACE_TOLERANCE))

"""An open loop that the device did not keep up with. Runs are given here as their figures by dotted name."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

OVERLOADED = "host.overloaded"
OVERLOAD_FIGURES = (
    OVERLOADED,
    *(f"host.{side}_{unit}" for unit in ("iops", "mb_per_s") for side in ("offered", "served")),
)
CONSEQUENCE = "The queue grew without end, so latencies grow with the length of the run"

_INCLUDES_QUEUE = re.compile(r"((flows|apps)\..*\.)?(latency|breakdown)\.\w+\.(p\d+\.)?\w+", re.DOTALL)
_FLOW_OVERLOADED = re.compile(r"flows\.(.*)\.host\.overloaded", re.DOTALL)


def includes_queue(figure: str) -> bool:
    """Whether it is a time from a request's arrival, which under overload is not the device's."""
    return bool(_INCLUDES_QUEUE.fullmatch(figure))


def overload_text(runs: Sequence[Mapping[str, Any]]) -> str | None:
    """Of one run, or of one for each seed. The rates are the means of those that were overloaded.

    A short flow's overload hardly shows in the whole run's rates, so an overloaded flow's follow, if the runs have them.
    """
    overloaded = [run for run in runs if run.get(OVERLOADED)]
    if not overloaded:
        return None
    seeds = f" in {len(overloaded)} of {len(runs)} seeds" * (len(overloaded) < len(runs))
    text = f"overloaded{seeds}: {_rates(overloaded)}"
    flows = [
        match[1]
        for key, value in overloaded[0].items()
        if value and (match := _FLOW_OVERLOADED.fullmatch(key))
    ]
    if flows:
        prefix = f"flows.{flows[0]}."
        text += (
            f"; flow {flows[0]} {_rates([run for run in overloaded if run.get(prefix + OVERLOADED)], prefix)}"
        )
    return text + f"; and {len(flows) - 1} more" * (len(flows) > 1)


def _rates(runs: Sequence[Mapping[str, Any]], prefix: str = "") -> str:
    from statistics import fmean

    def rate(side: str) -> str:
        iops, speeds = ([run[f"{prefix}host.{side}_{unit}"] for run in runs] for unit in ("iops", "mb_per_s"))
        if None in (*iops, *speeds):
            return f"{side} all at once"
        return f"{side} {fmean(iops):,.1f} IOPS ({fmean(speeds):,.2f} MB/s)"

    return f"{rate('offered')}, {rate('served')}"

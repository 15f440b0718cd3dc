"""The state that a device is brought to before a run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kilnsim import _core
from kilnsim.errors import InputError, about
from kilnsim.support.progress import ShowProgress, no_progress

PRECONDITIONS = ("empty", "full", "steady", "used")
_USED_FILL, _HOT_SHARE, _COLD_EXTENT = _core.USED_PHONE
_OF_USED = ("hot_share", "cold_extent")
KEYS = ("precondition", "fill", *_OF_USED)


class Precondition(NamedTuple):
    state: str
    fill: list[float]
    hot_share: float = _HOT_SHARE
    cold_extent: int = _COLD_EXTENT

    @classmethod
    def of(cls, document: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> "Precondition":
        """A state among the overrides also sets aside the document's keys that it has no use for."""
        overrides = overrides or {}
        table = {**document, **overrides}
        state = table.get("precondition", "full")
        if state not in PRECONDITIONS:
            raise InputError(f"precondition is {state!r}: choose one of {', '.join(PRECONDITIONS)}")
        unused = {"empty": KEYS[1:], "used": ()}.get(state, _OF_USED)
        for key in unused:
            if key in (overrides if "precondition" in overrides else table):
                raise InputError(
                    f'{key} does nothing while precondition = "{state}": change that, or remove {key}'
                )
        fill = table.get("fill", _USED_FILL if state == "used" else 1.0)
        fill = fill if isinstance(fill, list) else [fill]
        if not all(_is_share(share) for share in fill):
            raise InputError("fill must be a share from 0 to 1, or one for each partition")
        if state != "used":
            return cls(state, fill)
        hot_share = table.get("hot_share", _HOT_SHARE)
        if not _is_share(hot_share) or hot_share == 0:
            raise InputError(f"hot_share is {hot_share!r}: give a share above 0, up to 1")
        extent = table.get("cold_extent", f"{_COLD_EXTENT}B")
        with about(f"cold_extent = {extent!r}"):
            return cls(state, fill, hot_share, _core.bytes_of(str(extent)))

    def describe(self) -> dict[str, Any]:
        of_used = {"hot_share": float(self.hot_share), "cold_extent_bytes": self.cold_extent}
        return {
            "precondition": self.state,
            "fill": list(map(float, self.fill)),
            **(of_used if self.state == "used" else {}),
        }

    def apply(
        self, device: _core.Device, progress: ShowProgress = no_progress, flows: Sequence[_core.FlowPlan] = ()
    ) -> None:
        """`flows` are about to run, and sim.steady_writes may have the device aged under their writes."""
        if self.state != "empty":
            device.precondition(
                self.state,
                self.fill,
                self.hot_share,
                self.cold_extent,
                flows,
                lambda share: progress("ageing", share),
            )


def is_aged_under_own_writes(
    state: str, device: Mapping[str, str], flows: Iterable[Mapping[str, Any]]
) -> bool:
    """Whether `Precondition.apply` may go by the flows, so that its outcome suits no others."""
    follows_flows = (
        device.get("ftl.allocation") == "superblock" and device.get("sim.steady_writes") == "workload"
    )
    return (
        state == "steady"
        and follows_flows
        and any(
            flow.get("pattern") in ("zipf", "hot-cold", "regions") or flow.keys() & {"span", "offset"}
            for flow in flows
        )
    )


def _is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1

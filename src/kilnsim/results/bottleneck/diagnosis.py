"""The verdict on a run. A resource counts as the bottleneck only if it is saturated and requests spend time there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kilnsim import _core
from kilnsim.results.bottleneck.causes import SLOT_KEYS, keys_for, words_for
from kilnsim.results.bottleneck.shares import (
    SATURATED,
    SLOTS,
    Shares,
    die_shares,
    latency_shares,
    normalised,
)
from kilnsim.results.figures import flattened
from kilnsim.results.geometry import Geometry
from kilnsim.results.nulls import WHY_NULL
from kilnsim.results.request_columns import OPERATIONS

MIXED = "mixed"

_ALWAYS = 0.9
_MOST, _MUCH, _SOME = 0.5, 0.25, 0.1
_LEAST_OF_LEADER, _CLEAR_LEAD = 0.4, 1.5
_OUTSIDE_THE_FLASH = {
    "link": "the link is",
    "bandwidth_cap": "the cap is",
    "firmware": "its busiest core is",
    "host_driver": "the driver is",
}
_NOT_OF_THE_FLASH = (*_OUTSIDE_THE_FLASH, "wake_up", "memory", "coalescing")
_RESOURCES = {
    "dies": "the dies",
    "channel": "a channel",
    "decoder": "an ECC decoder",
    "firmware": "a firmware core",
    **{name: words_for(name) for name in ("link", "bandwidth_cap", "host_driver")},
}
_SERVED_IN_PARALLEL = (
    *("flash_reads", "flash_programs", "read_modify_write", "mapping_cache", "read_retry", "ecc", "channels"),
    *("link", "firmware", "host_driver", "wake_up", "coalescing"),
)
"""Causes whose resource has a utilisation, or is none. Only of these can one say that a deeper queue would help."""
_PACING = ("iops_limit", "bandwidth_limit")


class _Limit(NamedTuple):
    name: str
    evidence: str
    causes: Sequence[str]
    """Those whose keys bear on it."""
    more_keys: Sequence[str] = ()


def bottleneck_fields(figures: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted name."""
    flat = flattened({name: value for name, value in figures.items() if name != "config"})
    if not figures["timed"]:
        reason = "an untimed run has none"
    elif "utilisation" not in figures:
        reason = "the device's report has no utilisations"
    elif not (flat["latency.all.mean_us"] and flat["utilisation.active_s"]):
        reason = "no request took any time"
    else:
        verdict = _Diagnosis(flat, figures["config"]).verdict()
        return {f"bottleneck.{name}": value for name, value in verdict.items()}
    nulls = dict.fromkeys(f"bottleneck.{name}" for name in ("name", "state", "why", "keys"))
    return {**nulls, f"{WHY_NULL}.bottleneck.name": reason}


class _Diagnosis:
    def __init__(self, flat: Mapping[str, Any], config: Mapping[str, str]) -> None:
        self._flat, self._config = flat, config
        shares = latency_shares(flat, config)
        self._at_entry = shares.pop(SLOTS, 0)
        self._latency = normalised(shares)
        self._active = min(1, flat["utilisation.active_s"] / flat["total_time_s"])
        self._is_pressed = self._active >= _ALWAYS or flat["host.overloaded"]

    def verdict(self) -> dict[str, str]:
        """Beside the resource at which requests wait, any other that is saturated would be the next ceiling."""
        limits = list(self._limits()) if self._is_pressed else []
        return self._saturated(limits) if any(map(self._holds_up, limits)) else self._unsaturated()

    def _holds_up(self, limit: _Limit) -> bool:
        if limit.name in _OUTSIDE_THE_FLASH:
            return self._latency.get(limit.name, 0) >= _MUCH
        return limit.name == "zone_operations" or self._share_of_flash() >= _MUCH

    def _use(self, resource: str) -> float:
        return float(self._flat.get(f"utilisation.{resource}", 0))

    def _keys(self, causes: Sequence[str], first: Sequence[str] = ()) -> str:
        keys = [key for cause in causes for key in keys_for(cause, self._flat, self._config)]
        return ", ".join(dict.fromkeys([*first, *keys]))

    def _limits(self) -> Iterator[_Limit]:
        for name, subject in _OUTSIDE_THE_FLASH.items():
            if self._use(name) >= SATURATED:
                yield _Limit(name, f"{subject} {self._use(name):.0%} busy", [name])
        zones = self._flat.get("host.zone_operations", 0) * (self._flat.get("latency.zone.mean_us") or 0)
        if (in_zones := zones / 1e6 / self._flat["utilisation.active_s"]) >= _MOST:
            yield _Limit(
                "zone_operations", f"they take {min(1, in_zones):.0%} of the time", ["zone_operations"]
            )
        elif limit := self._limit_of_flash():
            yield limit

    def _share_of_flash(self) -> float:
        return sum(share for cause, share in self._latency.items() if cause not in _NOT_OF_THE_FLASH)

    def _limit_of_flash(self) -> _Limit | None:
        """A die that waits for power or for its channel is busy too, so those come before the dies."""
        dies, busiest = self._use("dies"), self._use("busiest_die")
        works = die_shares(self._flat, self._config)
        if (capped := works.get("power_cap", 0)) >= _SOME:
            return _Limit(
                "power_cap", f"the dies wait for power in {capped:.0%} of their busy time", ["power_cap"]
            )
        if max(decoder := self._use("decoder"), channel := self._use("channel"), busiest) < SATURATED:
            return None
        if throttling := self._throttling():
            return throttling
        if max(decoder, channel) >= SATURATED:
            name = "ecc" if decoder > channel else "channels"
            evidence = (
                f"the busiest {'decoder' if decoder > channel else 'one'} is {max(decoder, channel):.0%} busy"
            )
            others = [each for each in _large(works) if each not in ("flash_reads", "flash_programs", name)]
            evidence += f", and the dies' time goes to {_listed(works)}" * bool(others)
            return _Limit(name, evidence, [name, *others])
        if dies < _MOST * busiest:
            evidence = f"one die is {busiest:.0%} busy and the mean die {dies:.0%}, with {_listed(works)}"
            return _Limit("uneven_dies", evidence, ["uneven_dies"])
        how_busy = f"{dies:.0%} busy" + f" (the busiest {busiest:.0%})" * (dies < SATURATED)
        evidence, more_keys = f"the dies are {how_busy}, with {_listed(works)}", []
        if works.get("flash_reads", 0) >= _MUCH and (unfilled := self._unfilled_planes()):
            evidence, more_keys = f"{evidence}; {unfilled}", self._depth_keys()
        return _Limit(_leader(works, "dies"), evidence, _large(works), more_keys)

    def _unfilled_planes(self) -> str | None:
        """A die that is always busy still does more once further reads join each multi-plane command."""
        single, joined = self._flat["nand.commands.read"], self._flat["nand.commands.multi_plane_read"]
        geometry = Geometry.of(self._config)
        planes = geometry.planes // geometry.dies
        each = (self._flat["nand.reads"] + self._flat["errors.read_retries"]) / max(1, single + joined)
        can_join = self._config.get("nand.multi_plane") == "any-page" or joined > _SOME * (single + joined)
        if not can_join or each >= (1 - _MUCH) * planes or self._is_paced():
            return None
        return f"a read command uses {each:.1f} of {planes} planes, and a deeper queue may fill more"

    def _throttling(self) -> _Limit | None:
        throttled = self._flat.get("thermal.throttled_s") or 0
        share = throttled / (self._flat["simulated_s"] + self._flat["drain_s"])
        evidence = f"heat slowed the flash for {share:.0%} of the run"
        return _Limit("throttling", evidence, ["throttling"]) if share >= _MUCH else None

    def _saturated(self, limits: Sequence[_Limit]) -> dict[str, str]:
        def words(limit: _Limit) -> str:
            return "the dies" if limit.name == "dies" else words_for(limit.name)

        if len(limits) == 1:
            name, why = limits[0].name, f"{words(limits[0])}. {_sentence(limits[0].evidence)}"
        else:
            each = "; ".join(f"{words(limit)} ({limit.evidence})" for limit in limits)
            name, why = MIXED, f"no single one. These are saturated together: {each}."
        more_keys = [key for limit in limits for key in limit.more_keys]
        keys = self._keys([cause for limit in limits for cause in limit.causes], more_keys)
        return {"name": name, "state": "saturated", "why": why, "keys": keys}

    def _unsaturated(self) -> dict[str, str]:
        name, causes, state = _leader(self._latency, MIXED), _large(self._latency), self._state()
        busiest = max(_RESOURCES, key=self._use)
        load = f"the busiest resource is {_RESOURCES[busiest]}, at {self._use(busiest):.0%}"
        whole = "the mean latency"
        first = self._slot_keys() if self._at_entry >= _MUCH else []
        if state == "shallow_queue":
            why = f"too shallow a queue. With a mean of {self._depth():.1f} requests in the device, {load}."
            first = self._depth_keys()
        elif state == "saturated":
            stalls = self._use("write_stalls")
            why = f"{words_for(name)}. Writes wait for room for {stalls:.0%} of the time, and {load}."
        elif state == "unsaturated":
            if not self._is_pressed:
                load = f"requests are outstanding for {_percent(self._active)} of the time, and {load}"
            why = f"{'no single one' if name == MIXED else words_for(name)}. {_sentence(load)}"
        elif self._active < _MOST:
            why = f"none, since the load is light: requests are outstanding for {_percent(self._active)} of the time."
        else:
            why = f"none, since the device keeps up with the load: {load}."
        if self._at_entry >= _SOME:
            why += f" The wait to enter the device is {self._at_entry:.0%} of the mean latency."
            whole = "the rest"
        if self._latency:
            why += f" {_sentence(f'{whole} goes to {_listed(self._latency)}')}"
        if self._share_of_flash() >= _MOST and (throttling := self._throttling()):
            why += f" {_sentence(throttling.evidence)}"
            causes = [throttling.name, *causes]
        return {"name": name, "state": state, "why": why, "keys": self._keys(causes, first)}

    def _state(self) -> str:
        if (self._active < _MOST or self._is_paced()) and not self._flat["host.overloaded"]:
            return "light_load"
        if not self._is_pressed:  # a host that computes between its requests, and mostly waits
            return "unsaturated"
        if self._use("write_stalls") >= SATURATED and self._share_of_flash() >= _MOST:
            return "unsaturated" if _leader(self._latency, MIXED) == MIXED else "saturated"
        has_room = max(map(self._use, (*_RESOURCES, "busiest_die"))) < 1 - _MUCH
        in_parallel = sum(self._latency.get(cause, 0) for cause in _SERVED_IN_PARALLEL)
        is_held_elsewhere = self._at_entry >= _MUCH and self._use("slot_waits") < _MOST
        is_shallow = has_room and in_parallel >= 1 - _MUCH and not is_held_elsewhere
        return "shallow_queue" if is_shallow and self._depth_keys() else "unsaturated"

    def _is_paced(self) -> bool:
        """Whether each flow sets its own rate."""
        keys = self._flat.get("workload.flow") or [{}] * len(self._flat["flows"])
        return all(
            flow["host"].get("offered_iops") is not None or any(own.get(key) for key in _PACING)
            for flow, own in zip(self._flat["flows"], keys, strict=False)
        )

    def _depth(self) -> float:
        """The mean number of requests in the device, by Little's law."""
        requests = sum(self._flat.get(f"host.{count}", 0) for count in OPERATIONS.values())
        return float(requests * self._flat["service.mean_us"] / 1e6 / self._flat["utilisation.active_s"])

    def _slot_keys(self) -> list[str]:
        def number(key: str) -> float:
            return _core.numbers_of(key, self._config[key])[0]

        slots = {key: number(key) for key in SLOT_KEYS if key in self._config}
        if "nvme.queue_depth" in slots:
            slots["nvme.queue_depth"] *= min(len(self._flat["flows"]), number("nvme.queues"))
        fewest = sorted(slots, key=slots.__getitem__)[:1]
        return [key for key in fewest if self._use("slot_waits") or self._depth() >= _ALWAYS * slots[key]]

    def _depth_keys(self) -> list[str]:
        is_host_shallow = self._use("slot_waits") < _MOST and not self._flat["host.overloaded"]
        return ["flow.queue_depth"] * (is_host_shallow and "workload.flow" in self._flat) + self._slot_keys()


def _leader(shares: Shares, otherwise: str) -> str:
    first, second, *_ = *shares.values(), 0, 0
    return next(iter(shares)) if first >= max(_LEAST_OF_LEADER, _CLEAR_LEAD * second) else otherwise


def _large(shares: Shares) -> list[str]:
    return [cause for place, (cause, share) in enumerate(shares.items()) if place == 0 or share >= _MUCH]


def _listed(shares: Shares) -> str:
    *others, last = (
        f"{words_for(cause)} ({share:.0%})"
        for place, (cause, share) in enumerate(shares.items())
        if place == 0 or (place < 3 and share >= _SOME)
    )
    return f"{', '.join(others)} and {last}" if others else last


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"

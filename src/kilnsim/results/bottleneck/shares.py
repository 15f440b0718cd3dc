"""Shares the dies' time and the mean latency among their causes. A run is given as its fields by dotted name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from kilnsim import _core
from kilnsim.config.prerequisites import has_cache
from kilnsim.results.geometry import Geometry
from kilnsim.results.request_columns import OPERATIONS

Flat = Mapping[str, Any]
Config = Mapping[str, str]
Shares = dict[str, float]

SATURATED = 0.85
"""The utilisation from which more load would gain little."""
SLOTS = "slots"
"""The wait to enter the device. It grows with whatever is slow inside, and is no cause of its own."""

_READING = {"reads": "flash_reads", "read_retries": "read_retry", "l2p_reads": "mapping_cache"}
_WRITING = {"programs": "flash_programs", "read_modify_write": "read_modify_write"}
_FOREGROUND = {**_READING, **_WRITING, "l2p_writes": "mapping_cache"}
_FORCED = {work: work for work in ("gc", "host_gc", "migration", "upkeep")}


def die_shares(flat: Flat, config: Config) -> Shares:
    other = "heating" if config.get("nand.self_healing") == "true" else "other"
    works = {**_FOREGROUND, **_FORCED, "idle_work": "idle_work", "power_cap": "power_cap", "other": other}
    shares = _mix(flat, works, "flash_reads")
    for cause in shares.keys() & {"flash_reads", "flash_programs"}:
        moving = shares[cause] * _share_in_transfers(flat, config)
        shares |= {cause: shares[cause] - moving, "channels": shares.get("channels", 0) + moving}
    return normalised(shares)


def latency_shares(flat: Flat, config: Config) -> Shares:
    times: Shares = defaultdict(float)
    for op, count in OPERATIONS.items():
        if op == "zone" or not (requests := flat[f"host.{count}"]):
            continue
        prefix = f"breakdown.{op}."
        parts = {key[len(prefix) : -len("_us")]: us for key, us in flat.items() if key.startswith(prefix)}
        for cause, us in _by_cause(op, parts, flat, config):
            times[cause] += requests * us
    return normalised(times)


def normalised(amounts: Shares) -> Shares:
    """The largest first, and without those of nothing."""
    total = sum(amounts.values())
    ranked = sorted(amounts.items(), key=lambda each: -each[1])
    return {name: amount / total for name, amount in ranked if amount > 0}


def _mix(flat: Flat, works: Mapping[str, str], otherwise: str) -> Shares:
    shares: Shares = defaultdict(float)
    for work, cause in works.items():
        shares[cause] += flat[f"die_time.{work}"] or 0
    return normalised(shares) or {otherwise: 1}


def _spread(time: float, shares: Shares) -> Iterator[tuple[str, float]]:
    return ((cause, time * share) for cause, share in shares.items())


def _by_cause(op: str, parts: Shares, flat: Flat, config: Config) -> Iterator[tuple[str, float]]:
    array, transfer, ecc, wait = (parts.pop(part) for part in ("array", "transfer", "ecc", "flash_wait"))
    own = _mix(flat, _READING, "flash_reads") if op == "read" else _mix(flat, _WRITING, "flash_programs")
    retried = own.get("read_retry", 0)
    yield from _spread(array, own)
    yield from _spread(transfer, {"channels": 1 - retried, "read_retry": retried})
    yield from _spread(ecc, {"ecc": 1 - retried, "read_retry": retried})

    capped = min(wait, (array + transfer + wait) * (flat["die_time.power_cap"] or 0))
    yield "power_cap", capped
    is_queued_write = op == "write" and array < wait / 10
    if is_queued_write and config.get("zns.host_layer") == "none":
        yield "uneven_dies", wait - capped
    elif is_queued_write and flat["utilisation.write_stalls"] and has_cache(config):
        yield "write_buffer", wait - capped
    else:
        for_channels = _share_of_waits_for_channels(flat, config)
        yield "channels", (wait - capped) * for_channels
        yield from _spread((wait - capped) * (1 - for_channels), _mix(flat, _FOREGROUND, "flash_reads"))

    yield from _spread(parts.pop("cleaning"), _mix(flat, _FORCED, "gc"))
    yield from _queueing(parts.pop("queue"), flat, config)
    is_capped = flat.get("utilisation.bandwidth_cap", 0) >= SATURATED
    yield "bandwidth_cap" if is_capped else "link", parts.pop("link")
    yield "memory", parts.pop("cache")
    yield from parts.items()


def _share_of_waits_for_channels(flat: Flat, config: Config) -> float:
    channel, dies = flat["utilisation.channel"], flat["utilisation.dies"]
    if channel >= SATURATED:
        return 1
    return max(_share_in_transfers(flat, config), channel / (channel + dies) if channel > dies else 0)


def _share_in_transfers(flat: Flat, config: Config) -> float:
    """Of the dies' busy time, since a die is held while its data crosses the channel."""
    geometry = Geometry.of(config)
    dies, channels = flat["nand.die_utilisation"], flat["nand.channel_utilisation"]
    return float(min(1, channels * geometry.channels / (dies * geometry.dies))) if dies else 0


def _queueing(time: float, flat: Flat, config: Config) -> Iterator[tuple[str, float]]:
    def microseconds(key: str) -> float:
        return _core.nanoseconds(config[key]) / 1000

    driver = min(time, microseconds("host.submit_time") + microseconds("host.complete_time"))
    yield "host_driver", driver
    is_held_at_entry = flat["utilisation.slot_waits"] > 0 or (
        flat["host.writes"] and _core.bytes_of(config.get("firmware.write_backlog", "0B"))
    )
    if flat["utilisation.host_driver"] >= SATURATED:
        yield "host_driver", time - driver
    elif not is_held_at_entry and microseconds("host.interrupt_interval"):
        yield "coalescing", time - driver
    else:
        yield SLOTS, time - driver

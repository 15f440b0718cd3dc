"""Keys that the core accepts on any device, and that move no figure without certain others."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from kilnsim import _core
from kilnsim.errors import warn

Resolved = Mapping[str, str]
"""Every key that applies, with defaults."""


class Prerequisite(NamedTuple):
    keys: tuple[str, ...]
    needs: tuple[str, ...]
    """Any one of these can give them an effect."""
    wording: str
    is_met: Callable[[Resolved], bool]


def _number(text: str) -> float:
    """Without its unit."""
    digits = re.match(r"\s*\+?([\d.]+(e[-+]?\d+)?)", text.replace("_", ""), re.IGNORECASE)
    return float(digits[1]) if digits else math.nan


def _above(least: int, *needs: str, keys: tuple[str, ...]) -> Prerequisite:
    def is_met(resolved: Resolved) -> bool:
        return any(not _number(each) <= least for key in needs for each in resolved.get(key, "0").split(","))

    return Prerequisite(keys, needs, f"{' or '.join(needs)} is above {least}", is_met)


def has_cache(settings: Mapping[str, str]) -> bool:
    return _number(settings.get("cache.size", "0")) > 0


def uses_spare(resolved: Resolved) -> bool:
    conventional = ("zns.conventional_zones", "zns.conventional_unit")
    return resolved.get("zns.host_layer") != "none" or any(_number(resolved[key]) > 0 for key in conventional)


def _suspends(resolved: Resolved) -> bool:
    return "true" in (resolved.get("nand.suspend_programs"), resolved.get("nand.suspend_erases"))


def _tells_pages_apart(resolved: Resolved) -> bool:
    costs = ("nand.read_latency", "nand.program_latency", "energy.read", "energy.program")
    return resolved.get("recovery.method", "none") != "none" or any("," in resolved[key] for key in costs)


def _leaves_programs_open(resolved: Resolved) -> bool:
    if resolved["ftl.mapping"] in ("ipl", "pram-log"):
        return resolved["ftl.mapping"] == "ipl"
    return (
        resolved["ftl.mapping_unit"] not in ("100%", resolved["nand.page_size"])
        or _number(resolved["nand.pages_per_program"]) > 1
        or resolved["nand.paired_pages"] == "together"
    )


def _restriction_is_kept(resolved: Resolved) -> bool:
    share = _number(resolved["idle.restriction"])
    blocks = resolved.get("ftl.idle_extra_blocks")
    return blocks is None or share == 0 or share * _number(blocks) + 1e-9 >= 1


def _or_another_model(prerequisite: Prerequisite) -> Prerequisite:
    return Prerequisite(
        prerequisite.keys,
        (*prerequisite.needs, "errors.model"),
        f"{prerequisite.wording}, or errors.model is not formula",
        lambda resolved: resolved["errors.model"] != "formula" or prerequisite.is_met(resolved),
    )


ERROR_RATES = ("errors.fresh", "errors.worn", "errors.per_year", "errors.per_100k_reads")
_CELL_TIMES = ("nand.read_latency", "nand.program_latency")
_OF_ERRORS = (
    "ecc.limit",
    "ecc.correction_time",
    "ecc.retry_gain",
    "ecc.max_retries",
    "ecc.soft_limit",
    "slc_mode.error_factor",
)
_FIRMWARE_TIMES = tuple(
    f"firmware.{leaf}"
    for leaf in ("read_command", "read_page", "write_command", "write_page", "other_command", "merge_time")
)

_HAS_ERRORS = _or_another_model(_above(0, *ERROR_RATES, keys=_OF_ERRORS))

PREREQUISITES = (
    _HAS_ERRORS,
    _HAS_ERRORS._replace(
        keys=("ecc.retry",),
        is_met=lambda resolved: resolved["ecc.retry"] != "tracked" or _HAS_ERRORS.is_met(resolved),
    ),
    _above(0, "errors.worn", keys=("errors.wear_exponent",)),
    _or_another_model(
        _above(0, "errors.per_year", "refresh.period", keys=("nand.initial_data_age", "nand.time_in_use"))
    ),
    _above(0, "firmware.write_page", keys=("firmware.stream_after",)),
    _above(0, "firmware.merge_time", keys=("firmware.buffer_line",)),
    _above(0, *_FIRMWARE_TIMES, keys=("firmware.cores",)),
    _above(0, "host.wake_time", keys=("host.sleep_after",)),
    _above(0, "host.cpu_wake_time", keys=("host.cpu_sleep_after",)),
    _above(1, "nand.planes_per_die", keys=("nand.multi_plane",)),
    _above(1, "nand.dies_per_channel", keys=("nand.arbitration",)),
    Prerequisite(
        ("firmware.cores",),
        ("host.interface", "emmc.queue_depth"),
        "emmc.queue_depth is above 1, or host.interface is not emmc",
        lambda resolved: _number(resolved.get("emmc.queue_depth", "2")) > 1,
    ),
    Prerequisite(
        ("nand.max_suspensions",),
        ("nand.suspend_programs", "nand.suspend_erases"),
        "nand.suspend_programs or nand.suspend_erases is true",
        _suspends,
    ),
    Prerequisite(
        ("nand.dies_per_chip",),
        ("ftl.plane_order", "ftl.partitions", "nand.die_interleaving"),
        "ftl.partitions is set, ftl.plane_order is not CWDP, or nand.die_interleaving is false",
        lambda resolved: (
            bool(resolved.get("ftl.partitions"))
            or resolved.get("ftl.plane_order", "CWDP") != "CWDP"
            or resolved.get("nand.die_interleaving") == "false"
        ),
    ),
    Prerequisite(
        ("ftl.spare",),
        ("ftl.mapping", "zns.host_layer", "zns.conventional_zones", "zns.conventional_unit"),
        "the device has no zones, or has a host layer or conventional space beside them",
        uses_spare,
    ),
    Prerequisite(
        ("ftl.open_blocks",),
        ("ftl.partitions",),
        "ftl.partitions is set",
        lambda resolved: bool(resolved.get("ftl.partitions")),
    ),
    Prerequisite(
        ("nand.page_types", "nand.leading_page_types"),
        ("nand.read_latency", "nand.program_latency"),
        "nand.read_latency or nand.program_latency has a value for each page type, or the power is cut",
        _tells_pages_apart,
    ),
    Prerequisite(
        ("ftl.padding_timeout",),
        ("ftl.mapping_unit", "nand.pages_per_program", "ftl.mapping"),
        "a program can be partly filled: see ftl.mapping_unit, nand.pages_per_program and ftl.mapping",
        _leaves_programs_open,
    ),
    Prerequisite(
        ("nand.queued_programs",),
        ("ftl.mapping",),
        "ftl.mapping is not pram-log, whose writes go to PRAM",
        lambda resolved: resolved["ftl.mapping"] != "pram-log",
    ),
    Prerequisite(
        ("idle.restriction",),
        ("ftl.idle_extra_blocks", "ftl.mapping"),
        "that share of ftl.idle_extra_blocks is a whole block or more",
        _restriction_is_kept,
    ),
    Prerequisite(
        ("idle.order",),
        ("nand.planes_per_die", "ftl.mapping"),
        "nand.planes_per_die is above 1, or ftl.mapping has merges to choose from",
        lambda resolved: "ftl.cleaning" not in resolved or _number(resolved["nand.planes_per_die"]) > 1,
    ),
)


def keys_without_effect(
    before: Resolved, changes: Mapping[str, str], named: Collection[str], final: Resolved
) -> Iterator[str]:
    """A message for each of one layer's `changes` that does not do what its name promises.

    `named` are the keys of that layer and of later ones. Who names a prerequisite has turned it off on purpose, as
    one point of a sweep does.
    """
    changed = {key for key, value in changes.items() if key in final and before.get(key) != value}
    for each in PREREQUISITES:
        for key in sorted(changed.intersection(each.keys)):
            if not any(need in named for need in each.needs) and not each.is_met(final):
                yield f"{key} does nothing unless {each.wording}: change that, or remove {key}"
    if "nand.channel_width" in changed and "nand.channel_bandwidth" not in named:
        yield "nand.channel_width only rounds transfers to whole cycles: give nand.channel_bandwidth with it"
    is_only_named = "nand.cell" in changed and not any(key in named for key in _CELL_TIMES)
    if (
        is_only_named
        and describes_own_part(before["nand.cell"], named, final)
        and not _uses_bits_of_cell(final)
    ):
        warn(
            "nand.cell does nothing in this run. An SLC part that is given other nand keys too keeps its times: "
            "give nand.cell alone, or its nand.read_latency and nand.program_latency"
        )


def surprises(resolved: Resolved) -> Iterator[str]:
    """A message for each pair of keys that is possible, and seldom meant."""
    if resolved["nand.cell"] == "slc" and "slc_mode.wear" in resolved:
        yield 'nand.cell is "slc", so SLC mode is no quicker and no smaller: use mlc, tlc or qlc'
    if (
        0
        < _core.nanoseconds(resolved.get("refresh.period", "0s"))
        < _core.nanoseconds(resolved["nand.initial_data_age"])
    ):
        yield (
            "nand.initial_data_age is beyond refresh.period, as after so long without power, so all data is due "
            "for refresh. For a device that has been in use, give nand.time_in_use"
        )


def describes_own_part(old: str, named: Collection[str], final: Resolved) -> bool:
    """Whether a change from the cell `old`, beside the keys `named`, leaves the part's other keys alone.

    Giving an SLC part more bits is how SLC mode and paired pages are tried on it.
    """
    if all(key in named for key in _CELL_TIMES):
        return True
    shapes_part = any(key.startswith("nand.") and key != "nand.cell" for key in named)
    return old == "slc" and (shapes_part or _uses_bits_of_cell(final))


def _uses_bits_of_cell(resolved: Resolved) -> bool:
    return (
        _tells_pages_apart(resolved)
        or "slc_mode.wear" in resolved
        or resolved["nand.paired_pages"] == "together"
    )

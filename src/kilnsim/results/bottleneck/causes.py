"""What can limit a run: its words, and the keys that bear on it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from kilnsim.config.prerequisites import has_cache, uses_spare
from kilnsim.results.bottleneck.shares import SATURATED


class Cause(NamedTuple):
    words: str
    keys: str = ""
    """With spaces between them. A device has only some of them."""


_SUSPENSION = "nand.suspend_programs nand.suspend_erases"
CAUSES = {
    "flash_reads": Cause("page reads", "nand.read_latency nand.dies_per_channel nand.channels"),
    "flash_programs": Cause(
        "page programs",
        "nand.program_latency slc_mode.program_latency nand.dies_per_channel nand.channels cache.size "
        "nand.suspend_programs",
    ),
    "read_modify_write": Cause(
        "reads for writes of part of a mapping unit", "ftl.mapping_unit nand.read_latency"
    ),
    "gc": Cause(
        "garbage collection",
        "ftl.spare ftl.cleaning bast.log_blocks nftl.max_replacements ipl.log_share pram_log.size "
        f"nand.program_latency nand.read_latency nand.erase_latency {_SUSPENSION}",
    ),
    "host_gc": Cause(
        "the host layer's garbage collection",
        "ftl.spare zns.host_cleaning zns.host_copy_size nand.program_latency",
    ),
    "migration": Cause(
        "migration out of SLC mode",
        "writebooster.size writebooster.busy_flush slc_cache.size flexfs.variant nand.program_latency",
    ),
    "upkeep": Cause(
        "refresh, read reclaim and wear levelling",
        "refresh.period read_reclaim.reads ftl.wear_gap swl.threshold",
    ),
    "idle_work": Cause("work begun in idle time", f"idle.policy idle.timeout idle.wait {_SUSPENSION}"),
    "heating": Cause("heating of worn blocks", "healing.time healing.policy"),
    "other": Cause("a plug-in's own work"),
    "mapping_cache": Cause(
        "mapping-cache misses and write-backs",
        "dftl.cache_size dftl.log_size dftl.line_entries hpb.host_memory hmb.size recovery.interval",
    ),
    "read_retry": Cause(
        "read retries",
        "ecc.retry ecc.limit nand.initial_wear nand.initial_data_age nand.time_in_use errors.fresh",
    ),
    "ecc": Cause("ECC decoding", "ecc.decode_time ecc.correction_time ecc.soft_decode_time"),
    "channels": Cause("the flash channels", "nand.channel_bandwidth nand.channels"),
    "uneven_dies": Cause(
        "too few dies at work",
        "zns.dies flow.open_zones ftl.allocation ftl.partitions nand.read_latency nand.program_latency",
    ),
    "write_buffer": Cause(
        "waits for room in the write buffer", "cache.size cache.write_limit nand.program_latency"
    ),
    "memory": Cause(
        "the controller's memory",
        "cache.bandwidth cache.latency dram.clock nvm.read_latency nvm.write_latency nvm.clock ram.bandwidth "
        "ram.latency hmb.latency",
    ),
    "throttling": Cause(
        "thermal throttling",
        "thermal.throttle_above thermal.throttle_speed thermal.ambient thermal.resistance",
    ),
    "power_cap": Cause("the power cap", "power.caps power.state"),
    "link": Cause(
        "the host link",
        "nvme.lanes nvme.lane_bandwidth ufs.gear ufs.lanes emmc.clock emmc.bus_width sata.bandwidth "
        "host.link_latency",
    ),
    "bandwidth_cap": Cause("the cap on the host's bandwidth", "host.sustained_bandwidth"),
    "firmware": Cause(
        "the firmware",
        "firmware.cores firmware.read_command firmware.read_page firmware.long_read_delay "
        "firmware.write_command firmware.write_page firmware.merge_time firmware.other_command",
    ),
    "host_driver": Cause("the host's driver", "host.submit_time host.complete_time"),
    "coalescing": Cause("interrupt coalescing", "host.interrupt_interval host.coalescing_depth"),
    "wake_up": Cause(
        "wake-up from sleep",
        "power.wake_time power.sleep_after host.wake_time host.sleep_after host.cpu_wake_time host.cpu_sleep_after",
    ),
    "zone_operations": Cause("zone resets and finishes", "zns.reset_time zns.reset_rate zns.finish"),
}
SLOT_KEYS = (
    "nvme.queue_depth",
    "nvme.max_commands",
    "ufs.queue_depth",
    "sata.queue_depth",
    "emmc.queue_depth",
)

_NEEDS_ONE_OF = {
    key: counts.split()
    for keys, counts in {
        "firmware.read_command firmware.read_page firmware.long_read_delay": "host.reads",
        "firmware.write_command firmware.write_page firmware.merge_time": "host.writes",
        "firmware.other_command": "host.discards host.flushes host.zone_operations",
        "dftl.log_size ftl.allocation flow.open_zones": "host.writes",
        "nand.read_latency": "nand.reads",
        "nand.program_latency": "nand.programs",
        "nand.erase_latency": "nand.erases",
        "slc_mode.program_latency": "nand.slc_programs",
        "ecc.soft_decode_time": "errors.soft_decodes",
        "refresh.period": "refresh.units_moved",
        "read_reclaim.reads": "read_reclaim.units_moved",
        "power.wake_time power.sleep_after": "power.wake_ups",
    }.items()
    for key in keys.split()
}
_COSTS_NOTHING = re.compile(r"|unlimited|0(\.0*)?\s*[^\d.]*")
_MEANINGFUL_AT_ZERO = ("power.state", "zns.dies", "writebooster.busy_flush")


def words_for(cause: str) -> str:
    """A plug-in's cause of waiting is known only by its name."""
    return CAUSES[cause].words if cause in CAUSES else cause.replace("_", " ")


def _waits_much(flat: Mapping[str, Any], op: str, *parts: str) -> bool:
    """Against the time that the flash itself takes. More dies, or suspension, shorten only such waits."""
    wait, work = (
        sum(flat[f"breakdown.{op}.{part}_us"] or 0 for part in each)
        for each in (parts, ("array", "transfer"))
    )
    return bool(wait > work / 3)


def keys_for(cause: str, flat: Mapping[str, Any], config: Mapping[str, str]) -> list[str]:
    """Those that this device has, and that were at work in this run."""

    def bears(key: str) -> bool:
        if key in _NEEDS_ONE_OF and not any(flat.get(count) for count in _NEEDS_ONE_OF[key]):
            return False
        if key in _SUSPENSION.split() and not _waits_much(
            flat, "read", "flash_wait", "cleaning", "idle_work"
        ):
            return False
        if key in ("nand.dies_per_channel", "nand.channels") and not _waits_much(flat, "all", "flash_wait"):
            return False
        if key == "firmware.cores" and flat["utilisation.firmware"] < SATURATED:
            return False
        if key == "flow.open_zones":
            return config.get("zns.host_layer") == "none" and "workload.flow" in flat
        if (key, cause) == ("cache.size", "flash_programs"):
            return key in config and not has_cache(config) and not flat["host.flushes"]
        if key == "ftl.spare" and not uses_spare(config):
            return False
        return key in config and (key in _MEANINGFUL_AT_ZERO or not _COSTS_NOTHING.fullmatch(config[key]))

    return list(filter(bears, CAUSES.get(cause, Cause("")).keys.split()))

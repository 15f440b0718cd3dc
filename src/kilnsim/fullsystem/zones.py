"""Fits a guest's workload to a zoned device."""

import math
from dataclasses import replace

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError
from kilnsim.guest.workload import GuestWorkload
from kilnsim.guest.zoned_disk import LOGS, SEGMENT, SPARE_ZONES, ZonedDisk, metadata_zones
from kilnsim.support.sizes import size_setting, size_text

_UNIT, _CONVENTIONAL_ZONES, _CAPACITY = "zns.conventional_unit", "zns.conventional_zones", "zns.zone_capacity"
_MAX_ACTIVE = "zns.max_active"
_SYSTEM_PARTITION = 32 << 20
_SMALL_ZONE, _LARGEST_ZONE = 128 << 20, 2 << 30


def has_zones(config: DeviceConfig) -> bool:
    return _UNIT in config.resolved()


def settings_for_file_system(work: GuestWorkload, config: DeviceConfig) -> dict[str, str]:
    """What zoned F2FS needs, and the user has not set.

    The conventional unit is the same for every workload, so that one saved device serves them all.
    """
    if work.file_system != "f2fs" or not has_zones(config):
        return {}
    added, whole = {}, _all_zones(config)
    if whole.zone_capacity < SEGMENT and _CAPACITY not in config.settings:
        added[_CAPACITY] = size_setting(SEGMENT)
        whole = _all_zones(replace(config, settings=config.settings | added))
    # F2FS waits for a zone to be full before it begins the next, but only if the zone has no gap after it.
    # Otherwise one write-back opens as many zones as it fills.
    if whole.zone_capacity < min(whole.zone_size, _SMALL_ZONE) and _MAX_ACTIVE not in config.settings:
        added[_MAX_ACTIVE] = "0"
    if whole.zone_size >= SEGMENT and _UNIT not in config.settings:
        for_metadata = metadata_zones(whole.zones, whole.zone_size) * whole.zone_size
        if not _count(config, _CONVENTIONAL_ZONES):
            added[_UNIT] = size_setting(for_metadata + _SYSTEM_PARTITION)
        elif work.is_android:
            added[_UNIT] = size_setting(_SYSTEM_PARTITION)
    return added


def zoned_disk_for(work: GuestWorkload, config: DeviceConfig) -> ZonedDisk | None:
    """None if the device has no zones."""
    if not has_zones(config):
        return None
    if work.file_system == "ext4":
        raise InputError('ext4 writes in place, which zones do not allow: set file_system = "f2fs"')
    whole, declared = _all_zones(config), _count(config, _CONVENTIONAL_ZONES)
    # A driver sees conventional space without gaps, as the whole zones that it would fill.
    conventional, sequential = declared * whole.zone_capacity // whole.zone_size, whole.zones - declared
    wanted = math.ceil(work.size / whole.zone_capacity)
    if work.file_system == "none":
        return replace(whole, zones=min(wanted or whole.zones, conventional + sequential))
    _check_for_f2fs(config, whole, sequential)
    if wanted > sequential:
        raise InputError(
            f"`size` is {work.size:,} bytes and the zones hold {sequential * whole.zone_capacity:,}; lower it"
        )
    disk = replace(whole, zones=conventional + min(wanted + SPARE_ZONES, sequential))
    needed = metadata_zones(disk.zones - conventional, disk.zone_size)
    if declared:
        if conventional < needed:
            least = math.ceil(needed * disk.zone_size / disk.zone_capacity)
            raise InputError(f"F2FS's metadata needs {_CONVENTIONAL_ZONES} of at least {least}: raise it")
        return disk
    disk = replace(disk, metadata_bytes=needed * disk.zone_size)
    if sum(config.build().logical_unit_sizes[1:]) < disk.metadata_bytes:
        raise InputError(
            f"F2FS's metadata needs {_UNIT} of at least {size_setting(disk.metadata_bytes)}: set it"
        )
    return disk


def _check_for_f2fs(config: DeviceConfig, whole: ZonedDisk, sequential: int) -> None:
    if whole.zone_capacity < SEGMENT:
        raise InputError(f"F2FS needs zones of at least {size_text(SEGMENT)}: raise {_CAPACITY}")
    if whole.zone_size > _LARGEST_ZONE:
        raise InputError(
            f"mkfs.f2fs takes zones of up to {size_text(_LARGEST_ZONE)}, and these hold {size_text(whole.zone_capacity)}: "
            f'lower {_CAPACITY}, or spread them over fewer zns.dies, with ftl.allocation = "dynamic"'
        )
    if sequential <= SPARE_ZONES:
        raise InputError(
            f"F2FS needs more than {SPARE_ZONES} sequential zones, and the device has {sequential}: "
            f"add blocks, or lower {_CAPACITY}"
        )
    for key in ("zns.max_open", _MAX_ACTIVE):
        if 0 < _count(config, key) < LOGS:
            raise InputError(f"F2FS keeps {LOGS} zones open: raise {key}")


def _count(config: DeviceConfig, key: str) -> int:
    return int(float(config.resolved()[key]))


def _all_zones(config: DeviceConfig) -> ZonedDisk:
    figures = config.build().report()
    return ZonedDisk(*(int(figures[f"zones.{name}"]) for name in ("count", "size_bytes", "capacity_bytes")))

"""Traces from a zoned device: the size of its zones, and where each goes on the simulated device."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kilnsim import _core
from kilnsim._core import Requests
from kilnsim.errors import InputError, warn
from kilnsim.support.sizes import size_setting, size_text
from kilnsim.traces.options import ReplayOptions

_BLOCK = 4096
_ENOUGH_STARTS = 4
"""So many zones, drawn at random, all have even numbers once in 16 times."""
_MOST_STRAYS = 0.01
_OWN_FORMATS = ("csv", "parquet", "frame")
_GIVE_SIZE = "give the recording device's zone size, as in --set flow.zone_size=2GiB"

Reading = Callable[[], Iterable[Requests]]


class UnknownZonesError(InputError):
    """The trace does not show how large its zones were."""


class ZoneRoom(NamedTuple):
    """What a flow has of a zoned device."""

    first: int
    end: int
    """Its sequential zones."""
    capacity: int
    conventional_offset: int
    conventional_size: int


def signs_in(parts: Iterable[Requests]) -> _core.ZoneSigns:
    signs = _core.ZoneSigns()
    for part in parts:
        signs.take(part)
    return signs


def survey_zones(
    name: str, format: str, read: Reading, signs: _core.ZoneSigns, options: ReplayOptions
) -> _core.ZoneSurvey:
    stated = options.zone_size or _stated_size(name, signs)
    # Linux takes only zones whose size is a power of two.
    size = stated or (signs.divisor if format in _OWN_FORMATS else signs.divisor & -signs.divisor)
    if not size:
        raise UnknownZonesError(
            f"{name} names no zone but the first, so its zones have no size: {_GIVE_SIZE}"
        )
    if signs.divisor % size:
        raise InputError(
            f"{name} has operations on zones that do not start at multiples of {size_text(size)}: {_GIVE_SIZE}"
        )
    survey = _core.ZoneSurvey(size, options.device != "shared")
    for part in read():
        survey.take(part)
    sequential = [zone for zone in survey.zones().values() if not zone.is_conventional]
    strays, writes = sum(zone.strays for zone in sequential), sum(zone.writes for zone in sequential)
    if not stated and strays > _MOST_STRAYS * writes:
        line = min(zone.first_stray_line for zone in sequential if zone.strays)
        raise UnknownZonesError(
            f"{name}: its zone operations suggest zones of {size_text(size)}, but then {strays:,} write(s) are "
            f"not at their write pointers, the first in record {line:,}: {_GIVE_SIZE}"
        )
    if not stated and len(signs.starts) < _ENOUGH_STARTS:
        warn(
            f"{name}: took its zones to be {size_text(size)} long, from {len(signs.starts)} alone; or {_GIVE_SIZE}"
        )
    return survey


def _stated_size(name: str, signs: _core.ZoneSigns) -> int:
    if len(signs.sizes) > 1:
        sizes = " and ".join(map(size_text, sorted(signs.sizes)[:2]))
        raise InputError(
            f"{name} has zone operations of {sizes}, and each is to be one zone long: {_GIVE_SIZE}"
        )
    return min(signs.sizes, default=0)


class ZonePlacement:
    """Gives each sequential zone of a trace a group of the device's, and packs the others into its conventional space."""

    def __init__(self, name: str, survey: _core.ZoneSurvey, room: ZoneRoom) -> None:
        self._name, self._survey, self._room = name, survey, room
        zones = survey.zones()
        self._sequential = {key: zone for key, zone in zones.items() if not zone.is_conventional}
        self._fill = max((zone.fill for zone in self._sequential.values()), default=0)
        reach = max((zone.reach for zone in self._sequential.values()), default=0)
        self._group = max(1, -(-reach // room.capacity))
        self._bases = self._as_recorded(zones) or self._groups() | self._conventional(zones)
        self._end = max(room.end * room.capacity, room.conventional_offset + room.conventional_size)

    def _as_recorded(self, zones: dict[tuple[str, int], _core.TracedZone]) -> dict[tuple[str, int], int]:
        """For a trace from a device just like this one."""
        room = self._room
        if self._survey.zone_size != room.capacity or len({device for device, _ in zones}) > 1:
            return {}
        conventional = range(room.conventional_offset, room.conventional_offset + room.conventional_size)
        sequential = range(room.first * room.capacity, room.end * room.capacity)
        if not all(
            start in conventional and start + zone.reach <= conventional.stop
            if start not in sequential
            else not zone.is_conventional and zone.reach <= room.capacity
            for (_, start), zone in zones.items()
        ):
            return {}
        self._group = 1
        self._sequential = {key: zone for key, zone in self._sequential.items() if key[1] in sequential}
        return {key: key[1] for key in zones}

    def _groups(self) -> dict[tuple[str, int], int]:
        """They keep their numbers if that fits, and otherwise only their order."""
        room, size = self._room, self._survey.zone_size
        groups = (room.end - room.first) // self._group
        if len(self._sequential) > groups:
            raise InputError(
                f"{self._name} uses {len(self._sequential):,} zones of {size_text(size)}, each of which takes "
                f"{self._group:,} of this device's {room.end - room.first:,} zones of {size_text(room.capacity)}. "
                'Use a larger device, smaller zones (zns.dies), a shorter window, or zns.host_layer = "log"'
            )
        numbers = [start // size for _, start in self._sequential]
        if len(set(numbers)) < len(numbers) or max(numbers, default=0) >= groups:
            numbers = list(range(len(numbers)))
        return {
            key: (room.first + number * self._group) * room.capacity
            for key, number in zip(self._sequential, numbers, strict=True)
        }

    def _conventional(self, zones: dict[tuple[str, int], _core.TracedZone]) -> dict[tuple[str, int], int]:
        bases, used = {}, 0
        for key, zone in zones.items():
            if zone.is_conventional:
                bases[key] = self._room.conventional_offset + used
                used += -(-zone.reach // _BLOCK) * _BLOCK
        if used > self._room.conventional_size:
            raise InputError(
                f"{self._name} writes {len(bases):,} zone(s) out of order, the first at byte {min(bases)[1]:,}. They "
                f'need conventional space: set zns.conventional_unit = "{size_setting(used)}"'
            )
        return bases

    def apply(self, requests: Requests) -> Requests:
        return self._survey.moved(requests, self._bases, self._end)

    def plan(self, *, lays_out: bool) -> _core.TracedZones:
        """`lays_out` is for the replay that comes first."""
        room = self._room
        firsts = {key: self._bases[key] // room.capacity for key in self._sequential}
        pointers = {
            firsts[key]: zone.first_pointer
            for key, zone in self._sequential.items()
            if lays_out and zone.is_written_first
        }
        first = min(firsts.values(), default=room.first)
        end = max(firsts.values(), default=first - self._group) + self._group
        return _core.TracedZones(first, end, self._group, self._survey.most_active(), self._fill, pointers)

    def notes(self) -> dict[str, object]:
        return {
            "zone_size_bytes": self._survey.zone_size,
            "zone_fill_bytes": self._fill,
            "zones": len(self._sequential),
            "device_zones_for_each": self._group,
        }

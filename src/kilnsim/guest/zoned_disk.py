"""The part of a zoned device that the guest uses, and what F2FS needs there."""

import math
from dataclasses import dataclass

from kilnsim.support.sizes import size_text

SEGMENT = 2 << 20
"""F2FS's. A zone is a whole number of them."""
LOGS = 6
"""Each keeps a zone open."""
SPARE_ZONES = LOGS + 21
"""Beside the logs', those that mkfs.f2fs keeps for garbage collection on a volume of up to about 100 zones."""

_BLOCKS_IN_SEGMENT = 512
_SIT_ENTRIES, _NAT_ENTRIES, _MOST_NAT_SEGMENTS = 55, 455, 60


@dataclass(frozen=True)
class ZonedDisk:
    zones: int
    """From the first on, with any conventional ones."""
    zone_size: int
    zone_capacity: int
    metadata_bytes: int = 0
    """At the start of the conventional unit."""

    def __str__(self) -> str:
        place = "the conventional unit" if self.metadata_bytes else "the conventional ones"
        return (
            f"F2FS has {self.zones:,} zones of {size_text(self.zone_capacity)}, and its metadata in {place}"
        )


def metadata_zones(zones: int, zone_size: int) -> int:
    """The conventional room that mkfs.f2fs wants before so many zones: one for the superblock, and the tables'."""
    in_zone, for_tables = zone_size // SEGMENT, 1
    while True:
        segments = (zones + for_tables) * in_zone
        checkpoints = 2
        segment_table = 2 * math.ceil(segments / _SIT_ENTRIES / _BLOCKS_IN_SEGMENT)
        node_table = 2 * min(math.ceil(segments / _NAT_ENTRIES), _MOST_NAT_SEGMENTS)
        summaries = math.ceil(segments / _BLOCKS_IN_SEGMENT)
        needed = math.ceil((checkpoints + segment_table + node_table + summaries) / in_zone)
        if needed <= for_tables:
            return 1 + for_tables
        for_tables = needed

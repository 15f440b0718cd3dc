"""cache.policy and dftl.policy: what leaves the data cache, or the mapping cache, first."""

from abc import ABC, abstractmethod
from typing import NamedTuple, SupportsIndex

from kilnsim.policies.interfaces.writes import Tags


class Cache(NamedTuple):
    entries: int
    """The most that it holds."""
    groups: int
    """A data cache has three for each partition: clean, dirty and hot entries. An L2P cache has one."""
    seed: int


class Use(NamedTuple):
    """A read or a write of one entry."""

    slot: int
    """Names the entry, and is given to another once it has gone."""
    group: int
    key: int
    """What it holds: a mapping unit, or a line of the L2P table."""
    is_write: bool
    is_awaiting_write_back: bool
    """It is in one of the data cache's dirty or hot groups."""
    time_ns: int
    flow: int | None
    """Its place in the workload, from 0. None for the device's own work."""
    tags: Tags


class CachePolicy(ABC):
    def start(self, cache: Cache) -> None:
        """Called once, before anything else."""

    @abstractmethod
    def add(self, use: Use, is_new: bool) -> None:
        """An entry joins a group. One that changes its group is removed, and added with `is_new` false."""

    def hit(self, use: Use) -> None:
        """An entry is used, and stays in its group."""

    @abstractmethod
    def remove(self, slot: int, group: int) -> None: ...

    @abstractmethod
    def victim(self, group: int) -> SupportsIndex:
        """The slot to leave this group, which has at least one. Keep it until `remove`: it may have to wait."""

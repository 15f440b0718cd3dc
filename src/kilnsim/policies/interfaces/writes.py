"""What policies are told of the host's data."""

from typing import NamedTuple


class Tags(NamedTuple):
    app: str
    file: int
    """A number for each file; 0 is none."""
    kind: str
    """data, metadata or journal."""
    stream: int = 0
    """The host's placement hint; 0 is none."""


class Write(NamedTuple):
    """Of one mapping unit, as it leaves the cache."""

    unit: int
    size: int
    time_ns: int
    tags: Tags

"""Requests as columns: the form in which they cross from Python into the core."""

from enum import IntEnum, IntFlag
from typing import NamedTuple

MAX_REQUEST_BYTES = 1 << 32
"""The longest read or write. A discard may be of any length."""
MAX_STREAM = 255


class Op(IntEnum):
    READ = 0
    WRITE = 1
    DISCARD = 2
    FLUSH = 3
    APPEND = 4
    """This and the next four have a zone's first byte as their offset."""
    OPEN = 5
    CLOSE = 6
    FINISH = 7
    RESET = 8
    RESET_ALL = 9
    """This and the next are in traces, and never in a batch."""
    REPORT = 10


class Kind(IntEnum):
    DATA = 0
    METADATA = 1
    JOURNAL = 2


class Flag(IntFlag):
    FUA = 1
    PREFLUSH = 2
    """The cache is flushed before this request's data is written."""
    MORE = 4
    """The next write has more of the same page, and is the one that waits for flash."""


class Batch(NamedTuple):
    """Contiguous arrays of one length, in order of arrival. A flush has offset 0 and size 0."""

    time_ns: memoryview  # uint64
    offset: memoryview  # uint64
    size: memoryview  # uint64
    op: memoryview  # uint8
    flags: memoryview  # uint8
    kind: memoryview  # uint8
    app: memoryview  # uint32
    """An index into the source's list of app names; 0 is no app."""
    file: memoryview  # uint32
    """A number for each file; 0 is no file."""
    complete_ns: memoryview  # uint64
    """When the traced device finished, for a dependent replay; otherwise, or if it is unknown, 0."""
    stream: memoryview  # uint8
    """The placement hint; 0 is none."""

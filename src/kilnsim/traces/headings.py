"""What the name at the head of a column says: what the column holds, and in which unit."""

import re
from functools import lru_cache
from typing import NamedTuple

Unit = int | str
"""Nanoseconds or bytes as a number, or a word: how operations are coded, or a unit that has no one size."""

BLOCKS = "blocks"
"""Of a size that the name leaves open: an LBA is 512 bytes on one drive and 4 KiB on another."""

TIMES = ("time", "complete", "latency", "dispatch", "issue")
LENGTHS = ("offset", "size")

_TIME_UNITS = {
    word: 10**power
    for power, words in {
        9: "s sec secs second seconds",
        6: "ms msec msecs millis millisecond milliseconds",
        3: "us µs μs usec usecs micros microsecond microseconds",
        0: "ns nsec nsecs nanos nanosecond nanoseconds",
    }.items()
    for word in words.split()
}
_LENGTH_UNITS = {"b": 1, "byte": 1, "bytes": 1, "sector": 512, "sectors": 512, "kib": 1 << 10, "mib": 1 << 20}
_OPEN_UNITS = ("k", "kb", "mb", "gb", "block", "blocks", "page", "pages", "min", "minutes", "hours", "ticks")


class Heading(NamedTuple):
    role: str | None
    unit: Unit | None
    stem: str
    """The name without its unit, as `heading_key` spells it."""
    is_time: bool


_VOCABULARY: dict[tuple[str, Unit | None], str] = {
    ("time", None): "time timestamp t ts arrival arrivaltime arrivetime starttime submittime requesttime",
    ("complete", None): "complete completetime completion completiontime endtime finishtime",
    ("latency", None): "latency lat response responsetime",
    ("dispatch", None): "dispatch",
    ("issue", None): "issue",
    ("op", None): "op operation opcode optype rw rwflag readwrite type iotype requesttype direction",
    ("op", "rwbs"): "rwbs",
    ("op", "read/write"): "iswrite",
    ("op", "write/read"): "isread",
    ("offset", None): "offset address addr",
    ("offset", 1): "byteoffset",
    ("offset", 512): "sector startsector sectoroffset lsn",
    ("offset", BLOCKS): "lba lbn slba startlba block blkno blockno blocknumber",
    ("size", None): "size length len iosize requestsize",
    ("size", 1): "bytes nbytes numbytes",
    ("size", 512): "sectors nsectors nrsector nrsectors numsectors sectorcount",
    ("size", BLOCKS): "blocks nblocks bcount",
    ("device", None): "device dev deviceid devicenumber devno disk diskid disknumber volume volumeid lun",
    ("host", None): "host hostname",
    ("app", None): "app application process processname comm",
    ("file", None): "file filename",
    ("stream", None): "stream streamid hint writehint writestream",
}
_MEANINGS = {word: meaning for meaning, words in _VOCABULARY.items() for word in words.split()}


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def scale_of(unit: str, role: str) -> int | None:
    """Nanoseconds or bytes in a unit such as "ms", "100ns", "sectors" or "4KiB"."""
    found = re.fullmatch(r"([1-9][0-9]{0,6})?\s*(\D+)", unit.strip().lower())
    scale = (_TIME_UNITS if role in TIMES else _LENGTH_UNITS).get(found[2]) if found else None
    if found is None or scale is None:
        return None
    scale *= int(found[1] or 1)
    # Times are read by moving their decimal point.
    return None if role in TIMES and not re.fullmatch("10{0,9}", str(scale)) else scale


def is_unit(word: str) -> bool:
    return bool(scale_of(word, "time") or scale_of(word, "size")) or word.lower() in _OPEN_UNITS


@lru_cache(maxsize=1024)
def understood(heading: str) -> Heading:
    """Takes "Timestamp (ms)", "time_ms", "timeMs" and "time in ms" alike."""
    key = heading_key(heading)
    if key in _MEANINGS:
        return Heading(*_MEANINGS[key], key, _MEANINGS[key][0] in TIMES)
    name, unit = _name_and_unit(heading.strip()[:200])
    stem = heading_key(name)
    role = _MEANINGS.get(stem, (None, None))[0]
    is_time = role in TIMES if role else bool(unit and scale_of(unit, "time"))
    if unit is None:
        return Heading(role, None, stem, is_time)
    return Heading(role, scale_of(unit, "time" if is_time else "size") or unit.lower(), stem, is_time)


def _name_and_unit(heading: str) -> tuple[str, str | None]:
    if bracketed := re.fullmatch(r"([^(\[]+)[(\[]\s*(?:in\s)?([^)\]]+)[)\]]", heading):
        return bracketed[1], bracketed[2].strip()
    for boundary in re.finditer(r"[\W_]+(?:in[\W_]+)?|(?<=[a-z])(?=[A-Z])", heading):
        if boundary.start() and is_unit(heading[boundary.end() :]):
            return heading[: boundary.start()], heading[boundary.end() :]
    if (key := heading_key(heading))[:-2] in _MEANINGS and key[-2:] in ("ms", "us", "ns"):
        return key[:-2], key[-2:]
    return heading, None


def units_agree(stated: Unit | None, assumed: Unit | None) -> bool:
    if isinstance(stated, str) and isinstance(assumed, str):
        return assumed.startswith(stated)
    return stated in (None, assumed) or (stated, assumed) == (BLOCKS, 512)

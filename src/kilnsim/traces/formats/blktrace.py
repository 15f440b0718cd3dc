"""blktrace's binary records, version 7, in either byte order."""

import glob
import re
import struct
from collections.abc import Iterator
from functools import cache, partial

import polars as pl

from kilnsim.errors import InputError
from kilnsim.traces.columns import MAX_BYTE, SECTOR
from kilnsim.traces.events import BLKTRACE_STAGES, EVENT_COLUMNS, requests_from_events
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source

_MAGIC = 0x65617407
_BYTE_ORDERS = {struct.pack(f"{order}I", _MAGIC): order for order in "<>"}
_STAGES = {1: "queue", 6: "requeue", 7: "issue", 8: "complete", 12: "insert"}
_WRITE, _FLUSH, _PASS_THROUGH, _NOTIFY, _METADATA, _DISCARD, _FUA = (
    1 << (16 + bit) for bit in (1, 2, 9, 10, 12, 13, 15)
)
_PROCESS_NAME, _HAS_CGROUP = 0, 1 << 8


@cache
def _rwbs(action: int) -> str:
    if action & _PASS_THROUGH:
        return "N"
    op = "D" if action & _DISCARD else "W" if action & _WRITE else "R"
    return "F" * bool(action & _FLUSH) + op + "F" * bool(action & _FUA) + "M" * bool(action & _METADATA)


def _records(source: Source) -> Iterator[list[tuple[int, int, int, int, int, int, int, bytes]]]:
    """Lists of (number, time, sector, bytes, action, pid, device, payload)."""
    source.unit = "record"
    if source.head[:4] not in _BYTE_ORDERS:
        raise InputError(
            f"{source.name} does not start as a blktrace file of version 7 does; is it blkparse text?"
        )
    layout = struct.Struct(_BYTE_ORDERS[source.head[:4]] + "I4xQQIIII6xH")
    data, number = b"", 0
    for block in source.blocks():
        data, at, records = data + block, 0, []
        while at + layout.size <= len(data):
            magic, time, sector, size, action, pid, device, payload_size = layout.unpack_from(data, at)
            if magic != _MAGIC:
                raise InputError(
                    f"{source.place(number + 1)} is not a blktrace record; the file is damaged from there"
                )
            end = at + layout.size + payload_size
            if end > len(data):
                break
            number += 1
            records.append((number, time, sector, size, action, pid, device, data[at + layout.size : end]))
            at = end
        data = data[at:]
        yield records
    if data:
        source.damaged(number + 1, "the file ends within this record")


def _name(action: int, payload: bytes) -> str:
    return payload[8 if action & _HAS_CGROUP else 0 :].split(b"\0")[0].decode(errors="backslashreplace")


def _first_names(source: Source) -> dict[int, str]:
    """A process is named once, on one CPU, so its name can follow its events."""
    names: dict[int, str] = {}
    for records in _records(source.preview()):
        for *_, action, pid, _, payload in records:
            if action & _NOTIFY and action & 0xFF == _PROCESS_NAME:
                names.setdefault(pid, _name(action, payload))
    return names


def _events(first_names: dict[int, str], source: Source) -> Iterator[pl.DataFrame]:
    names = dict(first_names)
    for records in _records(source):
        events = []
        for number, time, sector, size, action, pid, device, payload in records:
            stage = None if action & _NOTIFY else _STAGES.get(action & 0xFF)
            if stage is None:
                source.count("other_events")
                if action & _NOTIFY and action & 0xFF == _PROCESS_NAME:
                    names[pid] = _name(action, payload)
                continue
            offset = sector * SECTOR if size and not action & _PASS_THROUGH else 0
            if offset > MAX_BYTE or time >> 63:
                source.damaged(number, "the sector or the time is out of range")
                continue
            app = None if stage in ("complete", "requeue") else names.get(pid, f"pid {pid}")
            events.append(
                (number, time, stage, f"{device >> 20},{device & 0xFFFFF}", _rwbs(action), offset, size, app)
            )
        yield pl.DataFrame(events, schema=EVENT_COLUMNS, orient="row")


def read(source: Source) -> Iterator[pl.DataFrame]:
    if part := re.fullmatch(r"(.*\.blktrace\.)\d+(\.\w+)?", source.path.name):
        siblings = source.path.parent.glob(glob.escape(part[1]) + "[0-9]*" + (part[2] or ""))
        source.count(
            "other_cpu_files", sum(other != source.path and other.stat().st_size > 0 for other in siblings)
        )
    return requests_from_events(source, partial(_events, _first_names(source)), BLKTRACE_STAGES)


FORMAT = Format("blktrace", read, is_binary_start=lambda head: head[:4] in _BYTE_ORDERS)

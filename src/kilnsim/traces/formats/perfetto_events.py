"""The fields of the kernel's events, as Perfetto stores them."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import polars as pl

from kilnsim import _core
from kilnsim.traces.columns import MAX_BYTE, SECTOR
from kilnsim.traces.events import FILE_STAGES
from kilnsim.traces.formats.perfetto_apps import as_text

_UFS_BLOCK = 4096
_UFS_GROUP_BITS = 0x3F
_UFS_DIRECTIONS = {0: "send_req", 1: "complete_rsp"}


class Row(NamedTuple):
    line: int
    time_ns: int
    thread: int
    stage: str
    offset: int = 0
    size: int = 0
    device: str = ""
    rwbs: str = ""
    app: str | None = None
    tag: int = 0
    flags: int = 0
    stream: int = 0


ROW_SCHEMA = {name: pl.Int64 if kind is int else pl.String for name, kind in Row.__annotations__.items()}


def row_of(packet: int, event: Any, name: str) -> Row | None:
    """None if the event is damaged."""
    stage, start = _core.TRACEPOINTS[name], (packet, event.timestamp, event.pid)
    fields = _generic_fields(event.generic) if event.HasField("generic") else getattr(event, name)
    try:
        if stage in FILE_STAGES:
            offset, size = (fields.pos, fields.len) if stage == "file_write" else (0, 0)
            row = Row(*start, stage, min(max(offset, 0), MAX_BYTE), size, tag=fields.ino % MAX_BYTE)
        elif stage == "ufs_command":
            row = _ufs_row(start, fields)
        else:
            row = _block_row(start, stage, fields)
        is_sound = 0 <= row.offset <= MAX_BYTE and -1 <= row.size <= MAX_BYTE and 0 <= row.tag <= MAX_BYTE
    except (AttributeError, TypeError):  # A generic event may lack any field, or give it any type.
        return None
    return row if is_sound and not event.timestamp >> 63 else None


def _generic_fields(generic: Any) -> SimpleNamespace:
    """Perfetto stores an event that is newer than itself as names and values."""
    given = ((as_text(field.name), field, field.WhichOneof("value")) for field in generic.field)
    return SimpleNamespace(**{name: getattr(field, kind) for name, field, kind in given if kind})


@lru_cache(maxsize=256)
def _device_name(number: int) -> str:
    return _core.device_name(number)


def _block_row(start: tuple[int, int, int], stage: str, block: Any) -> Row:
    offset, size = block.sector * SECTOR, block.nr_sector * SECTOR
    # A flush has the sector -1, and a pass-through command has bytes but no sectors.
    if not size and not 0 <= offset <= MAX_BYTE:
        offset = 0
    is_pass_through = not size and stage != "done" and getattr(block, "bytes", 0) > 0
    rwbs = "N" if is_pass_through else as_text(block.rwbs)
    app = as_text(getattr(block, "comm", "")) or None
    return Row(*start, stage, offset, size, _device_name(block.dev), rwbs, app)


def _ufs_row(start: tuple[int, int, int], command: Any) -> Row:
    direction = as_text(getattr(command, "str", "")) or _UFS_DIRECTIONS.get(command.str_t, "")
    is_sent = direction.startswith("send")
    rwbs = _core.rwbs_of_scsi(command.opcode) if is_sent or direction.startswith("complete") else "N"
    size = max(command.transfer_len, -1) if rwbs in ("R", "W", "D") else 0
    lba = command.lba if size > 0 else 0
    return Row(
        *start,
        "ufs_command" if is_sent else "ufs_response",
        lba if lba <= MAX_BYTE // _UFS_BLOCK else -1,
        size,
        as_text(getattr(command, "dev_name", "")) or "ufs",
        rwbs,
        tag=command.tag,
        flags=_core.EVENT_FLAGS["old_ufs_driver"] if direction == "send" else 0,
        stream=getattr(command, "group_id", 0) & _UFS_GROUP_BITS if rwbs == "W" else 0,
    )

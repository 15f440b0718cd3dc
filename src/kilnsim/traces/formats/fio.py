"""fio's I/O logs: version 2, without times, and version 3."""

import re
from collections.abc import Iterator

import polars as pl

from kilnsim.errors import InputError
from kilnsim.traces.columns import OP
from kilnsim.traces.fields import MICROSECONDS, byte_count, choice, text, whole_time, without_damaged
from kilnsim.traces.formats.format import Format
from kilnsim.traces.lines import passing_over
from kilnsim.traces.source import Source
from kilnsim.traces.table import BLANKS, Table, TableReader

_BANNER = r"fio\s+version\s+(\d+)\s+iolog"
_REQUESTS = {"read": "read", "write": "write", "trim": "discard", "sync": "flush", "datasync": "flush"}
_FILE_ACTIONS = ["add", "open", "close"]

_VERSION_2 = [
    text("file"),
    choice("op", _REQUESTS | {word: word for word in [*_FILE_ACTIONS, "wait"]}, pl.String()).headed("action"),
    byte_count("offset").optional(),
    byte_count("size").headed("length").optional(),
]
_FIELDS = {"2": _VERSION_2, "3": [whole_time("time_ns", MICROSECONDS).headed("timestamp"), *_VERSION_2]}


def _reader(source: Source) -> TableReader:
    for number, line in enumerate(source.head_lines, start=1):
        if (banner := re.match(_BANNER, line.strip(), re.IGNORECASE)) and banner[1] in _FIELDS:
            return TableReader(source, Table(_FIELDS[banner[1]], BLANKS, allows_short_rows=True), number)
    raise InputError(f"{source.name} should start with 'fio version 2 iolog' or 'fio version 3 iolog'")


def read(source: Source) -> Iterator[pl.DataFrame]:
    action = pl.col("op")
    for rows in _reader(source):
        rows = passing_over(source, rows, action.is_in(_FILE_ACTIONS), "file_actions")
        rows = passing_over(source, rows, action == "wait", "waits_ignored")
        lacks_range = (action != "flush") & pl.col("size").is_null()
        rows = without_damaged(source, rows, lacks_range, "offset or length is missing")
        # Each file has addresses of its own, as a device has.
        yield rows.with_columns(action.cast(OP), pl.col("offset", "size").fill_null(0), device="file")


FORMAT = Format("fio", read, banner=_BANNER)

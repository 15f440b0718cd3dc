"""Alibaba's cloud block storage traces of 2020."""

from kilnsim.traces.fields import MICROSECONDS, READ_OR_WRITE, byte_count, whole, whole_time
from kilnsim.traces.formats.format import Format
from kilnsim.traces.table import Table, TableReader

_TABLE = Table(
    [
        whole("device").headed("device_id"),
        READ_OR_WRITE.headed("opcode"),
        byte_count("offset"),
        byte_count("size").headed("length"),
        whole_time("time_ns", MICROSECONDS).headed("timestamp"),
    ]
)

FORMAT = Format(
    "alibaba",
    lambda source: iter(TableReader(source, _TABLE)),
    record=r"\d+ [rw] \d+ \d+ \d+",
    banner=r"(?=.*\bdevice.?id\b)(?=.*\bopcode\b).*\blength\b",
)

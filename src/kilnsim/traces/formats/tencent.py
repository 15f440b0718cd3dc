"""Tencent's cloud block storage traces."""

from kilnsim.traces.fields import SECONDS, op_code, sectors, whole, whole_time
from kilnsim.traces.formats.format import Format
from kilnsim.traces.table import Table, TableReader

_TABLE = Table(
    [
        whole_time("time_ns", SECONDS).headed("Timestamp"),
        sectors("offset").headed("Offset"),
        sectors("size").headed("Size"),
        op_code("read", "write").headed("IOType"),
        whole("device").headed("VolumeID"),
    ]
)

FORMAT = Format(
    "tencent",
    lambda source: iter(TableReader(source, _TABLE)),
    record=r"1\d{9} \d+ \d+ [01] \d+",
    banner=r"(?=.*\bio.?type\b).*\bvolume.?id\b",
)

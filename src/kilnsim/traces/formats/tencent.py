"""Tencent's cloud block storage traces."""

from collections.abc import Iterator

import polars as pl

from kilnsim.traces.fields import SECONDS, op_code, sectors, whole, whole_time
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source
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


def read(source: Source) -> Iterator[pl.DataFrame]:
    for rows in TableReader(source, _TABLE):
        source.count("whole_second_times", rows.height)
        yield rows


FORMAT = Format(
    "tencent",
    read,
    record=r"1\d{9} \d+ \d+ [01] \d+",
    banner=r"(?=.*\bio.?type\b).*\bvolume.?id\b",
)

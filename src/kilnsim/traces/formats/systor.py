"""The virtual desktop traces of SYSTOR '17."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from kilnsim.traces.fields import READ_OR_WRITE, SECONDS, byte_count, decimal_time, whole
from kilnsim.traces.formats.format import Format
from kilnsim.traces.lines import passing_over
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_TABLE = Table(
    [
        decimal_time("time_ns", SECONDS).headed("Timestamp"),
        replace(decimal_time("response_ns", SECONDS), heading="Response", may_be_empty=True),
        replace(READ_OR_WRITE, heading="IOType", may_be_empty=True),
        whole("device").headed("LUN"),
        byte_count("offset").headed("Offset"),
        byte_count("size").headed("Size"),
    ]
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    for rows in TableReader(source, _TABLE):
        rows = passing_over(source, rows, pl.col("op").is_null(), "unknown_ops_ignored")
        yield rows.with_columns(complete_ns=pl.col("time_ns") + pl.col("response_ns")).drop("response_ns")


FORMAT = Format(
    "systor",
    read,
    record=r"\d+\.\d+ (\d[\d.e-]* )?[rw] \d+ \d+ \d+",
    banner=r"(?=.*\bio.?type\b).*\blun\b",
)

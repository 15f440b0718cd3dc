"""BIOtracer logs from the Nexus 5's eMMC driver."""

from collections.abc import Iterator

import polars as pl

from kilnsim.traces.columns import MEASURED_TIMES, OP, SECTOR
from kilnsim.traces.fields import SECONDS, byte_count, decimal_time, sectors, whole, without_damaged
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source
from kilnsim.traces.table import BLANKS, Table, TableReader

_IS_WRITE, _DID_NOT_WAIT = 1, 4

_TABLE = Table(
    [
        sectors("offset").headed("sector"),
        sectors("size").headed("sectors"),
        byte_count("bytes"),
        whole("flags", "a number from 0 to 7", most=7),
        decimal_time("time_ns", SECONDS).headed("created"),
        decimal_time("dispatch_ns", SECONDS).headed("taken"),
        decimal_time("issue_ns", SECONDS).headed("sent"),
        decimal_time("complete_ns", SECONDS).headed("finished"),
    ],
    separator=BLANKS,
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    size, is_write = pl.col("size"), (pl.col("flags") & _IS_WRITE) > 0
    # The driver adds a sector to some writes, which the traces' authors say to remove.
    has_extra_sector = is_write & (size % 4096 == SECTOR) & (size > SECTOR)
    for rows in TableReader(source, _TABLE):
        rows = without_damaged(
            source, rows, size != pl.col("bytes"), "the lengths in sectors and in bytes disagree"
        )
        source.count("driver_sectors_removed", rows.select(has_extra_sector.sum()).item())
        yield rows.select(
            "line",
            "time_ns",
            "offset",
            *MEASURED_TIMES,
            op=pl.when(is_write).then(pl.lit("write", OP)).otherwise(pl.lit("read", OP)),
            size=pl.when(has_extra_sector).then(size - SECTOR).otherwise(size),
            waited=(pl.col("flags") & _DID_NOT_WAIT) == 0,
        )


FORMAT = Format("nexus5", read, record=r"\d+ \d+ \d+ [0-7]( \d+([.,]\d+)?){4}")

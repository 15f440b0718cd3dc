"""The FIU traces with content hashes. Their files end in .blkparse, but blkparse did not write them."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from kilnsim.traces.fields import NANOSECONDS, READ_OR_WRITE, sectors, text, whole, whole_time
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source
from kilnsim.traces.table import BLANKS, Table, TableReader

_TABLE = Table(
    [
        whole_time("time_ns", NANOSECONDS).headed("time"),
        whole("pid"),
        replace(text("app"), heading="process", has_blanks=True),
        sectors("offset"),
        sectors("size"),
        READ_OR_WRITE,
        whole("major"),
        whole("minor"),
        text("md5"),
    ],
    separator=BLANKS,
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    for rows in TableReader(source, _TABLE):
        yield rows.select(
            "line", "time_ns", "op", "offset", "size", "app", device=pl.format("{},{}", "major", "minor")
        )


FORMAT = Format("fiu", read, record=r"\d+ \d+ .+ \d+ \d+ [rw] \d+ \d+ [0-9a-f]{32,}")

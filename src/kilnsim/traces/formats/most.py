"""The Mobile Storage Analyzer's output: blkparse events with the kind of block and the file."""

from collections.abc import Iterator

import polars as pl

from kilnsim.traces.columns import KIND
from kilnsim.traces.events import BLKTRACE_STAGES, RWBS, requests_from_events
from kilnsim.traces.fields import SECONDS, choice, decimal_time, sectors, text, whole
from kilnsim.traces.formats.blkparse import OTHER_ACTIONS, STAGES, with_wrapped_times_first
from kilnsim.traces.formats.format import Format
from kilnsim.traces.lines import passing_over
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_TABLE = Table(
    [
        decimal_time("time_ns", SECONDS).headed("time"),
        choice("stage", STAGES | dict.fromkeys(OTHER_ACTIONS, "other"), pl.String()).headed("action"),
        RWBS,
        sectors("offset").headed("sector"),
        sectors("size").headed("sectors"),
        whole("pid"),
        text("app").headed("thread"),
        choice("kind", {"D": "data", "M": "metadata", "J": "journal"}, KIND).headed("block type").optional(),
        text("file").optional(),
    ],
    separator="\t",
    allows_short_rows=True,
)


def _events(source: Source) -> Iterator[pl.DataFrame]:
    for rows in TableReader(source, _TABLE):
        events = passing_over(source, rows, pl.col("stage") == "other", "other_events")
        if "file" in events.columns:
            events = events.with_columns(
                file=pl.when(pl.col("file").str.to_lowercase() != "file-none").then("file")
            )
        yield events.with_columns(device=pl.lit(""))


def read(source: Source) -> Iterator[pl.DataFrame]:
    for requests in requests_from_events(source, with_wrapped_times_first(_events), BLKTRACE_STAGES):
        yield requests.drop("device")


FORMAT = Format("most", read, record=r"\d+[.,]\d+ [a-z]{1,2} [a-z]+ \d+ \d+ \d+ .+")

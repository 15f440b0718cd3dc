"""The text that blkparse prints by default."""

import re
from collections.abc import Iterator

import polars as pl

from kilnsim.traces.events import BLKTRACE_STAGES, RWBS, EventReader, requests_from_events
from kilnsim.traces.fields import SECONDS, decimal_time, sectors, sound_rows, text
from kilnsim.traces.formats.format import Format
from kilnsim.traces.lines import after_preamble, matched, passing_over, preamble_length, record_lines
from kilnsim.traces.source import Source

STAGES = {"Q": "queue", "I": "insert", "D": "issue", "C": "complete", "R": "requeue"}
OTHER_ACTIONS = ("A", "B", "F", "G", "M", "P", "S", "T", "U", "UT", "X")

# blkparse holds a time in 64 unsigned bits and prints its seconds in 32, so this is how it shows -0.
_WRAP_NS = (1 << 64) % ((1 << 32) * 10**9)
_WRAPPED_SECONDS = rb"126687\d{4}\."
_EARLIEST_WRAPPED_NS = 1_266_870_000 * 10**9

_STAMP = r"\d+\s+\d+\s+{}\s+\d+"
_OTHER_EVENT = rf"(?i)^\s*\d+,\d+\s+{_STAMP.format(r'[0-9.]+')}\s+({'|'.join(OTHER_ACTIONS)})(\s|$)"
_SUMMARY = (
    r"(?i)^\s*(CPU\d+\s|Total\s|Reads?\s|PC\s|IO\s+unplugs|Throughput\s|Events\s|Skips:|Input\s+file\s)"
)
_EVENT = (
    rf"^\s*(?P<device>\d+,\d+)\s+{_STAMP.format('(?P<time_ns>[^[:space:]]+)')}\s+(?P<stage>(?i:[QIDCR]))\s+"
    r"(?P<rwbs>\S+)\s+(?:(?P<offset>\S+)\s+\+\s+(?P<size>\S+)\s+|\d+\s+)?"
    r"(?:\(\s*\d+\)\s+|(?P<command>\([^)]*\))\s+)?\[(?P<app>.*)\]\s*$"
)
_FIELDS = [
    text("device"),
    decimal_time("time_ns", SECONDS).headed("time"),
    text("stage"),
    RWBS,
    sectors("offset").optional(),
    sectors("size").optional(),
    text("command").optional(),
    text("app"),
]


def with_wrapped_times_first(read_events: EventReader) -> EventReader:
    """Events from before the one that blkparse took as time 0 can stand anywhere, even last."""
    is_wrapped = pl.col("time_ns").is_between(_EARLIEST_WRAPPED_NS, _WRAP_NS - 1)

    def read(source: Source) -> Iterator[pl.DataFrame]:
        if any(re.search(_WRAPPED_SECONDS, chunk.data) for chunk in source.preview().chunks()):
            wrapped = pl.concat(events.filter(is_wrapped) for events in read_events(source.preview()))
            source.count("wrapped_times", wrapped.height)
            yield wrapped.with_columns(pl.col("time_ns") - _WRAP_NS)
        for events in read_events(source):
            yield events.filter(~is_wrapped)

    return read


def _events(source: Source) -> Iterator[pl.DataFrame]:
    preamble, has = preamble_length(source), pl.col("text").str.contains
    for chunk in source.chunks():
        lines = record_lines(source, after_preamble(source, chunk, preamble))
        lines = passing_over(source, lines, has(_OTHER_EVENT), "other_events")
        lines = passing_over(source, lines, has(_SUMMARY), "summary_lines")
        raw = matched(
            lines, _EVENT, "'major,minor cpu sequence seconds pid action RWBS sector + sectors [thread]'"
        )
        stage = pl.col("stage").str.to_uppercase().replace_strict(STAGES, return_dtype=pl.String)
        yield sound_rows(source, raw, _FIELDS).with_columns(
            pl.col("offset", "size").fill_null(0),
            stage=stage,
            rwbs=pl.when(pl.col("command").is_null()).then("rwbs").otherwise(pl.lit("N")),
            # On these the brackets hold an error code.
            app=pl.when(~stage.is_in(["complete", "requeue"])).then("app"),
        )


FORMAT = Format(
    "blkparse",
    lambda source: requests_from_events(source, with_wrapped_times_first(_events), BLKTRACE_STAGES),
    record=r"\d+,\d+\s+\d+\s+\d+\s+\d+\.\d+\s+\d+\s+[a-z]{1,2}\s+[a-z]+(\s.*)?",
)

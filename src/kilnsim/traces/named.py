"""Requests in Kilnsim's own named columns, which its csv and parquet formats and data frames share."""

from collections.abc import Sequence
from dataclasses import replace

from kilnsim._core import MISSING, Requests
from kilnsim.errors import InputError
from kilnsim.support.batch import MAX_STREAM, Kind, Op
from kilnsim.traces.columns import MAX_NS, MEASURED_TIMES
from kilnsim.traces.fields import (
    NANOSECONDS,
    Field,
    NumberFormat,
    byte_count,
    choice,
    text,
    whole,
    whole_time,
)
from kilnsim.traces.rows import Rows, as_requests, lines_where, mapped
from kilnsim.traces.source import Tally

FORMAT_VERSION = 1

_OPS = {**{op.name.lower(): op for op in Op}, "trim": Op.DISCARD, "R": Op.READ, "W": Op.WRITE}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def _measured_time(name: str) -> Field:
    # Unlike an arrival, it can precede the trace's zero.
    return replace(whole_time(name, NANOSECONDS), number=NumberFormat(least=-MAX_NS)).optional()


FIELDS = (
    replace(whole_time("time_ns", NANOSECONDS), may_be_absent=True),
    choice("op", _OPS),
    replace(byte_count("offset"), may_be_empty=True),
    replace(byte_count("size"), may_be_empty=True),
    *(text(name).optional() for name in ("device", "app", "file")),
    choice("kind", {kind.name.lower(): kind for kind in Kind}).optional(),
    *(choice(name, _TRUTHS).optional() for name in ("fua", "preflush", "more", "waited")),
    *map(_measured_time, MEASURED_TIMES),
    whole("stream", f"a placement hint from 0 to {MAX_STREAM}", most=MAX_STREAM).optional(),
    whole("format_version").optional(),
)


def note_unknown_columns(tally: Tally, unknown: Sequence[str], fields: Sequence[Field]) -> None:
    times = [name for name in unknown if any(word in name.lower() for word in ("time", "arriv"))]
    if times and all(field.name != "time_ns" for field in fields):
        raise InputError(
            f"{tally.name}: the column {times[0]!r} is unknown. Give arrivals in nanoseconds as time_ns, "
            "or remove the column to replay without times"
        )
    note_ignored_columns(tally, unknown)


def note_ignored_columns(tally: Tally, headings: Sequence[str]) -> None:
    if headings:
        tally.counts["unknown_columns_ignored"] = len(headings)
        tally.facts["unknown_columns"] = ", ".join(map(repr, headings))


def finished(tally: Tally, rows: Rows) -> Requests:
    """Checks the version, and that only a flush leaves its range empty."""
    if "format_version" in rows:
        is_other = mapped(rows, lambda version: version not in (FORMAT_VERSION, MISSING), "format_version")
        if lines := lines_where(rows, is_other):
            version = rows["format_version"][list(is_other).index(True)]
            raise InputError(
                f"{tally.place(lines[0])}: format_version is {version}, "
                f"but this Kilnsim reads version {FORMAT_VERSION}"
            )
    requests = as_requests(tally, rows)
    if (dropped := requests.drop_without_range()).count:
        tally.damaged(dropped.first_line, "offset or size is missing", dropped.count)
    return requests

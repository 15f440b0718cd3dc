"""A trace in any format as a stream of checked requests, in order of time from zero."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim._core import Requests
from kilnsim.errors import InputError, warn
from kilnsim.support.batch import MAX_REQUEST_BYTES
from kilnsim.traces import formats
from kilnsim.traces.clock import in_time_order
from kilnsim.traces.parts import main_part
from kilnsim.traces.source import Source, Tally

if TYPE_CHECKING:
    import polars as pl

TraceLike = Any
"""A file, a `MadeTrace`, or anything of which Polars can make a frame: a pandas frame, a dict of columns."""

_WARNINGS = {
    "damaged_skipped": "left out {count:,} damaged {unit}s; the first is {first_damaged}",
    "clock_jumps": "the clock jumps {count:,} time(s), first by {first_clock_jump}. "
    "Each jump is closed, and is not replayed as idle time",
    "wrapped_times": "{count:,} stamps near 1266874889 s are negative times that blkparse wrapped; "
    "they are put back at the start",
    "lost_event_gaps": "the tracer lost events in {count:,} place(s), so requests may be missing",
    "buffer_chunks_lost": "Perfetto's buffer was full and lost {count:,} chunk(s), so part of the capture is "
    "missing. Record with a larger buffer, or for less long",
    "packet_losses": "Perfetto dropped packets in {count:,} place(s), so requests may be missing",
    "unknown_ops_ignored": "ignored {count:,} records that name no operation",
    "whole_second_times": "times are whole seconds, so each second's requests arrive at once. "
    "That overstates latency unless the trace is replayed closed loop",
    "whole_millisecond_times": "read as fio's log of time, value, direction, size and offset. Its times are those "
    "of completions, in whole milliseconds, so each millisecond's requests arrive at once. "
    "That overstates latency unless the trace is replayed with the job's --queue-depth",
    "times_without_unit": "read as time, sector, sectors and R or W. Nothing gives the unit of time, so it is "
    "replayed without times; to use them, give it, as in --columns time=1:us,offset=2:sectors,size=3:sectors,op=4",
    "waits": "took {count:,} wait(s) as fio's manual says, in microseconds from the wait before; fio itself takes "
    "them as milliseconds from its start. The requests between two waits arrive at once",
    "waits_ignored": "ignored {count:,} wait line(s), as fio does in a version 3 log",
    "appended_runs": "fio appended {count:,} more run(s) to this log, which are replayed one after the other. "
    "Jobs that run together need a write_iolog each",
    "events_on_uncounted_devices": "ignored {count:,} events on devices with no {counted_event} event",
    "zone_commands_ignored": "ignored {count:,} zone command(s) of an unknown kind, or without a sector. blkparse "
    "prints that as they complete, so record completions too",
    "write_zeroes_as_discards": "{count:,} write-zeroes command(s) carry no data, and are replayed as discards",
    "ufs_commands_without_size": "left out {count:,} UFS command(s) whose size the driver did not log. "
    "Record block_rq_issue and block_rq_complete, which have it",
    "cpu_files_missing": "the capture lacks the file of {count:,} CPU(s), first that of CPU {first_missing_cpu}, "
    "so requests may be missing",
    "unknown_columns_ignored": "ignored {count:,} unknown column(s): {unknown_columns}",
}
_SUSPECT_STEP_BACK_NS = 60 * 10**9


class MadeTrace(ABC):
    """A generator's, which stands for a data frame and needs no checking or sorting."""

    @abstractmethod
    def requests(self, tally: Tally) -> Iterator[Requests]:
        """In order of time."""


class Trace:
    """One pass over a trace. Making it reads the start, so most faults show at once."""

    def __init__(
        self,
        source: TraceLike,
        format: str | None = None,
        *,
        columns: str | None = None,
        member: str | None = None,
        skip_damaged: bool = False,
        sort_all: bool = False,
    ) -> None:
        self.tally: Tally
        if isinstance(source, str | Path):
            self.tally = file = Source(
                main_part(Path(source)), member=member, skip_damaged=skip_damaged, sort_all=sort_all
            )
            self.format, requests = formats.read(file, format, columns)
        elif format is not None:
            raise InputError(f"a data frame has no format; leave out format={format!r}")
        elif member is not None:
            raise InputError(f"a data frame is no archive; leave out member={member!r}")
        elif columns is not None:
            raise InputError("columns is for delimited text: rename a data frame's columns instead")
        elif isinstance(source, MadeTrace):
            self.tally, self.format = Tally("the data frame"), "frame"
            requests = source.requests(self.tally)
        else:
            from kilnsim.traces.named_frames import frame_requests

            self.tally = Tally("the data frame", skip_damaged=skip_damaged, sort_all=True)
            self.format = "frame"
            requests = frame_requests(self.tally, source)
        ordered = in_time_order(self.tally, map(self._checked, requests))
        first = next(ordered, None)
        if first is None:
            passed_over = ", ".join(f"{what}: {count:,}" for what, count in self.tally.counts.items())
            raise InputError(
                f"{self.tally.name} holds no requests in the {self.format} format"
                + (f" ({passed_over.replace('_', ' ')})" if passed_over else "")
            )
        self.has_times = "time_ns" in first.columns
        self.first_time_ns: int | None = first.time(0) if self.has_times else None
        self._ordered = itertools.chain(iter([first]), ordered)

    def _checked(self, requests: Requests) -> Requests:
        if (dropped := requests.drop_transfers_over(MAX_REQUEST_BYTES)).count:
            self.tally.damaged(dropped.first_line, "a read or write of more than 4 GiB", dropped.count)
        return requests

    def requests(self) -> Iterator[Requests]:
        """In parts, which are the caller's to change."""
        for requests in self._ordered:
            requests.normalise(self.first_time_ns or 0)
            yield requests

    def frames(self) -> "Iterator[pl.DataFrame]":
        """With only the columns that the format has, and `line`: each request's place in the file."""
        from kilnsim.traces.frames import as_frame

        return map(as_frame, self.requests())

    def notes(self) -> dict[str, object]:
        """The format, and counts of all that was repaired or passed over in the part read so far."""
        start = {"first_time_ns": self.first_time_ns} if self.has_times else {}
        return {"format": self.format, **start, **self.tally.facts, **self.tally.counts}

    def warn_of_repairs(self) -> None:
        tally = self.tally
        for what, message in _WARNINGS.items():
            if count := tally.counts[what]:
                warn(f"{tally.name}: " + message.format(count=count, unit=tally.unit, **tally.facts))
        if tally.facts.get("counted_event") == "complete":
            warn(f"{tally.name} has only completions, whose times stand in for arrivals")
        if tally.facts.get("counted_event") == "start":
            warn(
                f"{tally.name} has block_io_start, which logs a request before others merge into it, so bytes may "
                "be missing. Record block_rq_issue too"
            )
        if (step := tally.counts["longest_step_back_ns"]) > _SUSPECT_STEP_BACK_NS:
            warn(
                f"{tally.name}: the time steps back by {step / 1e9:,.0f} s. The requests were sorted; "
                "if the file joins several runs, they now overlap"
            )


def read_trace(
    source: TraceLike,
    format: str | None = None,
    *,
    columns: str | None = None,
    member: str | None = None,
    skip_damaged: bool = False,
) -> "Iterator[pl.DataFrame]":
    """Yields a trace as Polars frames with every column, measured times included. See docs/traces.md."""
    from kilnsim.traces.frames import with_all_columns

    trace = Trace(source, format, columns=columns, member=member, skip_damaged=skip_damaged)
    yield from map(with_all_columns, trace.frames())
    trace.warn_of_repairs()

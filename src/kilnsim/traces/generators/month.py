"""A phone user's month: apps that run at habitual hours. They are those of Chen's thesis (2016), or the user's traces."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kilnsim._core import Requests
from kilnsim.errors import InputError
from kilnsim.support.batch import Kind, Op
from kilnsim.traces.generators import Meaning, check_range, check_ranges
from kilnsim.traces.source import Tally
from kilnsim.traces.trace import MadeTrace, read_trace

if TYPE_CHECKING:
    import polars as pl

# Table 4.3, one guest: reads, writes, those of each that went to its metadata, and the mean size in KiB.
APPS = {
    "Google Earth": (33_272, 122_301, 26_625, 97_842, 4.91),
    "Browser": (140_423, 13_652, 98_301, 9_562, 21.53),
    "WeChat": (1_123, 124_215, 995, 113_722, 4.23),
    "YouTube": (2_787, 3_100, 2_240, 2_040, 8.35),
    "Facebook": (38_831, 41_242, 31_074, 32_919, 6.85),
    "Gmail": (1_652, 55_110, 1_132, 41_408, 4.26),
    "Gallery": (32_210, 878, 25_568, 745, 89.65),
    "Download": (7_318, 7_344, 5_790, 5_995, 232.94),
    "Install": (9_725, 24_622, 7_291, 16_475, 145.95),
    "Media Player": (15_260, 5_024, 12_221, 4_023, 12.55),
    "Angry Birds": (7_791, 522, 6_241, 390, 58.32),
}
_TABLE_REQUESTS = sum(reads + writes for reads, writes, *_ in APPS.values())
_SECOND = 10**9
_HOUR, _WAKING_HOURS = 3600 * _SECOND, np.arange(7, 23)
_PAGE, _APP_PAGES, _METADATA_PAGES, _JOURNAL_PAGES = 4096, 1 << 17, 256, 1 << 15
_BURST_REQUESTS, _PAUSE_NS = 20, 2 * _SECOND
_REQUEST_NS, _BYTE_NS = 10**6, 500
_SESSION_NS = 300 * _SECOND
_ROWS_AT_ONCE = 1 << 16


class _Columns(NamedTuple):
    """In narrow types, since a month may have a hundred million requests."""

    time_ns: NDArray[np.int64]
    page: NDArray[np.int32]
    pages: NDArray[np.int16]
    is_write: NDArray[np.bool_]
    kind: NDArray[np.int8]


class _Month(MadeTrace):
    def __init__(self, apps: list[_Columns]) -> None:
        self._columns = _Columns._make(map(np.concatenate, zip(*apps, strict=True)))
        self._order = np.argsort(self._columns.time_ns, kind="stable")

    def requests(self, tally: Tally) -> Iterator[Requests]:
        apps = np.array([tally.names.number(name) for name in APPS])
        journalled = 0
        for first in range(0, len(self._order), _ROWS_AT_ONCE):
            rows = self._order[first : first + _ROWS_AT_ONCE]
            time_ns, page, pages, is_write, kind = (
                column.take(rows).astype(np.int64, copy=False) for column in self._columns
            )
            app = apps.take(page // _APP_PAGES)
            # All apps append to one journal, which follows their files.
            in_journal = np.flatnonzero(kind == Kind.JOURNAL.value)
            places = (journalled + np.arange(len(in_journal))) % _JOURNAL_PAGES
            page[in_journal] = len(APPS) * _APP_PAGES + places
            journalled += len(in_journal)
            columns = {
                "line": np.arange(first, first + len(rows)),
                "time_ns": time_ns,
                "op": is_write * Op.WRITE.value,
                "offset": page * _PAGE,
                "size": pages * _PAGE,
                "kind": kind,
                "app": app,
            }
            tally.fraction_read = (first + len(rows)) / len(self._order)
            yield Requests.of(tally.names, {name: column.data for name, column in columns.items()})


MEANINGS = {
    "days": Meaning("The number of days of a phone's use.", 1, 3660),
    "user": Meaning("The seed of the user's habits, and of all else that is random.", 0, 1 << 62),
    "regularity": Meaning(
        "The probability that an app runs at its usual hour, and not at any waking one.", 0, 1
    ),
    "daily_requests": Meaning(
        "The requests in a day. 0 gives those of Table 4.3 of Chen's thesis in 30 days."
    ),
    "traces": Meaning("Trace files, one for each app, in place of the 11 apps of the thesis."),
    "columns": Meaning("Which column is which in those traces, written as for a flow's `columns`."),
    "journal": Meaning(
        "The share of the writes other than metadata that go to the file system's journal.", 0, 0.9
    ),
}


@dataclass(frozen=True)
class Plan:
    days: int = 30
    user: int = 1
    regularity: float = 0.9
    daily_requests: int = 0
    traces: list[str] = field(default_factory=list)
    columns: str = ""
    journal: float = 0.0

    def requests(self, folder: Path) -> "MadeTrace | pl.DataFrame":
        check_ranges("month", self)
        check_range("month.daily_requests", self.daily_requests, 0, 200_000_000 // self.days)
        if self.traces and self.daily_requests:
            raise InputError(
                "month.daily_requests does nothing with month.traces, which have their own pace: keep one"
            )
        if self.traces and self.journal:
            raise InputError("month.journal does nothing with month.traces, which have their own: keep one")
        if self.columns and not self.traces:
            raise InputError("month.columns does nothing without month.traces: remove it")
        if not self.traces:
            return _Month([self._app(number, *row) for number, row in enumerate(APPS.values())])
        import polars as pl

        return pl.concat(self._from_traces(folder)).sort("time_ns", maintain_order=True)

    def _sessions(self, draws: np.random.Generator) -> NDArray[np.int64]:
        """When an app starts: at one to three hours of each day, in their first half."""
        habits = draws.choice(_WAKING_HOURS, draws.integers(1, 4), replace=False)
        shape = self.days, len(habits)
        hours = np.where(draws.random(shape) < self.regularity, habits, draws.choice(_WAKING_HOURS, shape))
        starts = (24 * np.arange(self.days)[:, None] + hours) * _HOUR + draws.integers(_HOUR // 2, size=shape)
        return np.sort(starts, axis=None)

    def _app(
        self, number: int, reads: int, writes: int, hot_reads: int, hot_writes: int, mean_kib: float
    ) -> _Columns:
        scale = self.days * (self.daily_requests or _TABLE_REQUESTS / 30) / _TABLE_REQUESTS
        draws = np.random.default_rng([self.user, number])
        starts, count = self._sessions(draws), max(1, round(scale * (reads + writes)))
        chances = draws.random(count)
        is_write = chances < writes / (reads + writes)
        draws.random(out=chances)
        is_hot = (is_write & (chances < hot_writes / writes)) | (~is_write & (chances < hot_reads / reads))
        is_journal = is_write & ~is_hot & (chances > 1 - self.journal * (1 - hot_writes / writes))

        # Metadata and the journal come a page at a time, so the files' requests carry the rest of the mean size.
        hot_share = (hot_reads + hot_writes) / (reads + writes)
        file_pages = (mean_kib / 4 - hot_share) / (1 - hot_share)
        append_pages = (file_pages - self.journal) / (1 - self.journal)
        in_files = np.flatnonzero(~is_hot & ~is_journal)
        appends = is_write[in_files]
        means = np.where(appends, append_pages, file_pages)
        lengths = (means + draws.random(out=chances)[in_files]).astype(np.int64)
        pages = np.ones(count, np.int16)
        pages[in_files] = lengths
        room = _APP_PAGES - _METADATA_PAGES - int(append_pages) - 1
        appended = lengths * appends
        anywhere = draws.integers(room, size=count, dtype=np.int32)[in_files]
        page = draws.integers(_METADATA_PAGES, size=count, dtype=np.int32)
        page[in_files] = _METADATA_PAGES + np.where(
            appends, (np.cumsum(appended) - appended) % room, anywhere
        )
        page += number * _APP_PAGES
        kind = is_hot * np.int8(Kind.METADATA.value)
        kind[is_journal] = Kind.JOURNAL.value
        return _Columns(_arrivals(draws, starts, pages, chances), page, pages, is_write, kind)

    def _from_traces(self, folder: Path) -> "Iterator[pl.DataFrame]":
        """Each session plays the next five minutes of the app's trace, round and round, at its own addresses."""
        import polars as pl

        for number, path in enumerate(folder / Path(str(each)).expanduser() for each in self.traces):
            trace = pl.concat(read_trace(path, columns=self.columns or None)).select(
                "time_ns", "op", "offset", "size", "kind", "fua", "preflush"
            )
            if trace["time_ns"].has_nulls():
                raise InputError(f"{path} has no times, so it cannot be cut into sessions")
            windows = trace.with_columns(window=pl.col("time_ns") // _SESSION_NS).partition_by(
                "window", include_key=False
            )
            for index, start in enumerate(
                self._sessions(np.random.default_rng([self.user, number])).tolist()
            ):
                window = windows[index % len(windows)]
                yield window.with_columns(
                    pl.col("time_ns") % _SESSION_NS + start, app=pl.lit(path.name.partition(".")[0])
                )


def _arrivals(
    draws: np.random.Generator,
    starts: NDArray[np.int64],
    pages: NDArray[np.int16],
    scratch: NDArray[np.float64],
) -> NDArray[np.int64]:
    """The requests are shared evenly among the sessions. Pauses shrink in one that would otherwise be long."""
    count = len(pages)
    pause = min(_PAUSE_NS, _SESSION_NS * _BURST_REQUESTS * len(starts) / count)
    paused = np.flatnonzero(draws.random(out=scratch) < 1 / _BURST_REQUESTS)
    times = np.zeros(count + 1, np.int64)
    gaps = np.multiply(pages, _BYTE_NS * _PAGE, out=times[1:], dtype=np.int64)
    gaps += _REQUEST_NS
    gaps[paused] += (pause * draws.standard_exponential(out=scratch)[paused]).astype(np.int64)
    np.cumsum(times, out=times)
    firsts = [-(-session * count // len(starts)) for session in range(len(starts) + 1)]
    for start, (first, end) in zip(starts, pairwise(firsts), strict=True):
        times[first:end] += start - times[first]
    return times[:count]

"""Puts a stream of frames in order of time, and closes jumps of the clock."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kilnsim.errors import InputError
from kilnsim.traces.columns import MEASURED_TIMES
from kilnsim.traces.source import Tally

CLOCK_JUMP_NS = 30 * 86_400 * 10**9
"""Longer than any pause in a real trace; the week-long MSR traces pause for hours."""

SORT_WINDOW = 1 << 16
"""A record is always sorted into place if no more than this many later ones precede it."""

MAX_CLOCKS = 100


@dataclass
class _Clock:
    """One setting of the traced machine's clock. Records stamped under two settings can interleave."""

    last_stamp: int
    shift: int


class _JumpCloser:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.clocks: list[_Clock] = []
        self.latest: int | None = None

    def close(self, frame: pl.DataFrame) -> pl.DataFrame:
        stamps = frame["time_ns"].to_numpy()
        starts = [0, *(np.flatnonzero(np.abs(np.diff(stamps)) > CLOCK_JUMP_NS) + 1).tolist()]
        ends = [*starts[1:], len(stamps)]
        shifts = []
        for start, end in zip(starts, ends, strict=True):
            clock = self._clock(int(stamps[start]), frame["line"][start])
            clock.last_stamp = int(stamps[end - 1])
            shifts.append(clock.shift)
            latest = int(stamps[start:end].max()) + clock.shift
            self.latest = latest if self.latest is None else max(self.latest, latest)
        frame = self._without_times_across_jumps(frame)
        if not any(shifts):
            return frame
        shift = pl.Series(np.repeat(shifts, np.subtract(ends, starts)))
        return frame.with_columns(frame[name] + shift for name in time_columns(frame))

    def _clock(self, stamp: int, line: int) -> _Clock:
        for clock in self.clocks:
            if abs(stamp - clock.last_stamp) <= CLOCK_JUMP_NS:
                return clock
        if len(self.clocks) == MAX_CLOCKS:
            raise InputError(
                f"{self.tally.place(line)}: the time has jumped by over 30 days {MAX_CLOCKS} times. "
                "Are the format and its unit of time right?"
            )
        if self.clocks:
            self.tally.count("clock_jumps")
            jump_s = (stamp - self.clocks[-1].last_stamp) / 1e9
            self.tally.facts.setdefault("first_clock_jump", f"{jump_s:+,.0f} s at {self.tally.unit} {line}")
        self.clocks.append(_Clock(stamp, 0 if self.latest is None else self.latest - stamp))
        return self.clocks[-1]

    def _without_times_across_jumps(self, frame: pl.DataFrame) -> pl.DataFrame:
        for name in time_columns(frame)[1:]:
            across = (frame[name] - frame["time_ns"]).abs() > CLOCK_JUMP_NS
            if across.any():
                self.tally.count("measured_times_lost_to_clock_jumps", across.sum())
                frame = frame.with_columns(pl.when(~across).then(name).alias(name))
        return frame


def time_columns(frame: pl.DataFrame) -> list[str]:
    present = frame.columns
    return [name for name in ("time_ns", *MEASURED_TIMES) if name in present]


def in_time_order(tally: Tally, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Equal times keep the order of the file. Frames with no times pass through."""
    closer = _JumpCloser(tally)
    held: list[pl.DataFrame] = []
    held_rows = 0
    is_sorted = True
    previous: int | None = None
    released_until: int | None = None
    for frame in _wholly_sorted(tally, frames) if tally.sort_all else frames:
        if frame.is_empty():
            continue
        if "time_ns" not in frame.columns:
            yield frame
            continue
        frame = closer.close(frame)
        times = frame["time_ns"].to_numpy()
        if released_until is not None and times.min() < released_until:
            raise InputError(
                f"{tally.place(frame['line'][int(np.argmax(times < released_until))])}: earlier than over "
                f"{SORT_WINDOW:,} records before it. If the file joins the logs of several disks or CPUs, "
                "sort it with `kilnsim trace convert --sort`; if it joins several runs, split it"
            )
        steps = np.diff(times, prepend=times[0] if previous is None else previous)
        previous = int(times[-1])
        if (step_back := -int(steps.min())) > 0:
            is_sorted = False
            tally.count("steps_back_sorted", np.count_nonzero(steps < 0))
            tally.counts["longest_step_back_ns"] = max(tally.counts["longest_step_back_ns"], step_back)
        held.append(frame)
        held_rows += frame.height
        if not is_sorted and held_rows > SORT_WINDOW:
            ordered = _sorted(held)
            held = [ordered.head(-SORT_WINDOW), ordered.tail(SORT_WINDOW)]
            is_sorted = previous == ordered["time_ns"][-1]
        while held_rows - held[0].height >= SORT_WINDOW:
            ready = held.pop(0)
            held_rows -= ready.height
            released_until = ready["time_ns"][-1]
            yield ready
    yield from held if is_sorted else _sorted(held).iter_slices(SORT_WINDOW)


def _wholly_sorted(tally: Tally, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    # Before jumps are closed: where two logs of a month each are joined, the seam is no jump.
    parts = [frame for frame in frames if frame.height]
    if not parts:
        return
    whole = pl.concat(parts)
    if "time_ns" in whole.columns:
        tally.count("steps_back_sorted", (whole["time_ns"].diff() < 0).sum())
        whole = _sorted([whole])
    for start in range(0, whole.height, SORT_WINDOW):
        tally.fraction_read = min((start + SORT_WINDOW) / whole.height, 1.0)
        yield whole.slice(start, SORT_WINDOW)


def _sorted(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames).sort("time_ns", maintain_order=True)

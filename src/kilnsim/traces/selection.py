"""The part of a trace that one pass replays: a window, a device, the first so many requests."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from kilnsim.errors import InputError
from kilnsim.traces.clock import time_columns
from kilnsim.traces.options import ReplayOptions
from kilnsim.traces.placement import device_names
from kilnsim.traces.trace import Trace

_DEVICES_LISTED = 30


class Selection:
    def __init__(self, trace: Trace, options: ReplayOptions) -> None:
        self._trace = trace
        self._options = options
        self._device = None if options.device in (None, "all", "shared") else str(options.device)
        self._devices_seen: dict[str, None] = {}
        self._taken = 0
        self._reached_ns = 0
        self._first_ns = -(trace.first_time_ns or 0) if options.keep_start else None
        self._span_ns = 0
        self.counts: Counter[str] = Counter()

    def frames(self) -> Iterator[pl.DataFrame]:
        """Frames that are not empty, with arrivals measured from the first request taken."""
        limit, end_ns = self._options.limit, self._options.end_ns
        for frame in self._trace.frames():
            frame = self._without_empty_requests(self._on_device(self._in_window(frame)))
            if limit is not None:
                frame = frame.head(limit - self._taken)
            if frame.height:
                self._taken += frame.height
                yield self._from_zero(frame) if self._trace.has_times else frame
            if self._taken == limit or (end_ns is not None and self._reached_ns >= end_ns):
                break
        if not self._taken:
            raise InputError(self._why_empty())

    def _in_window(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self._trace.has_times:
            return frame
        self._reached_ns = frame["time_ns"][-1]
        start_ns, end_ns = self._options.start_ns, self._options.end_ns
        if end_ns is not None and end_ns <= self._reached_ns:
            frame = frame.filter(pl.col("time_ns") < end_ns)
        if start_ns:
            frame = self._keep(
                frame, frame["time_ns"] >= min(start_ns, self._reached_ns + 1), "before_window"
            )
        return frame

    def _on_device(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self._device is None:
            return frame
        if "device" not in frame.columns:
            raise InputError(f"{self._trace.tally.name} names no devices; leave out --device {self._device}")
        names = device_names(frame)
        if not self._taken:
            self._devices_seen |= dict.fromkeys(names.unique(maintain_order=True))
        return self._keep(frame, names == self._device, "on_other_devices")

    def _without_empty_requests(self, frame: pl.DataFrame) -> pl.DataFrame:
        if frame["size"].to_numpy().all():
            return frame
        return self._keep(frame, (frame["size"] > 0) | (frame["op"] == "flush"), "zero_length_skipped")

    def _keep(self, frame: pl.DataFrame, wanted: pl.Series, rest_counted_as: str) -> pl.DataFrame:
        kept = frame.filter(wanted)
        self.counts[rest_counted_as] += frame.height - kept.height
        return kept

    def _from_zero(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self._first_ns is None:
            self._first_ns = frame["time_ns"][0]
        self._span_ns = frame["time_ns"][-1] - self._first_ns
        return frame.with_columns(pl.col(time_columns(frame)) - self._first_ns) if self._first_ns else frame

    def _why_empty(self) -> str:
        name = self._trace.tally.name
        if self._devices_seen and self._device not in self._devices_seen:
            listed = [repr(device) for device in self._devices_seen][:_DEVICES_LISTED]
            return (
                f"{name} has no requests for the device {self._device!r}. "
                f"Choose all, shared or one of its {len(self._devices_seen)} devices: {', '.join(listed)}"
            )
        if self.counts["zero_length_skipped"]:
            return f"{name} has only requests of length 0"
        if self._reached_ns < self._options.start_ns:
            return f"{name} lasts {self._reached_ns / 1e9:g} s, and so ends before the window starts"
        return f"{name} has no requests in the window; widen it"

    def period_ns(self) -> int:
        """From the start of one pass to that of the next, which follows after one mean gap."""
        if self._options.keep_start:
            return self._span_ns
        return self._span_ns + self._span_ns // max(self._taken - 1, 1)

    def fraction_done(self) -> float:
        limit, end_ns = self._options.limit, self._options.end_ns
        by_limit = self._taken / limit if limit else 0
        by_window = self._reached_ns / end_ns if end_ns else 0
        return min(max(self._trace.tally.fraction_read, by_limit, by_window), 1.0)

"""Turns a trace into batches for the core: selected, repeated, scaled in time and fitted to the device."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim._core import Requests, TracedZones, ZoneFlattening, ZoneSurvey
from kilnsim.errors import InputError, warn
from kilnsim.support.batch import Batch
from kilnsim.support.numbering import Numbering
from kilnsim.support.sizes import size_texts
from kilnsim.traces.app_streams import AppStreams
from kilnsim.traces.options import ReplayOptions
from kilnsim.traces.placement import Folding, SideBySide
from kilnsim.traces.recording import Recording
from kilnsim.traces.selection import Selection
from kilnsim.traces.trace import Trace, TraceLike
from kilnsim.traces.zones import UnknownZonesError, ZonePlacement, ZoneRoom, signs_in, survey_zones

if TYPE_CHECKING:
    from kilnsim.traces.compaction import Compaction

__all__ = ["Replay", "ReplayOptions"]

_LATEST_NS = 1 << 62
_ROWS_KEPT = 1 << 16
"""A trace no longer than this is read once, however often it is repeated or surveyed."""


class Replay:
    def __init__(
        self,
        source: TraceLike,
        options: ReplayOptions,
        capacity: int,
        new_space: dict[Any, Any] | None = None,
        *,
        can_wait: bool = True,
        apps: Numbering | None = None,
        app_streams: AppStreams | None = None,
        zone_room: ZoneRoom | None = None,
    ) -> None:
        """Without `can_wait` the run has no completions to wait for, and keeps the trace's own times.

        A run's flows share `apps`, and `app_streams`, which stands in for hints if the trace has none.
        `zone_room` is given where the flow runs straight on a device's zones.
        """
        self._source = source
        self._options = options
        self._capacity = capacity
        self._trace = self._open()
        self._name = self._trace.tally.name
        self.has_times = self._trace.has_times
        has_window = options.start_ns or options.end_ns is not None
        if not self.has_times and (options.time_scale != 1 or options.keep_start or has_window):
            raise InputError(
                f"{self._name} has no times to scale or to take a window of; limit takes a part of it"
            )
        if not self.has_times and options.replay:
            raise InputError(
                f"{self._name} has no times, so it runs as a closed loop: remove replay = {options.replay!r}"
            )
        self._can_wait = can_wait
        self.think_scale: float | None = None
        """Set by the first batch of a dependent replay. Its times are then unscaled, for the core to scale."""
        self._apps, self._files = apps or Numbering(), Numbering()
        self.apps = self._apps.names
        self._app_streams = app_streams
        self._stream_of_app: dict[str, int] = {}
        self.fraction_done = 0.0
        self._first_pass = Selection(self._trace, options)
        self._kept: list[Requests] | None = None
        self._side_by_side = SideBySide(self._survey) if options.device in (None, "all") else None
        self._fit: Folding | Compaction | None = None
        self._counts: Counter[str] = Counter()
        self._has_begun = False
        self._image = None
        if options.image:
            from kilnsim.traces.images.placement import ImagePlacement

            self._image = ImagePlacement(
                Path(options.image),
                options.guest_image,
                {} if new_space is None else new_space,
                options.guest_paths(),
            )
        self._ageing: Replay | None = None
        if options.age_with:
            self._ageing = Replay(
                Path(options.age_with),
                options.of_ageing(),
                capacity,
                can_wait=can_wait,
                apps=self._apps,
                app_streams=app_streams,
            )
        self._aged_for: Replay | None = None
        self._zone_placement: ZonePlacement | None = None
        self._keeps_zone_rules = False
        if zone_room:
            self._place_on_zones(zone_room)

    @property
    def _main(self) -> "Replay":
        return self._aged_for or self

    def _place_on_zones(self, room: ZoneRoom) -> None:
        signs = signs_in(self._as_recorded())
        self._keeps_zone_rules = not signs.changes
        if not (signs.operations or self._options.zone_size):
            return
        if self._image or self._options.fit == "fold":
            key = "image" if self._image else 'fit = "fold"'
            raise InputError(
                f'{key} would move {self._name} off its zones: remove it, or set zns.host_layer = "log"'
            )
        survey = survey_zones(self._name, self._trace.format, self._as_recorded, signs, self._options)
        self._zone_placement, self._side_by_side = ZonePlacement(self._name, survey, room), None

    def zones(self) -> TracedZones | None:
        """None unless it can run straight on the device's zones."""
        if placement := self._main._zone_placement:
            return placement.plan(lays_out=self._ageing is None)
        return TracedZones() if self._main._keeps_zone_rules else None

    @cached_property
    def _zone_survey(self) -> ZoneSurvey | None:
        """For a device without zones, once the trace turns out to have some."""
        signs = signs_in(self._as_recorded())
        try:
            return survey_zones(self._name, self._trace.format, self._as_recorded, signs, self._options)
        except UnknownZonesError as error:
            warn(f"{error}. Its resets are left out")
            return None

    def _for_the_device(self, parts: Iterable[Requests], counts: Counter[str]) -> Iterator[Requests]:
        """Of one pass: on the device's zones, or with no zone operations."""
        placement, flattening = self._main._zone_placement, None
        for part in parts:
            if not placement and not flattening and part.has_zone_operations():
                flattening = ZoneFlattening(self._main._zone_survey)
            changer = placement or flattening
            changed = changer.apply(part) if changer else part
            if flattening:
                counts["resets_as_discards"] = flattening.discards
                counts["zone_operations_left_out"] = flattening.left_out
            if len(changed):
                yield changed

    def ageing(self) -> "Replay | None":
        """The replay of `age_with`, in this one's addresses and numbers of files. Ask once this one has begun."""
        if other := self._ageing:
            other._side_by_side, other._fit = self._side_by_side, self._fit
            other._image, other._files, other._aged_for = self._image, self._files, self
        return other

    def _open(self) -> Trace:
        if isinstance(self._source, Recording):
            return self._source.open()
        return Trace(self._source, **self._options.reading())

    def _own_requests(self) -> Iterable[Requests]:
        return self._kept or Selection(self._open(), self._options).requests()

    def _as_recorded(self) -> Iterator[Requests]:
        if self._ageing:
            yield from self._ageing._own_requests()
        yield from self._own_requests()

    def _survey(self) -> Iterator[Requests]:
        for replay in filter(None, (self, self._ageing)):
            yield from self._for_the_device(replay._own_requests(), Counter())

    def _read_first_pass(self) -> Iterator[Requests]:
        """Reads far enough to learn whether the trace is small, and keeps it if so."""
        parts, start, rows = self._first_pass.requests(), [], 0
        for part in parts:
            start.append(part)
            rows += len(part)
            if rows > _ROWS_KEPT:
                break
        else:
            self._kept = start
        self._choose_replay(start)
        if any(part.first_with_stream() is not None for part in start):
            self._app_streams = None
        return _chained(start.copy(), parts)

    def _choose_replay(self, start: list[Requests]) -> None:
        asked = self._options.replay
        has_completions = self.has_times and any(part.has_completions() for part in start)
        if asked == "dependent" and not has_completions:
            which = "its requests" if self._kept else f"its first {_ROWS_KEPT:,} requests"
            raise InputError(
                f"{self._name} has no completion times for {which}, and a dependent replay waits for "
                "those: use --replay timestamps, or --queue-depth N for a closed loop"
            )
        if has_completions and asked != "timestamps" and self._can_wait:
            self.think_scale = self._options.time_scale

    def batches(self) -> Iterator[Batch]:
        """Times start at 0 and never decrease, and every range lies inside the capacity."""
        if self._has_begun:
            raise RuntimeError("a Replay streams once; make another")
        self._has_begun = True
        options, selection = self._options, self._first_pass
        parts = self._read_first_pass()
        if options.fit == "fold":
            self._fit = Folding(self._capacity)
        elif options.fit == "compact" and self._fit is None and not self._main._zone_placement:
            from kilnsim.traces.compaction import Compaction

            self._fit = Compaction(self._name, map(self._placed, self._survey()), self._capacity)
        for passes_done in range(options.repeat):
            if passes_done and self._kept:
                parts = iter(self._kept)
            elif passes_done:
                selection = Selection(self._open(), options)
                parts = selection.requests()
            counts = Counter[str]() if passes_done else self._counts
            for part in self._for_the_device(parts, counts):
                batch = self._batch(self._placed(part), passes_done * self._first_pass.period_ns(), counts)
                self.fraction_done = (passes_done + selection.fraction_done()) / options.repeat
                if len(batch.op):
                    yield batch
            if not passes_done:
                self._warn()
        self.fraction_done = 1.0

    def _placed(self, requests: Requests) -> Requests:
        placed = self._side_by_side.place(requests) if self._side_by_side else requests
        return self._image.place(placed, self._trace.tally) if self._image else placed

    def _batch(self, requests: Requests, pass_start_ns: int, counts: Counter[str]) -> Batch:
        self._check_fit(requests)
        scale = self._options.time_scale
        if requests and (requests.time(-1) + pass_start_ns) * max(scale, 1) >= _LATEST_NS:
            raise InputError(f"{self._name} would last over 146 years; lower time_scale or repeat")
        is_dependent = self.think_scale is not None
        batch = Batch._make(
            requests.batch(
                pass_start_ns,
                1 if is_dependent else scale,
                is_dependent,
                self._apps.number,
                self._files.number,
                self._hint_by_app(requests),
            )
        )
        return self._fit.apply(batch, counts) if self._fit else batch

    def _hint_by_app(self, requests: Requests) -> Callable[[str], int] | None:
        if (streams := self._app_streams) is None:
            return None
        if (row := requests.first_with_stream()) is None:
            return lambda app: self._stream_of_app.setdefault(app, streams.of(app))
        if self._stream_of_app:
            raise InputError(
                f"{self._trace.tally.place(requests.line(row))}: the first placement hint comes this late, and "
                "the apps have stood in for hints so far. --set flow.stream=0 uses the trace's own alone"
            )
        self._app_streams = None
        return None

    def _check_fit(self, requests: Requests) -> None:
        if self._main._zone_placement:
            return
        if self._fit is None:
            if (row := requests.first_ending_beyond(self._capacity)) is not None:
                end = requests.column("offset")[row] + requests.column("size")[row]
                raise InputError(self._does_not_fit(requests.line(row), end))
        elif (row := requests.first_transfer_over(self._fit.span)) is not None:
            needed, available = size_texts(requests.column("size")[row], self._fit.span)
            raise InputError(
                f"{self._trace.tally.place(requests.line(row))}: this request of "
                f"{needed} is larger than the device, which holds {available}; use a larger device"
            )

    def _does_not_fit(self, line: int, end: int) -> str:
        needed, available = size_texts(end, self._capacity)
        message = (
            f"{self._trace.tally.place(line)}: this request ends at {needed}, beyond the device's "
            f"{available}. Use a larger device, --fit compact (squeezes out untouched space) "
            "or --fit fold (wraps addresses round)"
        )
        if self._side_by_side and self._side_by_side.bases:
            message += (
                f". The trace's {len(self._side_by_side.bases)} devices lie side by side; "
                "--device NAME takes one, and --device shared overlays them as MQSim does"
            )
        return message

    def _warn(self) -> None:
        self._trace.warn_of_repairs()
        if count := self._first_pass.counts["zero_length_skipped"]:
            warn(f"{self._name}: left out {count:,} request(s) of length 0")
        if count := self._counts["discards_of_untouched_space_skipped"]:
            warn(f"{self._name}: left out {count:,} discard(s) of space that compacting removed")
        if self._options.device is None and self._side_by_side and self._side_by_side.bases:
            warn(
                f"{self._name} has {len(self._side_by_side.bases)} devices, replayed side by side. "
                "Choose with --device NAME, all or shared"
            )

    def notes(self) -> dict[str, object]:
        """The format, and counts of all that was repaired, moved or left out in one pass."""
        notes = self._trace.notes() | dict(+self._first_pass.counts) | dict(+self._counts)
        if self._side_by_side and self._side_by_side.bases:
            notes["device_offsets"] = dict(self._side_by_side.bases)
        if self._fit:
            notes |= {"fit_alignment_bytes": self._fit.alignment, "fit_span_bytes": self._fit.span}
        if self._zone_placement:
            notes |= self._zone_placement.notes()
        if self._stream_of_app:
            notes["streams_of_apps"] = [[app, stream] for app, stream in self._stream_of_app.items()]
        if self._ageing:
            notes["age_with"] = self._ageing.notes()
        return notes


def _chained(start: list[Requests], rest: Iterator[Requests]) -> Iterator[Requests]:
    while start:
        yield start.pop(0)
    yield from rest

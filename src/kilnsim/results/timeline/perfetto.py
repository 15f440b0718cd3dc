"""Writes a timeline as Perfetto's track events."""

import heapq
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from kilnsim.errors import warn
from kilnsim.results.result import Result
from kilnsim.results.text import printable
from kilnsim.results.timeline.records import Recording
from kilnsim.results.timeline.slices import Slice, Timeline
from kilnsim.results.timeline.window import Window
from kilnsim.support.outputs import kinds, replacing
from kilnsim.support.progress import ShowProgress

FORMAT_VERSION = 1
_EVENTS_AT_ONCE = 20_000

_Event = tuple[int, int, Slice | None]
"""A time, a track, and the slice that begins; or None, where the track's innermost one ends."""


def write_timeline(recording: Recording, result: Result, path: Path, progress: ShowProgress) -> None:
    protos = import_module("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    progress("timeline", 0)
    window = recording.window
    if recording.is_cut_short:
        warn(f"the timeline is full, and shows only {window}: choose a part with --timeline-window")
    elif not recording.requests and not recording.commands:
        whole = Window(0, round(1e9 * (result["simulated_s"] + result["drain_s"])))
        warn(f"nothing happened in the timeline's window; the run is {whole}")

    trace = protos.Trace()
    events = _describe_tracks(trace, Timeline(recording, result), _window_slice(window, result))
    events.sort(key=lambda event: event[0])  # stable, so that slices stay nested
    begins, ends = protos.TrackEvent.TYPE_SLICE_BEGIN, protos.TrackEvent.TYPE_SLICE_END
    with replacing(path, kinds.TIMELINE) as scratch, scratch.open("wb") as stream:
        for first in range(0, len(events), _EVENTS_AT_ONCE):
            progress("timeline", first / len(events))
            for time, track, begun in events[first : first + _EVENTS_AT_ONCE]:
                # Work that the warm-up left may have begun before time 0, which Perfetto does not have.
                event = trace.packet.add(timestamp=max(0, time), trusted_packet_sequence_id=1).track_event
                event.track_uuid, event.type = track, begins if begun else ends
                if begun:
                    _fill(event, begun)
            stream.write(trace.SerializeToString())
            trace = protos.Trace()


def _window_slice(window: Window, result: Result) -> Slice:
    details = {
        "device": " + ".join([result["device"], *result["with"]]),
        "workload": result["workload.name"],
        **{key: str(result[key]) for key in ("seed", "version")},
        "format_version": FORMAT_VERSION,
    }
    return Slice("window", window.start, max(window.start, window.end), details)


def _describe_tracks(trace: Any, timeline: Timeline, window: Slice) -> list[_Event]:
    def describe(name: str, **fields: Any) -> int:
        uuid = len(trace.packet) + 1
        trace.packet.add(
            trusted_packet_sequence_id=1, track_descriptor={"uuid": uuid, "name": name, **fields}
        )
        return uuid

    events = list(_events(window, describe("Window")))
    ranks = {track: rank for rank, track in enumerate(sorted(timeline.tracks))}
    groups: dict[str, int] = {}
    for track, slices in timeline.tracks.items():
        if track.group not in groups:
            groups[track.group] = describe(track.group, child_ordering="EXPLICIT")
        for lane in _lanes(slices):
            uuid = describe(
                f"{track.kind} {track.number}",
                parent_uuid=groups[track.group],
                sibling_order_rank=ranks[track],
            )
            events += (event for each in lane for event in _events(each, uuid))
    return events


def _lanes(slices: list[Slice]) -> list[list[Slice]]:
    """Slices on one track may not overlap. Perfetto shows tracks of one name as one."""
    lanes: list[list[Slice]] = []
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for each in sorted(slices, key=lambda each: (each.start, each.end)):
        while busy and busy[0][0] <= each.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(lanes))
            lanes.append([])
        lane = heapq.heappop(free)
        lanes[lane].append(each)
        heapq.heappush(busy, (each.end, lane))
    return lanes


def _events(whole: Slice, track: int) -> Iterator[_Event]:
    yield whole.start, track, whole
    for part in whole.parts:
        yield from _events(part, track)
    yield whole.end, track, None


def _fill(event: Any, begun: Slice) -> None:
    event.name = begun.name
    if begun.arrows:
        event.flow_ids.extend(begun.arrows)
    for name, value in begun.details.items():
        if value or type(value) in (int, float):
            _annotate(event.debug_annotations.add(name=name), value)


def _annotate(annotation: Any, value: object) -> None:
    match value:
        case bool():
            annotation.bool_value = value
        case int():
            annotation.int_value = value
        case float():
            annotation.double_value = value
        case list():
            for item in value:
                annotation.array_values.add(int_value=item)
        case dict():
            for name, item in value.items():
                annotation.dict_entries.add(name=name, double_value=item)
        case _:
            annotation.string_value = printable(str(value))

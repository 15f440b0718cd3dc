"""A recording as slices on tracks, with arrows between them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kilnsim.results.geometry import Geometry
from kilnsim.results.request_columns import request_name
from kilnsim.results.result import Result
from kilnsim.results.timeline.blame import Blame
from kilnsim.results.timeline.records import PROGRAM, READ, Command, Job, Recording, Stall


class Track(NamedTuple):
    group: str
    kind: str
    number: int


@dataclass(slots=True, eq=False)
class Slice:
    name: str
    start: int
    end: int
    details: dict[str, Any] = field(default_factory=dict)
    parts: list["Slice"] = field(default_factory=list)
    """In order, and within it."""
    arrows: list[int] = field(default_factory=list)
    """Each number is on two slices."""


class Timeline:
    def __init__(self, recording: Recording, result: Result) -> None:
        self.tracks: dict[Track, list[Slice]] = {}
        self._recording, self._blame, self._arrows = recording, Blame(recording), 0
        self._geometry = Geometry.of(result["config"])
        self._flows = [flow["name"] for flow in result["flows"]]
        self._on_die = {command: self._command(command) for command in recording.commands}
        slowest = {(request["flow"], request["number"]) for request in result["slowest"][:1]}
        for request in recording.requests:
            self._add_request(request, (request["flow"], request["number"]) in slowest)
        jobs = {job.number: self._add_job(job) for job in recording.jobs}
        self._add_commands(jobs)
        for die, start, end in recording.decodings:
            self._add(Track("Channels", "decoder", die % self._geometry.channels), Slice("ECC", start, end))

    def _add(self, track: Track, added: Slice) -> Slice:
        self.tracks.setdefault(track, []).append(added)
        return added

    def _link(self, one: Slice, others: Iterable[Command]) -> None:
        for other in dict.fromkeys(others):
            self._arrows += 1
            one.arrows.append(self._arrows)
            self._on_die[other].arrows.append(self._arrows)

    def _add_request(self, request: Mapping[str, Any], is_slowest: bool) -> None:
        recording, key = self._recording, (request["flow"], request["number"])
        start, end = request["arrival_ns"], request["completed_ns"]
        name = request_name(request)
        details = {
            **{column: request[column] for column in ("number", "offset", "size", "app", "kind", "failed")},
            "flow": self._flows[request["flow"]],
            "parts_us": _in_us({part: request[f"{part}_ns"] for part in recording.parts}),
            "waited_behind_us": _in_us(self._blame.of_request(key)),
        }
        if start < recording.window.start or end > recording.window.end:
            details["note"] = "It is partly outside the window, where its flash operations are not shown."
        whole = Slice(name + " (slowest)" * is_slowest, start, end, details)
        if request["taken_ns"] > start:
            whole.parts.append(Slice("in the host", start, request["taken_ns"]))
        meanwhile = Counter[str]()
        for stall in _merged(recording.stalls.get(key, [])):
            meanwhile += self._blame.held(None, stall.start, stall.end)
            whole.parts.append(Slice("waiting for room", stall.start, stall.end))
            self._link(whole.parts[-1], recording.commands_of.get(stall.ended_by, [])[-1:])
        details["die_time_while_waiting_for_room_us"] = _in_us(meanwhile)

        awaited = recording.flash_behind([operation for _, operation in recording.waits.get(key, [])])
        commands = dict.fromkeys(
            command for operation in awaited for command in recording.commands_of[operation]
        )
        self._link(whole, commands)
        for command in commands:
            self._on_die[command].details.setdefault("requests", []).append(request["number"])
        self._add(Track("Queues", "queue", request["flow"] % recording.queues), whole)

    def _add_job(self, job: Job) -> Slice:
        details = {"block": job.block, "reads": job.reads, "programs": job.programs, "erases": job.erases}
        track = Track("Background jobs", f"{job.name}, die", job.die)
        return self._add(track, Slice(job.name, job.start, job.end, details))

    def _command(self, command: Command) -> Slice:
        operations, geometry = command.operations, self._geometry
        details = {
            "planes": [each.block % geometry.planes // geometry.dies for each in operations],
            "blocks": [each.block for each in operations],
            "pages": [each.page for each in operations if each.kind in (READ, PROGRAM)],
        }
        parts = [part for part in _phases(command) if part.end > part.start]
        return Slice(command.name, command.start, command.end, details, parts)

    def _add_commands(self, jobs: Mapping[int, Slice]) -> None:
        recording = self._recording
        latest: dict[int, Command] = {}
        for command, held in self._on_die.items():
            self._add(Track("Dies", "die", command.die), held)
            channel = Track("Channels", "channel", command.die % self._geometry.channels)
            for part in held.parts:
                if part.name in ("command", "data in", "data out"):
                    self._add(
                        channel,
                        Slice(f"{command.name}: {part.name}", part.start, part.end, {"die": command.die}),
                    )

            since = min(self._waiting_since(command, each.key, each.since) for each in command.operations)
            held.details["waited_us"] = (command.start - since) / 1000
            held.details["waited_behind_us"] = _in_us(self._blame.held(command.die, since, command.start))
            ahead = [latest[command.die]] if command.die in latest and latest[command.die].end > since else []
            needed = [
                recording.commands_of[key][-1]
                for each in command.operations
                if recording.commands_of[each.key][0] is command
                for key in recording.needed_by(each.key)
            ]
            self._link(held, ahead + needed)
            for number in {each.job for each in command.operations} & jobs.keys():
                self._link(jobs[number], [command])
            latest[command.die] = command

    def _waiting_since(self, command: Command, key: int, emitted: int) -> int:
        commands = self._recording.commands_of[key]
        place = commands.index(command)
        return commands[place - 1].end if place else emitted


def _phases(command: Command) -> Iterator[Slice]:
    kind = command.operations[0].kind
    opening = "resuming" if command.is_resumed else "data in" if kind == PROGRAM else "command"
    yield Slice(opening, command.start, command.array_start)
    yield Slice("array", command.array_start, command.array_end)
    reached = command.array_end
    for start, end in command.unloads:
        yield Slice("waiting for the channel", reached, start)
        yield Slice("data out", start, end)
        reached = end
    yield Slice("waiting for the channel" if kind == READ else "suspending", reached, command.end)


def _merged(stalls: list[Stall]) -> list[Stall]:
    """A request's pieces wait side by side."""
    merged: list[Stall] = []
    for stall in sorted(stalls):
        if merged and stall.start <= merged[-1].end:
            stall = max(stall, merged[-1], key=lambda each: each.end)._replace(start=merged.pop().start)
        merged.append(stall)
    return merged


def _in_us(times: Mapping[str, int]) -> dict[str, float]:
    return {name: time / 1000 for name, time in sorted(times.items(), key=lambda item: -item[1]) if time}

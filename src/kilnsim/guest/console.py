"""Follows the guest's console: how far it is, what it measured, and whether it has died."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from kilnsim.errors import RunError
from kilnsim.support.sizes import size_text

_REPORT = re.compile(
    r"@kilnsim (stage \w+|app \S+ \d+ \d+ \d+|total \d+ \d+|io \w+ \d+ \d+ \d+|launch \S+ \d+ \d+ \d+"
    r"|steps \S+ \d+ \d+ \d+|paging \d+ \d+ \d+ \d+|writing \d+ \d+|window begins|window ends|error .*|failed|done)$"
)
_STAMP = r"\[ *\d+\.\d+\](?:\[ *\w+\])? "  # Android's kernels add the caller
_PANIC = re.compile(rf"(?:^|{_STAMP})Kernel panic - not syncing: (.*)")
_END_OF_PANIC = re.compile(r"end Kernel panic|Rebooting in \d+ seconds|Reboot failed")
_FIND_THE_TRACE = "the call trace is in the console's log, which --out keeps (--console in `guest run`)"
# Linux carries on after these, and the job may end well, but its times and its data would be wrong.
_DEVICE_FAULT = re.compile(
    rf"(?:^|{_STAMP})(.* error, dev (?:nvme|sd|tagged)\w*, sector \d+|nvme .* QID \d+ timeout.*"
    r"|ufshcd .*(?:abort|err_handler|OCS error).*)"
)
_KERNEL_LINE = re.compile(_STAMP)
_LINES_SHOWN = 12


@dataclass(frozen=True)
class AppTime:
    name: str
    uid: int
    elapsed_s: float
    busy_s: float
    """The elapsed time less the app's pauses."""


@dataclass(frozen=True)
class StepTimes:
    """Of one message, page, photo, package or launch."""

    app: str
    median_s: float
    p99_s: float
    max_s: float


@dataclass(frozen=True)
class DirectIo:
    op: str
    requests: int
    mean_us: float
    elapsed_s: float


@dataclass(frozen=True)
class Launch:
    app: str
    time_s: float
    bytes_read: int
    major_faults: int


@dataclass(frozen=True)
class Paging:
    """While the apps ran."""

    bytes_evicted: int
    """From the page cache, for want of memory."""
    bytes_refaulted: int
    bytes_swapped_out: int
    bytes_swapped_in: int


@dataclass(frozen=True)
class Writing:
    """While the apps ran."""

    bytes_by_apps: int
    """What they passed to write()."""
    bytes_moved: int
    """By F2FS's garbage collection."""


@dataclass
class GuestReport:
    """Times are on the guest's clock."""

    apps: list[AppTime] = field(default_factory=list)
    elapsed_s: float = 0.0
    """From the first app's start to the end of the last write-back."""
    final_sync_s: float = 0.0
    direct_io: list[DirectIo] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    paging: Paging | None = None
    output: list[str] = field(default_factory=list)
    """What the job's programs printed."""
    steps: list[StepTimes] = field(default_factory=list)
    writing: Writing | None = None
    notes: list[str] = field(default_factory=list)
    """How the run was set up for its device."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        width = max((len(app.name) for app in self.apps), default=0)
        direct = [f"direct-io: {io.requests:,} {io.op}s, mean {io.mean_us:.1f} us" for io in self.direct_io]
        apps = [
            f"{app.name:{width}}  UID {app.uid:5}  {app.elapsed_s:10.6f} s, busy {app.busy_s:.6f} s"
            for app in self.apps
        ]
        figures = [*direct, *apps, *self._launch_lines(), *self._paging_lines(), *self._writing_lines()]
        return "\n".join([*self.notes, *self.output, *figures])

    def _launch_lines(self) -> Iterator[str]:
        for name in dict.fromkeys(launch.app for launch in self.launches):
            launches = [launch for launch in self.launches if launch.app == name]
            times_ms = [1e3 * launch.time_s for launch in launches]
            read_mib = statistics.fmean(launch.bytes_read for launch in launches) / 2**20
            yield (
                f"{name}: a launch took {statistics.fmean(times_ms):.1f} ms ({min(times_ms):.1f} to {max(times_ms):.1f}), "
                f"and read {read_mib:.1f} MiB"
            )

    def _paging_lines(self) -> Iterator[str]:
        if (paging := self.paging) and (paging.bytes_evicted or paging.bytes_swapped_out):
            yield (
                f"for want of memory, {paging.bytes_evicted / 2**20:,.0f} MiB left the page cache, "
                f"and {paging.bytes_swapped_out / 2**20:,.0f} MiB went to swap"
            )

    def _writing_lines(self) -> Iterator[str]:
        if (writing := self.writing) and writing.bytes_moved:
            yield (
                f"the apps wrote {size_text(writing.bytes_by_apps)}, and F2FS's garbage collection moved "
                f"{size_text(writing.bytes_moved)}, which the device counts as the host's writes"
            )


class Console:
    """Feed it the console's bytes as they come, and stop the machine once it has `ended`."""

    def __init__(self, stage: str = "booting", *, awaits_job: bool = True) -> None:
        """Without `awaits_job` the guest is not ours, and need not say that it has finished."""
        self.stage = stage
        self._awaits_job = awaits_job
        self.ended = False
        self.is_panicking = False
        """It has ended, and Linux is still printing why."""
        self.is_measuring = False
        """Under a host that learns it from the console."""
        self._report = GuestReport()
        self._failure = ""
        self._unfinished = b""
        self._lines: list[str] = []

    def feed(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            self._read(line.decode(errors="replace").rstrip("\r"))

    def report(self) -> GuestReport:
        """Raises RunError unless the job ran to its end."""
        if self._failure:
            raise self.error(self._failure)
        if self._awaits_job and not self.ended:
            raise self.error("the machine stopped before the guest had finished")
        return self._report

    def error(self, cause: str) -> RunError:
        last = "".join(f"\n  {line}" for line in self._lines[-_LINES_SHOWN:])
        return RunError(f"{cause} (stage: {self.stage})" + (f". The console ends:{last}" if last else ""))

    def _read(self, line: str) -> None:
        if found := _REPORT.search(line):
            self._take(*found[1].split(" "))
            line = line[: found.start()]
        elif found := _PANIC.search(line):
            mend = "give it more memory" if "memory" in found[1] else _FIND_THE_TRACE
            self._failure = f"the guest's kernel panicked: {found[1]}; {mend}"
            self.ended = self.is_panicking = True
        elif _END_OF_PANIC.search(line):
            self.is_panicking = False
        elif found := _DEVICE_FAULT.search(line):
            self._failure = self._failure or f"the device failed a command, or left it unanswered: {found[1]}"
        elif "@kilnsim " in line:
            self._failure = self._failure or f"other output has garbled the guest's report: {line}"
        if line:
            self._lines.append(line)
            if self.stage != "booting" and not _KERNEL_LINE.match(line):
                self._report.output.append(line)

    def _take(self, *words: str) -> None:
        match words:
            case "stage", stage:
                self.stage = stage
            case "app", name, uid, elapsed, paused:
                busy = int(elapsed) - int(paused)
                self._report.apps.append(AppTime(name, int(uid), int(elapsed) / 1e9, busy / 1e9))
            case "total", elapsed, final_sync:
                self._report.elapsed_s = int(elapsed) / 1e9
                self._report.final_sync_s = int(final_sync) / 1e9
            case "io", op, requests, mean, elapsed:
                self._report.direct_io.append(
                    DirectIo(op, int(requests), int(mean) / 1e3, int(elapsed) / 1e9)
                )
            case "launch", name, elapsed, read, faults:
                self._report.launches.append(Launch(name, int(elapsed) / 1e9, int(read), int(faults)))
            case "paging", *counts:
                self._report.paging = Paging(*map(int, counts))
            case "steps", name, *times:
                self._report.steps.append(StepTimes(name, *(int(time) / 1e9 for time in times)))
            case "writing", *counts:
                self._report.writing = Writing(*map(int, counts))
            case "window", edge:
                self.is_measuring = edge == "begins"
            case "error", *cause:
                self._failure = self._failure or " ".join(cause)
            case ("failed",):
                self._failure = self._failure or "a step of the guest's job failed"
                self.ended = True
            case ("done",):
                self.ended = True

"""One run in QEMU: from a device and what the guest is to run, to the usual results."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import RunError
from kilnsim.fullsystem import embed
from kilnsim.fullsystem.attachment import Attachment
from kilnsim.fullsystem.guest_run import GuestRun
from kilnsim.fullsystem.library import EmbeddedDevice
from kilnsim.fullsystem.linux import Linux
from kilnsim.fullsystem.own_system import OwnSystem
from kilnsim.fullsystem.qemu.installation import find_qemu
from kilnsim.fullsystem.qemu.machine import CONSOLE, Machine
from kilnsim.fullsystem.qemu.process import Limits, Process
from kilnsim.fullsystem.vfio import Clock, opened_server
from kilnsim.guest import cpio
from kilnsim.guest.build import Guest, Progress, sources
from kilnsim.guest.console import Console, GuestReport
from kilnsim.guest.workload import load_workload
from kilnsim.results.result import Result
from kilnsim.simulation.state import apps_in
from kilnsim.support.outputs import kinds


@dataclass(frozen=True)
class Run:
    config: DeviceConfig
    attachment: Attachment
    machine: Machine
    start: embed.Start
    patience_s: float | None = None
    """By default that of Limits, beyond the longest pause that an app can take."""
    timeout_s: float = Limits.timeout_s
    qemu: Path | None = None
    verify: bool = False
    trace: Path | None = None
    out: Path | None = None
    progress: Progress = lambda step: None
    at_end: Callable[[EmbeddedDevice], None] = lambda device: None
    """May read the disk, once the guest has finished."""


def run_guest(run: Run, workload: str | Path, guest: Guest | None = None) -> tuple[Result, GuestReport]:
    """Our guest's apps. Its report is also in the result, under `guest`."""
    work = load_workload(workload, apps_in(run.start.state))
    with ExitStack() as stack:
        steps = _Steps(run, stack, [Path(workload)])
        guest = steps.set_up_guest(workload, work, guest, run.machine.cpus)
        job = run.attachment.job(work, steps.config).encode()
        files = {"job": job, "lib/kilnsim/vfio.sh": (sources() / "system/vfio.sh").read_bytes()}
        ramdisk = steps.scratch / "ramdisk"
        ramdisk.write_bytes(guest.initramfs.read_bytes() + cpio.archive(files))
        linux = Linux(guest.kernel, ramdisk, guest.command_line("vfio"), guest.kernel_release)
        console, was_measuring = Console(), False
        for _ in steps.boot(linux, console, work.longest_pause_s):
            if console.is_measuring != was_measuring:
                steps.end_measuring() if was_measuring else steps.begin_measuring()
                was_measuring = console.is_measuring
            if console.ended and not console.is_panicking:
                break
        return steps.finish_with(linux, console)


def run_own_system(run: Run, system: OwnSystem) -> tuple[Result, GuestReport]:
    """It runs until its console shows `until`, or it turns itself off."""
    with ExitStack() as stack:
        steps = _Steps(run, stack, system.files)
        linux = system.linux(steps.scratch, run.machine.memory_mib)
        if run.attachment == Attachment("nvme", "intx"):
            linux = replace(linux, command_line=f"pci=nomsi {linux.command_line}")
        steps.set_up_system(system)
        console, cues, unread = Console("running your system", awaits_job=False), system.cues(False), b""
        for printed in steps.boot(linux, console):
            unread += printed
            while cues and (text := cues[0][0].encode()) in unread:
                unread = unread.partition(text)[2]
                if cues.pop(0)[1] == "measure-from":
                    steps.begin_measuring()
            unread = unread[-len(cues[0][0].encode()) :] if cues else b""
            if (console.ended and not console.is_panicking) or (system.until and not cues):
                break
        console.report()
        if cues:
            raise console.error(f"the system stopped before it printed {cues[0][0]!r}")
        steps.end_measuring()
        return steps.finish_with(linux, console)


class _Steps(GuestRun):
    def __init__(self, run: Run, stack: ExitStack, inputs: list[Path]) -> None:
        super().__init__(run, run.attachment, "qemu", kinds.QEMU_FOLDER, stack, inputs)
        self._run, self._stack = run, stack
        self._instructions_before = self._instructions = 0
        (self.folder / CONSOLE).touch()

    def boot(
        self, linux: Linux, console: Console, longest_pause_s: float = 0
    ) -> Generator[bytes, None, None]:
        """The figures count from here, unless `begin_measuring` is called."""
        run = self._run
        (self.folder / "device.txt").write_text(embed.settings_text(self.config))
        self._qemu = find_qemu(run.qemu, run.progress)
        server = self._stack.enter_context(
            opened_server(self.config, run.start.seed, run.attachment.controller, Clock.GUEST)
        )
        self._device = server.device
        self._device.load(self.snapshot)
        self.snapshot.unlink()
        if run.verify:
            self._device.start_checking()
        self._device.record(self.recorded if run.trace else None)
        limits = Limits(
            Limits.patience_s + longest_pause_s if run.patience_s is None else run.patience_s, run.timeout_s
        )
        self._process = Process(self._qemu, server, self.scratch, self.folder, limits, run.progress)
        return self._stack.enter_context(
            closing(self._process.follow(run.machine.arguments(linux, run.start.seed), console))
        )

    def begin_measuring(self) -> None:
        self._refuse_wrong_reads("before")
        self._device.reset_statistics()
        self._device.end_recording(self.recorded)
        self._device.record(self.recorded if self._run.trace else None)
        self._instructions_before = self._instructions_so_far()

    def end_measuring(self) -> None:
        self._instructions = self._instructions_so_far() - self._instructions_before
        self._device.end_recording(self.recorded)
        self._device.end_measurement()
        self._device.write_report(self.folder / "report.json")
        self._device.reset_statistics()

    def finish_with(self, linux: Linux, console: Console) -> tuple[Result, GuestReport]:
        report = console.report()
        self._refuse_wrong_reads("after")
        self._run.at_end(self._device)
        about = {
            "qemu_version": self._qemu.version,
            "kernel": linux.name,
            **asdict(self._run.machine),
            **self._run.attachment._asdict(),
            "instructions": self._instructions,
        }
        return self.finish(report, about), report

    def _instructions_so_far(self) -> int:
        news = self._process.news
        return int((news.guest_time - news.time_asleep) * self._run.machine.gips)

    def _refuse_wrong_reads(self, when: str) -> None:
        """The result counts only those of the measurement."""
        if self._run.verify and (count := self._device.figure("verify.mismatches")):
            raise RunError(f"{count:.0f} reads {when} the measurement returned the wrong data")

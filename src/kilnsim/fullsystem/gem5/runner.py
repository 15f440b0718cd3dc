"""One run in gem5: from a device and what the guest is to run, to the usual results."""

import json
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, warn
from kilnsim.fullsystem import embed
from kilnsim.fullsystem.attachment import Attachment
from kilnsim.fullsystem.gem5 import checkpoints
from kilnsim.fullsystem.gem5.boot import Board, booted, linux_of
from kilnsim.fullsystem.gem5.installation import Gem5
from kilnsim.fullsystem.gem5.machine import Machine
from kilnsim.fullsystem.gem5.plugin import build_plugin
from kilnsim.fullsystem.gem5.process import Limits, simulate
from kilnsim.fullsystem.guest_run import GuestRun
from kilnsim.fullsystem.own_system import OwnSystem
from kilnsim.guest.build import Guest, Progress
from kilnsim.guest.console import Console, GuestReport
from kilnsim.guest.workload import GuestWorkload, load_workload
from kilnsim.results.result import Result
from kilnsim.support.outputs import kinds


@dataclass(frozen=True)
class Run:
    config: DeviceConfig
    gem5: Gem5
    machine: Machine
    start: embed.Start
    patience_s: float | None = None
    """By default that of Limits, beyond the longest pause that an app can take."""
    timeout_s: float = Limits.timeout_s
    restore: Path | None = None
    verify: bool = False
    trace: Path | None = None
    out: Path | None = None
    progress: Progress = lambda step: None

    def limits(self, longest_pause_s: float = 0) -> Limits:
        default = Limits.patience_s + longest_pause_s
        return Limits(default if self.patience_s is None else self.patience_s, self.timeout_s)


def run_guest(run: Run, workload: str | Path, guest: Guest | None = None) -> tuple[Result, GuestReport]:
    """Our guest's apps. Its report is also in the result, under `guest`."""
    work = load_workload(workload, checkpoints.known_apps(run.restore, run.start))
    with ExitStack() as stack:
        steps = _Steps(run, stack, [Path(workload)])
        board = Board(
            run.gem5, linux_of(steps.set_up_guest(workload, work, guest, run.machine.cpus)), run.machine
        )
        job = guest_job(work, run.machine, steps.config)
        plan = steps.plan(board, job.encode(), checkpoints.identity_of(board, job))
        plan["restore"] = plan["restore"] or booted(board, run.limits(), run.progress)
        report = steps.simulate(plan, Console("restoring"), work.longest_pause_s)
        if steps.note and (steps.note["is_measuring"] or not report.apps):
            warn("the apps began before the checkpoint, and the device was measured only after it")
        return steps.finish_on(board, report), report


def guest_job(work: GuestWorkload, machine: Machine, config: DeviceConfig) -> str:
    return Attachment(machine.controller, machine.interrupts).job(work, config)


def run_own_system(run: Run, system: OwnSystem) -> tuple[Result, GuestReport]:
    """It has its SSD from the start, so no boot is shared with other runs."""
    with ExitStack() as stack:
        if run.restore and system.partitions:
            raise InputError("a checkpoint has its disk in it: leave out --partition")
        steps = _Steps(run, stack, system.files)
        board = Board(run.gem5, system.linux(steps.scratch, run.machine.memory_mib), run.machine)
        job = system.job()
        steps.set_up_system(system)
        plan = steps.plan(board, job, checkpoints.identity_of(board, job=""))
        plan["cues"] = system.cues(plan["is_measuring"])
        console = Console("running your system", awaits_job=False)
        report = steps.simulate(plan, console)

        outcome = steps.outcome()
        if system.measure_from and not outcome["began_measuring"]:
            raise console.error(f"the system stopped before it printed {system.measure_from!r}")
        if system.until and outcome["last_event"] != "until":
            raise console.error(f"the system stopped before it printed {system.until!r}")
        if not outcome["began_measuring"] and run.machine.cpu != "atomic":
            warn(
                "nothing began a measurement, so all ran on the atomic CPU and all is counted: give --measure-from"
            )
            board = replace(board, machine=replace(run.machine, cpu="atomic"))
        return steps.finish_on(board, report), report


class _Steps(GuestRun):
    def __init__(self, run: Run, stack: ExitStack, inputs: list[Path]) -> None:
        self._run = run
        self.note = checkpoints.read_note(run.restore, run.start) if run.restore else {}
        if run.out and run.restore and run.restore.resolve().is_relative_to((run.out / "gem5").resolve()):
            raise InputError(f"this run could write over {run.restore}: give it another --out")
        attachment = Attachment(run.machine.controller, run.machine.interrupts)
        super().__init__(run, attachment, "gem5", kinds.GEM5_FOLDER, stack, inputs)
        if run.restore:  # whose device takes the place of the snapshot's
            self.began = self.note.get("precondition", "empty")

    def plan(self, board: Board, job: bytes, identity: dict[str, Any]) -> dict[str, Any]:
        """For machine/main.py."""
        run, folder = self._run, self.folder
        if run.restore:
            checkpoints.check_fit(run.restore, self.note, identity)
        (folder / "job.sh").write_bytes(job)
        (folder / "device.txt").write_text(embed.settings_text(self.config))
        for stale in ("report.json", "outcome.json"):
            (folder / stale).unlink(missing_ok=True)
        return {
            "plugin": None if run.gem5.has_adapter() else build_plugin(run.gem5, run.progress),
            "restore": run.restore and run.restore.absolute(),
            "board": board.plan(),
            "cpu": run.machine.cpu,
            "job": folder / "job.sh",
            "is_measuring": self.note.get("is_measuring", False),
            "checkpoint_note": {
                **identity,
                "precondition": self.began,
                "apps": checkpoints.known_apps(run.restore, run.start),
            },
            "ssd": {
                "settings": folder / "device.txt",
                "plugins": self.config.plugins.libraries,
                "controller": run.machine.controller,
                "seed": run.start.seed,
                "snapshot": self.snapshot,
                "verify": run.verify,
                "trace": self.recorded if run.trace else "",
            },
        }

    def simulate(self, plan: dict[str, Any], console: Console, longest_pause_s: float = 0) -> GuestReport:
        run = self._run
        simulate(run.gem5, plan, self.folder, console, run.limits(longest_pause_s), run.progress)
        report = console.report()
        if not run.out and (self.folder / "checkpoint-1").exists():
            warn("a checkpoint was taken, and is lost: --out keeps it")
        return report

    def outcome(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "outcome.json").read_bytes()))

    def finish_on(self, board: Board, report: GuestReport) -> Result:
        about = {
            "gem5_version": board.gem5.version,
            "kernel": board.linux.name,
            **asdict(board.machine),
            "instructions": self.outcome()["instructions"],
        }
        return self.finish(report, about)

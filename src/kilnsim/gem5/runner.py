"""One run in gem5: from a device and a guest workload to the usual results."""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kilnsim import embed
from kilnsim.config import DeviceConfig
from kilnsim.errors import InputError, warn
from kilnsim.files import prepare_outputs, refuse_shared_paths
from kilnsim.gem5.boot import Board, booted
from kilnsim.gem5.installation import Gem5
from kilnsim.gem5.plugin import build_plugin
from kilnsim.gem5.process import Limits, instructions, simulate
from kilnsim.guest.build import Guest, Progress, build_guest
from kilnsim.guest.console import Console, GuestReport
from kilnsim.guest.job import job_script
from kilnsim.guest.workload import GuestWorkload, load_workload
from kilnsim.result import Result, result_files
from kilnsim.traces.convert import writer_for

_CHECKPOINT_VERSION = 1
_DRIVER_TIMES = ("host.submit_time", "host.complete_time")
_CHOICES = {"cpu": ("atomic", "timing", "o3"), "interrupts": ("msix", "intx")}


@dataclass(frozen=True)
class Machine:
    cpu: str = "timing"
    """The model of the CPUs while the apps run. All else runs on the atomic one."""
    cpus: int = 2
    memory_mib: int = 1024
    interrupts: str = "msix"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"--{name} is {getattr(self, name)!r}: choose {', '.join(choices)}")


def run_in_gem5(
    config: DeviceConfig,
    workload: str | Path,
    gem5: Gem5,
    *,
    machine: Machine,
    start: embed.Start,
    limits: Limits,
    restore: Path | None = None,
    guest: Guest | None = None,
    verify: bool = False,
    trace: Path | None = None,
    out: Path | None = None,
    progress: Progress = lambda step: None,
) -> tuple[Result, GuestReport]:
    """The guest's report is also in the result, under `guest`."""
    work = load_workload(workload)
    config = _for_a_real_driver(config)
    note = _read_note(restore, start) if restore else None
    _prepare_outputs(out, trace, restore, [*config.files, *start.files, Path(workload)])
    with tempfile.TemporaryDirectory(prefix="kilnsim-gem5-") as scratch_name:
        scratch = Path(scratch_name)
        folder = (out / "gem5").absolute() if out else scratch
        capacity = start.write_snapshot(
            config, scratch / "start", lambda _, share: progress(f"ageing, {share:.0%}")
        )
        if work.size > capacity:
            raise InputError(
                f"{workload}: `size` is {work.size:,} bytes and the device has {capacity:,}; lower it"
            )
        board = Board(gem5, guest or build_guest(progress=progress), machine.cpus, machine.memory_mib)
        job = job_script(work, msi=machine.interrupts == "msix")
        identity = {"format_version": _CHECKPOINT_VERSION, "board": board.digest, "job": job}
        if note and any(note.get(key) != value for key, value in identity.items()):
            raise InputError(
                f"{restore} is of another workload, guest, gem5, --cpus, --memory-mib or --interrupts: "
                "give those of the run that made it"
            )
        began = note["precondition"] if note else str(start)
        (folder / "job.sh").write_text(job)
        (folder / "device.txt").write_text(embed.settings_text(config))
        (folder / "report.json").unlink(missing_ok=True)
        plan = {
            "plugin": None if gem5.has_adapter() else build_plugin(gem5, progress),
            "restore": restore.absolute() if restore else booted(board, limits, progress),
            "board": board.plan(),
            "cpu": machine.cpu,
            "job": folder / "job.sh",
            "is_measuring": bool(note and note["is_measuring"]),
            "checkpoint_note": {**identity, "precondition": began},
            "ssd": {
                "settings": folder / "device.txt",
                "seed": start.seed,
                "snapshot": scratch / "start",
                "verify": verify,
                "trace": scratch / "trace.csv" if trace else "",
            },
        }
        console = Console()
        console.stage = "restoring"
        simulate(gem5, plan, folder, console, limits, progress)
        report = console.report()
        if note and (note["is_measuring"] or not report.apps):
            warn("the apps began before the checkpoint, and the device's figures only after it")
        if not out and (folder / "checkpoint-1").exists():
            warn("the guest took a checkpoint, which is lost: --out keeps it")

        described = {"name": str(workload), "precondition": began, "file_system": work.file_system}
        about = _about(board, machine, instructions(folder)) | report.to_dict()
        name_of = _app_names(work).__getitem__
        result = embed.read_result(
            folder / "report.json",
            config,
            workload=described,
            app_name=name_of,
            first_queue=1,
            more={"guest": about},
        )
        if out:
            result.save(out)
        if trace:
            embed.finish_trace(scratch / "trace.csv", trace, name_of)
    return result, report


def _for_a_real_driver(config: DeviceConfig) -> DeviceConfig:
    interface = config.settings.get("host.interface", "ideal")
    if interface not in ("nvme", "ideal"):
        warn(
            f"the guest's driver is NVMe's; only the link and the queues of {config.name} are those of {interface}"
        )
    return replace(
        config, settings={key: text for key, text in config.settings.items() if key not in _DRIVER_TIMES}
    )


def _read_note(checkpoint: Path, start: embed.Start) -> dict[str, Any]:
    if start.precondition or start.state:
        raise InputError("a checkpoint has its device in it: leave out --precondition and --load-state")
    try:
        return dict(json.loads((checkpoint / "kilnsim.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{checkpoint} is no checkpoint of ours: name a gem5/checkpoint-N in an --out"
        ) from error


def _prepare_outputs(out: Path | None, trace: Path | None, restore: Path | None, inputs: list[Path]) -> None:
    if trace:
        writer_for(trace)
    if out and restore and restore.resolve().is_relative_to((out / "gem5").resolve()):
        raise InputError(f"this run could write over {restore}: give it another --out")
    outputs = [
        *([trace] if trace else []),
        *([*result_files(out), out / "gem5" / "stats.txt"] if out else []),
    ]
    refuse_shared_paths(outputs)
    prepare_outputs(outputs, inputs)


def _app_names(work: GuestWorkload) -> list[str]:
    named = {app.uid: app.name for app in work.apps}
    return [named.get(uid, f"uid-{uid}") for uid in range(1 << 16)]


def _about(board: Board, machine: Machine, executed: int) -> dict[str, Any]:
    return {
        "host": "gem5",
        "gem5_version": board.gem5.version,
        "kernel": board.guest.kernel_release,
        "controller": "nvme",
        **asdict(machine),
        "instructions": executed,
    }

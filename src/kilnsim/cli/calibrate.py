"""`kilnsim calibrate`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Option
from kilnsim.config.workload import TRACE_KEYS
from kilnsim.errors import InputError
from kilnsim.support.progress import progress_bar


def calibrate(
    device: Annotated[
        str | None,
        Argument(metavar="DEVICE", help="The device to start from: the nearest preset, or a TOML file."),
    ] = None,
    measurements: Annotated[
        list[Path] | None,
        Argument(
            metavar="FILE...",
            help="The folder of --write-jobs, once they have run, or a table of such measurements; traces with "
            "measured times; or fio's results as JSON or CSV.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE.toml", help="Where the fitted device goes.")] = None,
    write_jobs: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Only write the fio jobs that measure a drive. Run by you, they ERASE it."
        ),
    ] = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    vary: Annotated[list[str] | None, Option(metavar="KEY", help="Fit this key too.")] = None,
    keep: Annotated[list[str] | None, Option(metavar="KEY", help="Leave this key as it is.")] = None,
    folds: Annotated[
        int | None, Option(help="Parts of the data that are held out in turn, 5 by default; 0 for none.")
    ] = None,
    precondition: Annotated[
        str | None,
        Option(metavar="full|steady", help="The drive's state when it was measured; full by default."),
    ] = None,
    format: Annotated[str | None, Option(help=TRACE_KEYS["format"].help)] = None,
    columns: options.Columns = None,
    member: options.Member = None,
    trace_device: Annotated[
        str | None, Option("--device", metavar="NAME", help="One of the trace's devices.")
    ] = None,
    limit: Annotated[
        int | None, Option(help="Only the first so many requests of each trace, 100,000 by default.")
    ] = None,
    skip_damaged: Annotated[bool, Option("--skip-damaged", help=TRACE_KEYS["skip_damaged"].help)] = False,
    as_json: options.AsJson = False,
) -> None:
    """Fit a device to measurements of a real drive, or write the fio jobs that take them."""
    of_requests: dict[str, Any] = {"precondition": precondition, "format": format, "columns": columns}
    of_requests |= {"member": member, "trace_device": trace_device, "limit": limit, "folds": folds}
    of_requests = {name: value for name, value in of_requests.items() if value is not None}
    if write_jobs:
        if any((device, out, assignments, plugins, vary, keep, skip_damaged, of_requests)):
            raise InputError(
                "--write-jobs fits nothing: give it alone, and the device once the jobs have run"
            )
        return _write_jobs(write_jobs, as_json)
    if not (device and measurements and out):
        raise InputError("give a DEVICE, its measurements and --out FILE.toml; or --write-jobs DIR")

    from kilnsim.calibrate import Calibration, DriveCalibration, fitting
    from kilnsim.calibrate.drive.fitting import calibrate_drive, is_of_whole_drive

    overrides = options.overrides(assignments)
    shared: dict[str, Any] = {"plugins": plugins, "vary": vary or (), "keep": keep or (), "out": out}
    calibration: Calibration | DriveCalibration
    with progress_bar() as progress:
        shared |= {"skip_damaged": skip_damaged, "progress": progress}
        if member or not any(map(is_of_whole_drive, measurements)):
            calibration = fitting.calibrate(device, measurements, overrides, **shared, **of_requests)
        else:
            for name in (name for name, value in of_requests.items() if (name, value) != ("folds", 0)):
                flag = name.removeprefix("trace_")
                raise InputError(f"--{flag} is for traces and single fio jobs: leave it out")
            calibration = calibrate_drive(device, measurements, overrides, **shared, hold_out=folds is None)
    print(json.dumps(calibration.to_dict(), indent=2) if as_json else calibration)
    print(f"The fitted device is in {out}", file=sys.stderr)
    return None


def _write_jobs(folder: Path, as_json: bool) -> None:
    from kilnsim.calibrate.drive import jobs

    script = jobs.write_jobs(folder)
    print("\n".join(jobs.WARNING), file=sys.stderr)
    if as_json:
        print(json.dumps({"format_version": 1, "script": str(script)}, indent=2))
        return
    print("Kilnsim has run nothing. Read the script, and then, on a drive that holds nothing of value:\n")
    print(f"  sudo sh {shlex.quote(str(script))} /dev/disk/by-id/NAME")
    print(f"  kilnsim calibrate DEVICE {shlex.quote(str(folder))} --out mine.toml")

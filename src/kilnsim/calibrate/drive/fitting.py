"""Fits a device to each kind of a drive's measurements in turn, and predicts the rows that were held out."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.calibration import Change
from kilnsim.calibrate.drive.jobs import read_results
from kilnsim.calibrate.drive.kind import Kind, Measured, Row
from kilnsim.calibrate.drive.kind_fit import KindFit
from kilnsim.calibrate.drive.kinds import KINDS
from kilnsim.calibrate.drive.report import DriveCalibration, Point
from kilnsim.calibrate.drive.table import is_drive_table, read_table
from kilnsim.calibrate.fitting import POOR_FIT_PERCENT, varied_and_kept
from kilnsim.config.device import DeviceLike, configure
from kilnsim.errors import InputError, about, each_warning_once, warn
from kilnsim.policies.plugins import PluginsLike
from kilnsim.support.outputs import Output, kinds, prepare_outputs, write_each
from kilnsim.support.progress import ShowProgress, no_progress


def is_of_whole_drive(path: Path) -> bool:
    return path.is_dir() or is_drive_table(path)


def calibrate_drive(
    device: DeviceLike,
    measurements: str | Path | Sequence[str | Path],
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsLike = None,
    vary: Iterable[str] = (),
    keep: Iterable[str] = (),
    hold_out: bool = True,
    skip_damaged: bool = False,
    out: str | Path | None = None,
    progress: ShowProgress = no_progress,
) -> DriveCalibration:
    """Fits `device` to the results in a folder of `write_jobs`, or to tables of such measurements.

    `vary` adds keys to those that are fitted, and `keep` holds keys at the device's values.
    """
    config = configure(device, overrides=overrides, plugins=plugins)
    config.build()
    vary, keep = varied_and_kept(vary, keep, config.plugins.libraries)
    is_one = isinstance(measurements, str | os.PathLike)
    paths = [Path(each) for each in ([measurements] if is_one else measurements)]  # type: ignore[arg-type, union-attr]
    prepare_outputs([Output(Path(out), kinds.FITTED_DEVICE)] if out else [], [*config.files, *paths])
    measured = read_measurements(paths, hold_out=hold_out, skip_damaged=skip_damaged)

    bench, fits, settled = Bench(config.settings, None, config.plugins.in_use(())), [], set(keep)
    with each_warning_once():
        for done, (kind, rows) in enumerate(measured.items()):
            show = partial(progress, f"fitting {kind.name}", done / (len(measured) + 1))
            fits.append(KindFit(kind, [row for row in rows if not row.held_out], vary, settled, show))
            with about(f"{config.name}, {kind.name}"):
                bench = fits[-1].fit(bench)
            settled = settled | fits[-1].settled()
        progress("simulating each row", len(measured) / (len(measured) + 1))
        points = [
            point for kind, rows in measured.items() for row in rows for point in compare(kind, row, bench)
        ]

    before, after = config.resolved(), bench.resolved()
    how = {key: way for fit in fits for key, way in fit.how.items()}
    how |= {key: "follows" for key in after if key not in how and before.get(key) != after[key]}
    determined = {key for key, way in how.items() if way in ("fitted", "chosen")}
    calibration = DriveCalibration(
        config.name,
        dict(bench.device),
        [Change(key, before.get(key, ""), after.get(key, ""), way) for key, way in how.items()],
        points,
        {key: others for fit in fits for key, others in fit.ambiguities if key not in determined},
        {key: values for fit in fits for key, values in fit.undecided.items()},
    )
    if (errors := calibration.errors("fitted")) and errors["mean_percent"] > POOR_FIT_PERCENT:
        warn(
            f"the fit is poor, {errors['mean_percent']:.0f}% off on average: start from a device with the "
            "drive's interface, cache and geometry, or fit more keys with --vary"
        )
    write_each(calibration, (out, calibration.save))
    return calibration


def compare(kind: Kind[Any], row: Row[Any], bench: Bench) -> list[Point]:
    figures = kind.simulate(row.conditions, bench)
    return [
        Point(kind.name, str(row.conditions), name, value, figures[name], bool(row.held_out))
        for name, value in row.measured.items()
    ]


def read_measurements(
    paths: Sequence[Path], *, hold_out: bool = True, skip_damaged: bool = False
) -> Measured:
    """In the order of the fit, with each row's `held_out` settled."""
    if not paths:
        raise InputError("there is nothing to fit: give the folder of --write-jobs, or a table")
    for other in (path for path in paths if not is_of_whole_drive(path)):
        raise InputError(f"{other} is no table with a column `kind`: fit traces and single fio jobs apart")
    parts = [
        (read_results if path.is_dir() else read_table)(path, skip_damaged=skip_damaged) for path in paths
    ]
    measured: Measured = {}
    for kind in KINDS:
        if not (rows := _averaged([row for part in parts for row in part.get(kind, [])])):
            continue
        if not hold_out or all(row.held_out is None for row in rows):
            takes_turns = hold_out and len(rows) > 2
            rows = [replace(row, held_out=takes_turns and n % 3 == 1) for n, row in enumerate(rows)]
        if all(row.held_out for row in rows):
            raise InputError(f"all of {kind.name} is held out, which leaves nothing to fit: see --folds 0")
        measured[kind] = rows
    return measured


def _averaged(rows: Sequence[Row[Any]]) -> list[Row[Any]]:
    """A repeat in the fit would give away one that is held out."""
    repeats = defaultdict(list)
    for row in rows:
        repeats[row.conditions].append(row)
    merged = []
    for conditions, same in repeats.items():
        names = dict.fromkeys(name for row in same for name in row.measured)
        means = {name: fmean(row.measured[name] for row in same if name in row.measured) for name in names}
        merged.append(
            Row(conditions, means, max((r.held_out for r in same if r.held_out is not None), default=None))
        )
    return merged

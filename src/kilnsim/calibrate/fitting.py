"""Fits a device to measurements, and then to parts of them, to predict the rest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.calibration import Calibration, Change, Comparison
from kilnsim.calibrate.fio_jobs import FioJobs
from kilnsim.calibrate.fio_results import is_fio_result, read_jobs
from kilnsim.calibrate.measurements import Case, Measurements, Settings
from kilnsim.calibrate.problem import Fit, Problem
from kilnsim.calibrate.solver import MOST_ROUNDS
from kilnsim.calibrate.timed_traces import read_timed_trace, timed_traces
from kilnsim.config.device import DeviceLike, configure, refuse_unknown_keys
from kilnsim.errors import InputError, warn
from kilnsim.policies.plugins import PluginsLike
from kilnsim.support.outputs import Output, kinds, prepare_outputs, scratch_folder, write_each
from kilnsim.support.progress import ShowProgress, no_progress
from kilnsim.traces.options import ReplayOptions

_DEFAULT_LIMIT = 100_000
POOR_FIT_PERCENT = 15


def calibrate(
    device: DeviceLike,
    measurements: Any,
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsLike = None,
    vary: Iterable[str] = (),
    keep: Iterable[str] = (),
    folds: int = 5,
    precondition: str = "full",
    format: str | None = None,
    columns: str | None = None,
    member: str | None = None,
    trace_device: str | None = None,
    limit: int = _DEFAULT_LIMIT,
    skip_damaged: bool = False,
    out: str | Path | None = None,
    progress: ShowProgress = no_progress,
) -> Calibration:
    """Fits `device` to traces with measured times (files or data frames), or to fio's results: one, or a list.

    `vary` adds keys to those that are fitted, and `keep` holds keys at the device's values.
    """
    if folds < 0 or folds == 1:
        raise InputError(f"folds is {folds}: give 2 or more, or 0 to hold nothing out")
    if precondition not in ("full", "steady"):
        raise InputError(f"precondition is {precondition!r}: choose full or steady")
    config = configure(device, overrides=overrides, plugins=plugins)
    config.build()
    vary, keep = varied_and_kept(vary, keep, config.plugins.libraries)
    sources = list(measurements) if isinstance(measurements, list | tuple) else [measurements]
    sources = [Path(each) if isinstance(each, str | os.PathLike) else each for each in sources]
    files = [each for each in sources if isinstance(each, Path)]
    prepare_outputs([Output(Path(out), kinds.FITTED_DEVICE)] if out else [], [*config.files, *files])

    options = ReplayOptions(
        format, limit=limit, device=trace_device, skip_damaged=skip_damaged, columns=columns, member=member
    )
    is_aged = precondition == "steady"
    data = _read(sources, options, folds, is_aged)
    folds = min(folds, len(data.cases)) if len(data.cases) > 1 else 0
    with scratch_folder() as scratch:
        problem = Problem(
            config.settings, vary, keep, scratch if is_aged else None, config.plugins.in_use(())
        )
        problem.check(data)
        whole, *parts = (_fit_without(fold, folds, problem, data, progress) for fold in [None, *range(folds)])
        unfitted = problem.unfitted(data)
        cases = [
            _compare(case, unfitted, whole, parts[index % folds] if folds else None)
            for index, case in enumerate(data.cases)
        ]

    changes = _changes(config.resolved(), whole)
    fitted, *fold_devices = (dict(fit.bench.device) for fit in (whole, *parts))
    calibration = Calibration(config.name, data.figure, fitted, changes, cases, folds, fold_devices)
    if (errors := calibration.errors("fitted")) and errors["mean_percent"] > POOR_FIT_PERCENT:
        warn(
            f"the fit is poor, {errors['mean_percent']:.0f}% off on average: start from a device with the "
            "drive's interface, cache and geometry, or fit more keys with --vary"
        )
    write_each(calibration, (out, calibration.save))
    return calibration


def varied_and_kept(
    vary: Iterable[str], keep: Iterable[str], libraries: Sequence[str]
) -> tuple[list[str], list[str]]:
    varied, kept = _known_keys(vary, libraries), _known_keys(keep, libraries)
    for key in set(varied) & set(kept):
        raise InputError(f"{key} is both varied and kept: choose one")
    return varied, kept


def _known_keys(keys: Iterable[str], libraries: Sequence[str]) -> list[str]:
    keys = [keys] if isinstance(keys, str) else list(keys)
    refuse_unknown_keys(keys, libraries)
    return keys


def _read(sources: Sequence[Any], options: ReplayOptions, folds: int, is_aged: bool) -> Measurements:
    if not sources:
        raise InputError("there is nothing to fit: give a trace with measured times, or fio's results")
    files = [each.resolve() for each in sources if isinstance(each, Path)]
    for twice in (file for file in files if files.count(file) > 1):
        raise InputError(f"{twice} is given twice, and could not be held out: give it once")
    results = [
        each for each in sources if isinstance(each, Path) and not options.member and is_fio_result(each)
    ]
    if not results:
        names = [
            each.name if isinstance(each, Path) else f"data frame {n}" for n, each in enumerate(sources, 1)
        ]
        traces = [(name, read_timed_trace(each, options)) for name, each in zip(names, sources, strict=True)]
        return timed_traces(traces, max(folds, 1))
    if len(results) < len(sources):
        raise InputError(f"{results[0]} holds fio's results, and others are traces: fit each kind alone")
    if options != ReplayOptions(limit=_DEFAULT_LIMIT, skip_damaged=options.skip_damaged):
        raise InputError("--format, --columns, --device and --limit are for traces: leave them out")
    jobs = [job for path in results for job in read_jobs(path, skip_damaged=options.skip_damaged)]
    if not is_aged and any(job.pattern == "random" and job.read_fraction < 1 for job in jobs):
        warn(
            "random writes are fitted on a device that needs no garbage collection yet; "
            "if the drive was in steady state, add --precondition steady"
        )
    return FioJobs(jobs)


def _fit_without(
    fold: int | None, folds: int, problem: Problem, data: Measurements, progress: ShowProgress
) -> Fit:
    """The cases are dealt to the folds in turn. Each fit starts afresh, and observes only its own cases."""
    doing, fits_done = "fitting", 0
    if fold is not None:
        data = data.part([index for index in range(len(data.cases)) if index % folds != fold])
        doing, fits_done = f"holding out fold {fold + 1}", fold + 1
    return problem.fit(
        data,
        lambda done: progress(f"{doing}, round {done + 1}", (fits_done + done / MOST_ROUNDS) / (folds + 1)),
    )


def _compare(case: Case, unfitted: Bench, whole: Fit, without: Fit | None) -> Comparison:
    before, fitted = (case.simulate(bench).simulated for bench in (unfitted, whole.bench))
    if without is None:
        return Comparison(case.name, case.measured, before, fitted, None, [])
    lost = [key for key, known in whole.is_determined.items() if known and not without.is_determined.get(key)]
    return Comparison(case.name, case.measured, before, fitted, case.simulate(without.bench).simulated, lost)


def _changes(before: Settings, fit: Fit) -> list[Change]:
    after = fit.bench.resolved()
    how = {key: "fitted" if is_determined else "loose" for key, is_determined in fit.is_determined.items()}
    how |= {key: "observed" for key in after if key not in how and before.get(key) != after[key]}
    return [Change(key, before.get(key, ""), after[key], how[key]) for key in how]

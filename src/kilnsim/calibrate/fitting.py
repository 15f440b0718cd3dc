"""Fits a device to measurements, and then to parts of them, to predict the rest."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.calibration import Calibration, Change, Comparison
from kilnsim.calibrate.fio_jobs import FioJobs
from kilnsim.calibrate.fio_results import is_fio_result, read_jobs
from kilnsim.calibrate.knobs import Knob, knob
from kilnsim.calibrate.measurements import Measurements, Settings
from kilnsim.calibrate.problem import Problem
from kilnsim.calibrate.solver import Solution
from kilnsim.calibrate.timed_traces import TimedTraces, read_timed_trace
from kilnsim.config import DeviceLike, configure
from kilnsim.errors import InputError, suggestion, warn
from kilnsim.files import prepare_outputs
from kilnsim.parameters import parameters
from kilnsim.progress import ShowProgress, no_progress
from kilnsim.traces.options import ReplayOptions

_DEFAULT_LIMIT = 100_000
_POOR_FIT_PERCENT = 15
_OBSERVED_TOGETHER = (
    ("power.sleep_after", "power.wake_time", "power.sleep"),
    ("host.sleep_after", "host.wake_time"),
)


def calibrate(
    device: DeviceLike,
    measurements: Any,
    overrides: Mapping[str, Any] | None = None,
    *,
    vary: Iterable[str] = (),
    keep: Iterable[str] = (),
    folds: int = 5,
    precondition: str = "full",
    format: str | None = None,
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
    config = configure(device, overrides=overrides)
    config.build()
    vary, keep = _known_keys(vary), _known_keys(keep)
    for key in set(vary) & set(keep):
        raise InputError(f"{key} is both varied and kept: choose one")
    sources = list(measurements) if isinstance(measurements, list | tuple) else [measurements]
    sources = [Path(each) if isinstance(each, str | os.PathLike) else each for each in sources]
    files = [each for each in sources if isinstance(each, Path)]
    prepare_outputs([Path(out)] if out else [], [*config.files, *files])

    options = ReplayOptions(format, limit=limit, device=trace_device, skip_damaged=skip_damaged)
    is_aged = precondition == "steady"
    data = _read(sources, options, folds, is_aged)
    folds = min(folds, len(data.cases)) if len(data.cases) > 1 else 0
    base = _core.resolve(config.settings)
    observations = _observations(data, base, keep)

    with tempfile.TemporaryDirectory(prefix="kilnsim-") as scratch:
        problems = []
        for index, observed in enumerate(observations):
            start = configure(config.settings, overrides=observed).settings
            state = Path(scratch, f"{index}.state") if is_aged else None
            problems.append(Problem(start, _knobs(start, data, vary, keep), data.cases, state))
        solved = [(problem, problem.solve(progress)) for problem in problems]
        problem, solution = min(solved, key=lambda pair: pair[1].cost)
        fitted = problem.outcomes(solution.point, range(len(data.cases)))
        held_out = problem.cross_validate(solution, fitted, folds, progress)
        # The device as it was, but with room for the traces.
        room = {key: value for key, value in observations[0].items() if key == "nand.blocks_per_plane"}
        unfitted = Bench(config.settings | room, problems[0].aged_state)
        before = [case.simulate(unfitted) for case in data.cases]

    cases = [
        Comparison(case.name, case.measured, before[n].simulated, fitted[n].simulated, held_out.get(n))
        for n, case in enumerate(data.cases)
    ]
    fitted_device = problem.device(solution.point)
    changes = _changes(base, _core.resolve(fitted_device), problem.knobs, solution)
    calibration = Calibration(config.name, data.figure, fitted_device, changes, cases, folds)
    if (errors := calibration.errors("fitted")) and errors["mean_percent"] > _POOR_FIT_PERCENT:
        warn(
            f"the fit is poor, {errors['mean_percent']:.0f}% off on average: start from a device with the "
            "drive's interface, cache and geometry, or fit more keys with --vary"
        )
    if out:
        calibration.save(out)
    return calibration


def _known_keys(keys: Iterable[str]) -> list[str]:
    keys, known = [keys] if isinstance(keys, str) else list(keys), parameters()
    for key in keys:
        if key not in known:
            raise InputError(f"unknown key {key}; {suggestion(key, known, 'see `kilnsim describe keys`')}")
    return keys


def _read(sources: Sequence[Any], options: ReplayOptions, folds: int, is_aged: bool) -> Measurements:
    if not sources:
        raise InputError("there is nothing to fit: give a trace with measured times, or fio's results")
    files = [each.resolve() for each in sources if isinstance(each, Path)]
    for twice in (file for file in files if files.count(file) > 1):
        raise InputError(f"{twice} is given twice, and could not be held out: give it once")
    results = [each for each in sources if isinstance(each, Path) and is_fio_result(each)]
    if not results:
        names = [
            each.name if isinstance(each, Path) else f"data frame {n}" for n, each in enumerate(sources, 1)
        ]
        traces = [(name, read_timed_trace(each, options)) for name, each in zip(names, sources, strict=True)]
        return TimedTraces(traces, max(folds, 1))
    if len(results) < len(sources):
        raise InputError(f"{results[0]} holds fio's results, and others are traces: fit each kind alone")
    if options != ReplayOptions(limit=_DEFAULT_LIMIT):
        raise InputError("--format, --device, --limit and --skip-damaged are for traces: leave them out")
    return FioJobs([job for path in results for job in read_jobs(path)], is_aged)


def _observations(data: Measurements, base: Settings, keep: list[str]) -> list[dict[str, str]]:
    """Keeping one key of a group that is observed together keeps the whole group."""
    kept = {key for group in _OBSERVED_TOGETHER if set(group) & set(keep) for key in group} | set(keep)
    first, *others = data.observations(base)
    first = {key: value for key, value in first.items() if key not in kept}
    return [first, *(other for other in others if not other.keys() & kept)]


def _knobs(device: Settings, data: Measurements, vary: list[str], keep: list[str]) -> list[Knob]:
    values, known = _core.resolve(device), parameters()
    for key in vary:
        if key not in values:
            raise InputError(f"{key} does nothing in this device. {known[key].condition} See --set")
    keys = [key for key in dict.fromkeys([*data.keys(), *vary]) if key in values and key not in keep]
    if not keys:
        raise InputError("every key is kept, so nothing is left to fit: name one with --vary")
    return [knob(known[key], values[key], data) for key in keys]


def _changes(before: Settings, after: Settings, knobs: list[Knob], solution: Solution) -> list[Change]:
    how = {
        knob.key: "fitted" if is_determined else "loose"
        for knob, is_determined in zip(knobs, solution.is_determined(), strict=True)
    }
    how |= {key: "observed" for key in after if key not in how and before.get(key) != after[key]}
    return [Change(key, before.get(key, ""), after[key], how[key]) for key in how]

"""Runs workloads on a baseline and on each of some variants of a device."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from kilnsim.config.device import DeviceLike, code_named_by
from kilnsim.errors import InputError, RunError, about, warn
from kilnsim.explore.comparisons.labels import with_labels
from kilnsim.explore.comparisons.metrics import check_metric, default_metrics, refuse_unknown
from kilnsim.explore.comparisons.plan import (
    PlannedCase,
    Planner,
    read_sweep,
    read_variants,
    read_workloads,
    split_off_trace_keys,
)
from kilnsim.explore.comparisons.result import FILES, Comparison, case_in
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.execution.runner import Runner
from kilnsim.explore.point import checked_seeds, schemes_of
from kilnsim.policies.plugins import Plugins, PluginsLike
from kilnsim.results.fairness import slowdown_for
from kilnsim.support.outputs import scratch_folder, write_each
from kilnsim.support.progress import ShowProgress, no_progress


def compare(
    device: DeviceLike,
    workload: Any,
    variants: Iterable[str | Path] | Mapping[str, str | Path],
    overrides: Mapping[str, Any] | None = None,
    *,
    baseline: str | Path | None = None,
    metrics: Iterable[str] | Mapping[str, str] = (),
    sweep: Mapping[str, Iterable[Any]] | None = None,
    plugins: PluginsLike = None,
    seeds: int | Sequence[int] = 1,
    precondition: str | None = None,
    fill: float | None = None,
    warmup_requests: int | None = None,
    until: str | None = None,
    power_cut: str | None = None,
    verify: bool = False,
    untimed: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ShowProgress = no_progress,
    **flow_keys: Any,
) -> Comparison:
    """A variant is schemes and settings of its own, as in "itex" or "vflash+flexfs+nvm.size=64MiB".

    `workload` is one, or a list. Workloads, variants and metrics may be mappings from labels, or end in " as LABEL".
    `baseline` is a variant, by default the plain device. `metrics` are fields of a result, to be normalised to it.
    `sweep` gives each of some keys further values, one key at a time. `overrides` apply to every variant.
    `seeds` is a list, or a number for the seeds from 1 to it. The rest is as in `run` and `sweep`.
    """
    workloads, (names, labels) = read_workloads(workload), read_variants(variants, baseline)
    seeds, swept, chosen = checked_seeds(seeds), read_sweep(sweep), dict(with_labels(metrics))
    of_workload = {
        "precondition": precondition,
        "fill": fill,
        "warmup_requests": warmup_requests,
        "until": until,
        "power_cut": power_cut,
    }
    keys = of_workload | {f"flow.{key}": value for key, value in flow_keys.items()}
    fixed = {**(overrides or {}), **{key: value for key, value in keys.items() if value is not None}}
    if alone := slowdown_for(list(chosen)):
        fixed.setdefault("slowdown", alone)
    of_traces = split_off_trace_keys(fixed)
    named = Plugins.of(plugins)
    if not named.native:  # a plug-in in C++ may report fields that it has not declared
        refuse_unknown(list(chosen))
    resolver = Resolver(
        Path(), fixed, verify, not untimed, named.also(_code_in(overrides or {}, names, swept))
    )
    planned = Planner(resolver, device, workloads, names, seeds, of_traces).cases(swept)
    named.warn_of_unused(resolver.plugins_chosen)

    with (
        nullcontext(Path(out)) if out else scratch_folder() as folder,
        Runner(
            folder, "comparison", FILES, resolver, lambda _: {}, jobs, scheduler, None, progress
        ) as runner,
    ):
        runner.run(job for case in planned for each in case.jobs.values() for job in each)
        runner.stop_workers()
        cases = [_finished(case, runner, list(chosen)) for case in planned]
        if not any(case.baseline in case.firsts and len(case.firsts) > 1 for case in cases):
            raise _first_failure(planned, runner)
        try:
            for metric in chosen:
                check_metric(metric, cases)
        except InputError as error:
            raise InputError(str(error) + f". The finished runs are kept in {out}" * bool(out)) from None
        labels |= {metric: label for metric, label in chosen.items() if label}
        name = planned[0].jobs[names[0]][0].config.name
        comparison = Comparison(name, seeds, cases, list(chosen) or default_metrics(cases), labels)
        write_each(comparison, (out, comparison.write_tables))
    runner.pass_on_warnings()
    for failure in comparison.failures:
        warn(failure)
    return comparison


def _code_in(
    overrides: Mapping[str, Any], variants: Sequence[str], swept: Mapping[str, list[Any]]
) -> list[Path]:
    """What the caller's own words name."""
    direct = code_named_by(overrides)
    for name in variants:
        with about(name):
            direct += code_named_by(schemes_of({"with": name}, Path())[1])
    return direct + [path for key in swept for value in swept[key] for path in code_named_by({key: value})]


def _finished(case: PlannedCase, runner: Runner, metrics: list[str]) -> Variants:
    def failure(jobs: list[Job]) -> str | None:
        """One seed's is the variant's: a mean of the others would be of the luckier seeds alone."""
        failed = [job for job in jobs if runner.outcomes[job.key].status != "ok"]
        if not failed:
            return None
        return (
            f"in seed {failed[0].seed}, " * (len(failed) < len(jobs)) + runner.outcomes[failed[0].key].reason
        )

    variants = [
        {"name": name, "points": [job.key for job in jobs], "failure": failure(jobs)}
        for name, jobs in case.jobs.items()
    ]
    source = next(iter(case.jobs.values()))[0].workload.name
    described = {"workload": case.label, "source": source, "swept": case.swept, "value": case.value}
    return case_in(runner.folder, described | {"variants": variants}, metrics)


def _first_failure(planned: Sequence[PlannedCase], runner: Runner) -> Exception:
    name, job, outcome = next(
        (name, job, runner.outcomes[job.key])
        for case in planned
        for name, jobs in case.jobs.items()
        for job in jobs
        if runner.outcomes[job.key].status != "ok"
    )
    return (InputError if outcome.status == "refused" else RunError)(
        f"{name}, seed {job.seed}: {outcome.reason}"
    )

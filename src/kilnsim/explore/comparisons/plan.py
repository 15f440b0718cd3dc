"""Which runs a comparison needs: each variant and seed, under each workload and each value of a swept key."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kilnsim.config.prerequisites import PREREQUISITES
from kilnsim.config.workload import TRACE_KEYS, WORKLOAD_KEYS, load_workload
from kilnsim.errors import InputError, about
from kilnsim.explore.comparisons.labels import refuse_repeats, with_labels, workload_labels
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.point import PLAIN, is_of_workload, is_scheme_axis, schemes_of, variant_of


class PlannedCase(NamedTuple):
    label: str
    jobs: dict[str, list[Job]]
    swept: str | None = None
    value: Any = None


def read_workloads(given: Any) -> dict[str, Any]:
    """By label. A mapping is one workload's content, unless it has no flows."""
    is_labelled = isinstance(given, Mapping) and given and not given.keys() & {"flow", *WORKLOAD_KEYS}
    is_labelled = is_labelled and not any(isinstance(each, list) for each in given.values())
    workloads = with_labels(given if is_labelled or isinstance(given, list | tuple) else [given])
    if not workloads:
        raise InputError("there is no workload: give one or more")
    return dict(zip(workload_labels(workloads), (source for source, _ in workloads), strict=True))


def read_variants(given: Any, baseline: str | Path | None) -> tuple[list[str], dict[str, str]]:
    """Their names, the baseline first, and the labels that were given."""
    variants = with_labels(given)
    ((first, label),) = with_labels(baseline or PLAIN)
    first = next((variant for variant, own in variants if own == first), first)
    named = [(variant_of({"with": str(variant)}), own) for variant, own in ((first, label), *variants)]
    labels: dict[str, str] = {}
    for name, own in named:
        if own and labels.setdefault(name, own) != own:
            raise InputError(f"{name} has two labels, {labels[name]} and {own}: keep one")
    names = list(dict.fromkeys(name for name, _ in named))
    refuse_repeats((labels.get(name, name) for name in names), "variants")
    if len(names) < 2:
        whom = "the plain device" if names == [PLAIN] else names[0]
        raise InputError(f"there is nothing to compare {whom} with: give a variant, as in --with itex")
    return names, labels


def read_sweep(given: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    sweep = {}
    for key, values in (given or {}).items():
        if key in ("device", "workload", "seed") or is_scheme_axis(key):
            raise InputError(
                f"{key} is no key to sweep: give one of the device's or the workload's, as ftl.spare"
            )
        listed = [] if isinstance(values, str | Mapping) or not hasattr(values, "__iter__") else values
        sweep[key] = list(map(_as_stored, listed))
        if len(sweep[key]) < 2 or len(set(sweep[key])) < len(sweep[key]):
            raise InputError(
                f"{key} is swept over {values!r}: give two or more values that differ, as in 0.1,0.2"
            )
    return sweep


def _as_stored(value: Any) -> str | float:
    value = value.item() if hasattr(value, "item") else value  # NumPy's numbers
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, int | float) else str(value)


def split_off_trace_keys(fixed: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of `fixed`."""
    return {f"flow.{key}": fixed.pop(f"flow.{key}") for key in TRACE_KEYS if f"flow.{key}" in fixed}


class Planner(NamedTuple):
    resolver: Resolver
    device: Any
    workloads: Mapping[str, Any]
    variants: Sequence[str]
    seeds: Sequence[int]
    of_traces: Mapping[str, Any]
    """Keys for the workloads that have a trace."""

    def cases(self, sweep: Mapping[str, Sequence[Any]]) -> list[PlannedCase]:
        traced = [label for label, source in self.workloads.items() if self.of_traces and _has_trace(source)]
        keys = {label: self.of_traces if label in traced or not traced else {} for label in self.workloads}
        unswept = [
            PlannedCase(label, {name: self._jobs(label, name, keys[label]) for name in self.variants})
            for label in self.workloads
        ]
        _refuse_twins(unswept)
        return [*unswept, *(case for key in sweep for case in self._swept(unswept, keys, key, sweep[key]))]

    def _swept(
        self,
        unswept: list[PlannedCase],
        keys: Mapping[str, Mapping[str, Any]],
        key: str,
        values: Sequence[Any],
    ) -> Iterator[PlannedCase]:
        """A variant without the key, such as the baseline of a scheme whose key it is, stays as it is."""
        moved = {
            (case.label, name) for case in unswept for name, jobs in case.jobs.items() if _has(jobs[0], key)
        }
        for case in unswept:
            for value in values:
                jobs = {
                    name: self._jobs(case.label, name, keys[case.label], {key: value})
                    if (case.label, name) in moved or not moved  # the resolver says why none has it
                    else own
                    for name, own in case.jobs.items()
                }
                yield PlannedCase(case.label, jobs, key, value)

    def _jobs(
        self, workload: str, variant: str, keys: Mapping[str, Any], swept: Mapping[str, Any] | None = None
    ) -> list[Job]:
        with about(variant + "".join(f" at {key} = {value}" for key, value in (swept or {}).items())):
            own = schemes_of({"with": variant}, Path())[1]
            point = {key: value for key, value in keys.items() if key not in own} | dict(swept or {})
            point |= {"device": self.device, "workload": self.workloads[workload], "with": variant}
            return [self.resolver.job(point | {"seed": seed}) for seed in self.seeds]


def _has_trace(source: Any) -> bool:
    with suppress(InputError):  # it may load only with the keys, and else the resolver names its fault
        return any(flow.trace is not None for flow in load_workload(source, generate=False).flows)
    return True


def _has(job: Job, key: str) -> bool:
    if is_of_workload(key):
        return True
    resolved = job.config.resolved()
    return key in resolved and all(each.is_met(resolved) for each in PREREQUISITES if key in each.keys)


def _refuse_twins(cases: Sequence[PlannedCase]) -> None:
    seen: dict[str, str] = {}
    for case in cases:
        if (twin := seen.setdefault(next(iter(case.jobs.values()))[0].key, case.label)) != case.label:
            raise InputError(
                f"{twin} and {case.label} are the same workload, which would count twice: keep one"
            )

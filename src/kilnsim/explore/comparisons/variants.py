"""One case of a comparison: each variant's runs under one workload, and their statistics beside the baseline's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kilnsim.explore.columns import figures_of
from kilnsim.explore.comparisons.changes import Runs, Statistics, statistics_of
from kilnsim.explore.inert import GC_KEYS, is_paced, lacks_gc
from kilnsim.results.figures import TOTAL_TIME
from kilnsim.results.nulls import why_null
from kilnsim.results.overload import overload_text
from kilnsim.results.result import Result


@dataclass(frozen=True, eq=False)
class Variants:
    workload: str
    label: str
    """The workload's."""
    results: dict[str, list[Result]]
    """Each variant's, in the order of the seeds, or none if it failed. The first variant is the baseline."""
    points: dict[str, list[str]]
    """The keys of each variant's runs in the folder."""
    failures: dict[str, str] = field(default_factory=dict)
    swept: str | None = None
    """The key that has `value` here. Without one, the device is as it was given."""
    value: Any = None
    metrics: Sequence[str] = ()
    """Those that `statistics` has beyond a run's own fields, such as an app's or any percentile."""

    @property
    def baseline(self) -> str:
        return next(iter(self.results))

    @property
    def title(self) -> str:
        return self.label + (f" at {self.swept} = {self.value}" if self.swept else "")

    @property
    def firsts(self) -> dict[str, Result]:
        """The first seed's run of each variant that did not fail."""
        return {name: results[0] for name, results in self.results.items() if results}

    def runs(self, metric: str) -> dict[str, Runs]:
        """With the fields that match `metric`."""
        is_kept = metric in self.metrics or any(metric in run for runs in self._runs.values() for run in runs)
        return self._runs if is_kept else self._runs_with([metric])

    @cached_property
    def _runs(self) -> dict[str, Runs]:
        return self._runs_with([f"apps.*.{TOTAL_TIME}", *self.metrics])

    def _runs_with(self, patterns: Sequence[str]) -> dict[str, Runs]:
        return {
            name: [figures_of(figures, patterns, tables) for figures, tables in map(Result.parts, results)]
            for name, results in self.results.items()
        }

    @cached_property
    def statistics(self) -> dict[str, dict[str, Statistics]]:
        """By variant and field. One that some seed lacks has no mean, and its note says why."""
        return {
            name: {
                figure: statistics_of(
                    figure,
                    runs,
                    None if name == self.baseline else self._runs[self.baseline],
                    is_comparable=not self.is_lifetime_in_time(figure),
                )
                for figure in figures_in(runs)
            }
            for name, runs in self._runs.items()
        }

    @property
    def is_of_lifetime_runs(self) -> bool:
        return any("until" in result["workload"] for result in self.firsts.values())

    def is_lifetime_in_time(self, figure: str) -> bool:
        """A device that writes more slowly would seem to gain."""
        return figure.endswith("days_left") or (figure == "simulated_s" and self.is_of_lifetime_runs)

    @cached_property
    def overloads(self) -> dict[str, str]:
        """The variants that are overloaded in some seed, with their offered and served rates."""
        return {name: text for name, runs in self._runs.items() if (text := overload_text(runs))}

    def is_paced(self, figure: str) -> bool:
        """Whether the workload dictates it in every run."""
        return all(is_paced(result.parts()[0], figure) for own in self.results.values() for result in own)

    @property
    def is_lightly_loaded(self) -> bool:
        return all(
            run.get("bottleneck.state") == "light_load" for runs in self._runs.values() for run in runs
        )

    @cached_property
    def lacks_gc(self) -> bool:
        return bool(self.firsts) and all(lacks_gc(run) for runs in self._runs.values() for run in runs)

    @cached_property
    def inert(self) -> list[str]:
        """The variants whose every number is the baseline's, in every seed."""
        baseline, *others = self._runs
        return [
            name
            for name in others
            if self._runs[name]
            and self._runs[baseline]
            and all(map(_are_alike, self._runs[name], self._runs[baseline]))
        ]

    @cached_property
    def untried(self) -> list[str]:
        """Those of them that change garbage collection, where it never ran."""

        def gc_keys(name: str) -> dict[str, str]:
            config = self.firsts[name]["config"]
            return {key: value for key, value in config.items() if key.startswith(GC_KEYS)}

        return [name for name in self.inert if self.lacks_gc and gc_keys(name) != gc_keys(self.baseline)]

    @property
    def unmoved(self) -> list[str]:
        """The variants in which several seeds changed nothing."""
        return [
            name
            for name, figures in self.statistics.items()
            if len(self.results[name]) > 1 and all(each["low"] == each["high"] for each in figures.values())
        ]


def _are_alike(run: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """A policy may have counters that the other lacks, and a text may name its keys."""
    return all(
        run[name] == other[name] for name in run.keys() & other.keys() if not isinstance(run[name], str)
    )


def is_measured(run: Mapping[str, Any], figure: str) -> bool:
    """Whether it has that number, or says why it has not."""
    return isinstance(run.get(figure), int | float) or bool(why_null(run, figure))


def figures_in(runs: Runs) -> list[str]:
    return list(dict.fromkeys(figure for run in runs for figure in run if is_measured(run, figure)))

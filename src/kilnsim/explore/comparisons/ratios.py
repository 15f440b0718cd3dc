"""A metric as ratios to the baseline, and their geometric mean over the workloads.

A seed's run is divided by the baseline's run of the same seed. Means and intervals are those of the logarithms.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.metrics import fields_of
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.intervals import mean_and_margin
from kilnsim.results.nulls import null_notes, why_no_mean
from kilnsim.results.overload import includes_queue, overload_text

FAILED, OVERLOADED, NO_VALUE, NO_RATIO = "failed", "overloaded", "no value", "no ratio"
NO_GC, OPEN_LOOP = "no GC", "open loop"


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    """There is no interval from one seed, or where the seeds changed nothing."""
    high: float | None = None

    @property
    def margin(self) -> float | None:
        """The interval's upper side, which is the longer one of a ratio's."""
        return None if self.high is None else self.high - self.value


class Column(NamedTuple):
    variant: str
    value: Any = None
    """Of the swept key."""


class Reading(NamedTuple):
    """One field of one variant's runs."""

    values: Sequence[float] = ()
    """Of each seed."""
    gap: str | None = None
    """A word or two in their place, or in that of their ratio."""
    why: str | None = None


@dataclass(frozen=True)
class Entry:
    own: Reading
    base: Reading

    @property
    def mean(self) -> Estimate | None:
        if not self.own.values:
            return None
        mean, margin = mean_and_margin(self.own.values)
        return Estimate(mean, mean - margin, mean + margin) if margin else Estimate(mean)

    @cached_property
    def logarithms(self) -> list[float]:
        """Of each seed's ratio. None of them, unless every seed has one."""
        if self.own.gap or self.base.gap or min(*self.own.values, *self.base.values) <= 0:
            return []
        return [math.log(own / base) for own, base in zip(self.own.values, self.base.values, strict=True)]

    @property
    def ratio(self) -> Estimate | None:
        if self.logarithms:
            return _geometric(self.logarithms)
        is_zero = not self.own.gap and not self.base.gap and not any(self.own.values)
        return Estimate(0.0) if is_zero and min(self.base.values) > 0 else None

    @property
    def gap(self) -> str:
        """What stands in place of a ratio that it lacks."""
        return self.own.gap or NO_RATIO

    @property
    def obstacle(self) -> str | None:
        """What of its own keeps it out of a geometric mean."""
        return _obstacle(self.own)

    @property
    def note(self) -> str | None:
        if self.obstacle:
            return self.own.why or self.obstacle
        return None if self.logarithms else f"the baseline: {self.base.why or _obstacle(self.base)}"


def _obstacle(reading: Reading) -> str | None:
    if reading.gap or min(reading.values) > 0:
        return reading.gap
    return "below 0" if min(reading.values) < 0 else "0 in some seeds" if any(reading.values) else "0"


def _geometric(logarithms: Sequence[float]) -> Estimate:
    mean, margin = mean_and_margin(logarithms, scale=1)
    return Estimate(*map(math.exp, (mean, mean - margin, mean + margin) if margin else (mean,)))


class Ratios:
    """A row for each workload, or for each field that a pattern matches. A column for each variant and swept value.

    Swept values too are divided by the baseline as it was given, so that its own column shows what the key does.
    """

    def __init__(self, comparison: Cases, metric: str, swept: str | None = None) -> None:
        self.metric, self.swept, self._labels = metric, swept, comparison.labels
        self.entries: dict[str, dict[Column, Entry]] = {}
        self.sources: dict[str, tuple[str, str]] = {}
        """Each row's workload and field."""
        for base in comparison.unswept:
            cases = [case for case in comparison.cases if (case.label, case.swept) == (base.label, swept)]
            fields = {name: part for case in (base, *cases) for name, part in fields_of(metric, case).items()}
            readers = {case: _Reader(case, metric) for case in (base, *cases)}
            for field, part in (fields or {metric: ""}).items():
                row = f"{base.label}: {part}" if part and len(comparison.unswept) > 1 else part or base.label
                is_paced = all(case.is_paced(field) for case in (base, *cases))
                reference = readers[base].read(base.baseline, field, is_paced=is_paced)
                self.sources[row] = base.label, field
                self.entries[row] = {
                    Column(name, case.value): Entry(
                        readers[case].read(name, field, is_paced=is_paced), reference
                    )
                    for case in cases
                    for name in case.results
                }
        self.columns = list(next(iter(self.entries.values())))
        self.row_kind = "workloads" if "*" not in metric else metric.partition(".")[0]
        if self.row_kind not in ("workloads", "flows", "apps"):
            self.row_kind = "fields"

    @cached_property
    def _averaged(self) -> list[Column]:
        """A column without any ratio has no mean, and so takes no row from the others'."""
        return [each for each in self.columns if any(row[each].logarithms for row in self.entries.values())]

    @cached_property
    def counted(self) -> list[str]:
        """The rows of every geometric mean."""
        return [
            name
            for name, row in self.entries.items()
            if self._averaged and all(row[column].logarithms for column in self._averaged)
        ]

    def geometric_mean(self, column: Column) -> Estimate | None:
        """Each seed has one, over the rows. The interval is theirs, since a seed's runs may share an aged device."""
        if column not in self._averaged or not self.counted:
            return None
        by_seed = zip(*(self.entries[row][column].logarithms for row in self.counted), strict=True)
        return _geometric(list(map(fmean, by_seed)))

    @property
    def coverage(self) -> str:
        """Empty where the mean has every row."""
        return f"{len(self.counted)} of {len(self.entries)}" * (len(self.counted) < len(self.entries))

    def omissions(self) -> list[str]:
        """What the geometric means lack."""
        if len(self.entries) == 1:
            return []
        notes = []
        if left_out := [f"{row} ({self._obstacles(row)})" for row in self.entries if row not in self.counted]:
            which = f"Every geometric mean is over the same {self.coverage} {self.row_kind}, and leaves out"
            notes.append(f"{which if self.counted else 'No geometric mean can take'} {'; '.join(left_out)}.")
        if self.counted and (lacking := [each for each in self.columns if each not in self._averaged]):
            names = ", ".join(map(self.name_of, lacking))
            notes.append(
                f"There is no geometric mean for {names}: none of the {self.row_kind} gives a ratio above 0."
            )
        return notes

    def reasons(self) -> list[str]:
        """Why entries have no value, where a word does not say it all."""

        def each() -> Iterator[tuple[str, str | None]]:
            for name, row in self.entries.items():
                lacking = {column: entry.own for column, entry in row.items() if entry.own.gap == NO_VALUE}
                for column, reading in lacking.items():
                    whose = "" if len(lacking) == len(row) else f"{self.name_of(column)} under "
                    yield f"value for {whose}{name}", reading.why
                if paced := [entry.own for entry in row.values() if entry.own.gap == OPEN_LOOP]:
                    yield f"ratio for {name}", paced[0].why

        return null_notes(each())

    def name_of(self, column: Column) -> str:
        return self._labels[column.variant] + f" at {column.value}" * bool(self.swept)

    def _obstacles(self, row: str) -> str:
        entries = {column: self.entries[row][column] for column in self._averaged or self.columns}
        whose: dict[str, list[str]] = {}
        for column, entry in entries.items():
            if entry.obstacle:
                whose.setdefault(entry.obstacle, []).append(self.name_of(column))
        if not whose:
            return f"the baseline: {_obstacle(next(iter(entries.values())).base)}"
        return "; ".join(
            word if len(names) == len(entries) else f"{', '.join(names)}: {word}"
            for word, names in whose.items()
        )


class _Reader:
    def __init__(self, case: Variants, metric: str) -> None:
        self._case, self._runs = case, case.runs(metric)

    def read(self, variant: str, field: str, *, is_paced: bool) -> Reading:
        runs = self._runs[variant]
        if variant in self._case.failures:
            return Reading((), FAILED, f"{FAILED}: {self._case.failures[variant]}")
        if self._case.is_lifetime_in_time(field):
            return Reading((), NO_VALUE, "lifetimes are compared in bytes written")
        if why := why_no_mean(runs, field):
            return Reading((), NO_VALUE, why)
        if includes_queue(field) and (overload := overload_text(runs)):
            return Reading((), OVERLOADED, overload)
        if variant in self._case.untried:
            return Reading((), NO_GC, "it changes garbage collection, which never ran")
        values = [float(run[field]) for run in runs]
        if is_paced:
            return Reading(values, OPEN_LOOP, "the workload sets the pace, and every variant keeps up")
        return Reading(values)

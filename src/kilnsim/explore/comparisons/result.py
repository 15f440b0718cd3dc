"""Variants beside a baseline, and the folder that stores them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim.errors import InputError, suggestion
from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.changes import Statistics
from kilnsim.explore.comparisons.frames import normalised_frame, statistics_frame
from kilnsim.explore.comparisons.labels import workload_labels
from kilnsim.explore.comparisons.metrics import default_metrics
from kilnsim.explore.comparisons.text import comparison_html, comparison_text
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.execution.outcome import FORMAT_VERSION, load_result, read_description
from kilnsim.explore.spreadsheet import as_csv
from kilnsim.results.result import Result
from kilnsim.support.outputs import Output, kinds, write_together
from kilnsim.version import __version__

if TYPE_CHECKING:
    import polars as pl

_DESCRIPTION, _CSV, _NORMALISED = "comparison.json", "comparison.csv", "normalised.csv"
FILES = {_DESCRIPTION: kinds.COMPARISON, _CSV: kinds.COMPARISON_TABLE, _NORMALISED: kinds.NORMALISED_TABLE}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Cases):
    """`table` and `normalised` have its numbers. `comparison["mail"]` is the part under that workload."""

    def __str__(self) -> str:
        return comparison_text(self)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.labels.values())}: {self.title}>"

    def _repr_html_(self) -> str:
        return comparison_html(self)

    def __getitem__(self, workloads: str | Iterable[str]) -> "Comparison":
        """By label or name. Several come in the order that is given."""
        labels = {case.workload: case.label for case in self.unswept} | {
            each: each for each in self.workloads
        }
        wanted = [workloads] if isinstance(workloads, str) else list(workloads)
        for name in (name for name in wanted or [""] if name not in labels):
            raise InputError(f"there is no workload {name}; {suggestion(name, self.workloads)}")
        order = list(dict.fromkeys(labels[name] for name in wanted))
        cases = sorted(
            (case for case in self.cases if case.label in order),
            key=lambda case: (bool(case.swept), order.index(case.label)),
        )
        return replace(self, cases=cases)

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each workload, variant and field: its mean and interval, and its difference from the baseline."""
        return statistics_frame(self)

    @property
    def normalised(self) -> "pl.DataFrame":
        """A row for each metric, workload, variant and swept value: its ratio to the baseline. Then geometric means."""
        return normalised_frame(self)

    @property
    def _only(self) -> Variants:
        if len(self.unswept) > 1:
            raise InputError(
                f"there are several workloads: choose one, as in comparison[{self.workloads[0]!r}]"
            )
        return self.cases[0]

    @property
    def workload(self) -> str:
        """Like the five properties that follow, it is for a comparison under one workload."""
        return self._only.workload

    @property
    def results(self) -> dict[str, list[Result]]:
        return self._only.results

    @property
    def points(self) -> dict[str, list[str]]:
        return self._only.points

    @property
    def statistics(self) -> dict[str, dict[str, Statistics]]:
        return self._only.statistics

    @property
    def overloads(self) -> dict[str, str]:
        return self._only.overloads

    @property
    def is_of_lifetime_runs(self) -> bool:
        return self._only.is_of_lifetime_runs

    def to_dict(self) -> dict[str, Any]:
        is_single = len(self.unswept) == 1
        described = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "device": self.device,
            "workload": self.workload if is_single else None,
            "seeds": self.seeds,
            "confidence": self.confidence,
            "caveats": self.caveats(),
            "metrics": self.metrics,
            "labels": dict(self.given_labels),
            "normalised": self.normalised.to_dicts(),
            "cases": list(map(_described, self.cases)),
        }
        if is_single:
            described["variants"] = [
                {"name": name, "points": self.points[name], "figures": figures}
                for name, figures in self.statistics.items()
            ]
        return described

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def write_tables(self, folder: Path) -> None:
        files = {
            _DESCRIPTION: self.to_json() + "\n",
            _CSV: as_csv(self.table),
            _NORMALISED: as_csv(self.normalised),
        }
        write_together({Output(folder / name, FILES[name]): content for name, content in files.items()})

    @classmethod
    def load(cls, folder: str | Path) -> "Comparison":
        folder = Path(folder)
        stored = read_description(folder / _DESCRIPTION, "device", "workload", "seeds")
        try:
            metrics, labels = list(stored.get("metrics", [])), dict(stored.get("labels", {}))
            cases = [case_in(folder, each, metrics) for each in stored.get("cases") or [_as_case(stored)]]
            _check_whole(cases, len(stored["seeds"]))
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder / _DESCRIPTION} is damaged: run the comparison again") from error
        return cls(stored["device"], stored["seeds"], cases, metrics or default_metrics(cases), labels)


def _described(case: Variants) -> dict[str, Any]:
    variants = [
        {"name": name, "points": keys, "failure": case.failures.get(name)}
        for name, keys in case.points.items()
    ]
    return {
        "workload": case.label,
        "source": case.workload,
        "swept": case.swept,
        "value": case.value,
        "variants": variants,
    }


def _as_case(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A file without `cases` has one."""
    (label,) = workload_labels([(stored["workload"], None)])
    return {"workload": label, "source": stored["workload"], "variants": stored["variants"]}


def case_in(folder: Path, described: Mapping[str, Any], metrics: list[str]) -> Variants:
    points = {each["name"]: list(each["points"]) for each in described["variants"]}
    failures = {each["name"]: each["failure"] for each in described["variants"] if each.get("failure")}
    results = {
        name: [load_result(folder, key) for key in keys if name not in failures]
        for name, keys in points.items()
    }
    swept, value = described.get("swept"), described.get("value")
    return Variants(
        described["source"], described["workload"], results, points, failures, swept, value, metrics
    )


def _check_whole(cases: list[Variants], seeds: int) -> None:
    names = list(cases[0].points)
    for case in cases:
        if (
            len(names) < 2
            or list(case.points) != names
            or any(len(keys) != seeds for keys in case.points.values())
        ):
            raise ValueError("a case lacks runs")

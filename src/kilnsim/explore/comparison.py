"""Variants beside the plain device, and the folder that stores them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim.errors import InputError
from kilnsim.explore.intervals import CONFIDENCE, mean_and_margin
from kilnsim.explore.outcome import FORMAT_VERSION, load_result, read_description
from kilnsim.explore.point import PLAIN
from kilnsim.explore.spreadsheet import as_csv
from kilnsim.explore.text import comparison_text
from kilnsim.files import write_together
from kilnsim.result import NOT_FIGURES, Result, flattened
from kilnsim.version import __version__

if TYPE_CHECKING:
    import polars as pl

FILES = _DESCRIPTION, _CSV = "comparison.json", "comparison.csv"
_COLUMNS = ("mean", "low", "high", "difference", "difference_low", "difference_high", "change")

Statistics = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Comparison:
    device: str
    workload: str
    seeds: list[int]
    results: dict[str, list[Result]]
    """Each variant's, in the order of the seeds. The first variant is "plain"."""
    points: dict[str, list[str]]
    """Their keys in the folder."""
    confidence = CONFIDENCE

    def __str__(self) -> str:
        return comparison_text(self)

    @cached_property
    def statistics(self) -> dict[str, dict[str, Statistics]]:
        """By variant and figure. A figure that some seed lacks is left out."""
        samples = {name: dict(_samples(results)) for name, results in self.results.items()}
        return {
            name: {
                figure: _statistics(values, None if name == PLAIN else samples[PLAIN].get(figure))
                for figure, values in figures.items()
            }
            for name, figures in samples.items()
        }

    def caveats(self) -> list[str]:
        unmoved = [
            name
            for name, figures in self.statistics.items()
            if len(self.seeds) > 1 and all(each["low"] == each["high"] for each in figures.values())
        ]
        words = (
            f"The seed changed nothing in {', '.join(unmoved)}, so those intervals say nothing about other "
            "runs. A synthetic workload, or the precondition steady, depends on it."
        )
        return [words] if unmoved else []

    @property
    def table(self) -> "pl.DataFrame":
        """One row for each variant and figure: its mean and interval, and its difference from the plain device."""
        import polars as pl

        rows = [
            {"variant": name, "figure": figure, **statistics}
            for name, figures in self.statistics.items()
            for figure, statistics in figures.items()
        ]
        return pl.DataFrame(
            rows, {"variant": pl.String, "figure": pl.String} | dict.fromkeys(_COLUMNS, pl.Float64)
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "device": self.device,
            "workload": self.workload,
            "seeds": self.seeds,
            "confidence": self.confidence,
            "variants": [
                {"name": name, "points": self.points[name], "figures": figures}
                for name, figures in self.statistics.items()
            ],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def write_tables(self, folder: Path) -> None:
        write_together({folder / _DESCRIPTION: self.to_json() + "\n", folder / _CSV: as_csv(self.table)})

    @classmethod
    def load(cls, folder: str | Path) -> "Comparison":
        folder = Path(folder)
        stored = read_description(folder / _DESCRIPTION, "device", "workload", "seeds", "variants")
        try:
            points = {variant["name"]: list(variant["points"]) for variant in stored["variants"]}
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / _DESCRIPTION} is damaged: run the comparison again") from error
        results = {name: [load_result(folder, key) for key in keys] for name, keys in points.items()}
        return cls(stored["device"], stored["workload"], stored["seeds"], results, points)


def _samples(results: Sequence[Result]) -> Iterator[tuple[str, list[float]]]:
    runs = [
        flattened({name: value for name, value in result.to_dict().items() if name not in NOT_FIGURES})
        for result in results
    ]
    for figure in runs[0]:
        if all(isinstance(run.get(figure), int | float) for run in runs):
            yield figure, [float(run[figure]) for run in runs]


def _statistics(values: list[float], plain: list[float] | None) -> Statistics:
    difference: Sequence[float | None] = (None, None, None, None)
    if plain:
        paired = _interval([value - base for value, base in zip(values, plain, strict=True)])
        base = mean_and_margin(plain)[0]
        difference = (*paired, paired[0] / abs(base) if base else None)
    return dict(zip(_COLUMNS, (*_interval(values), *difference), strict=True))


def _interval(values: list[float]) -> tuple[float, float | None, float | None]:
    mean, margin = mean_and_margin(values)
    return (mean, None, None) if margin is None else (mean, mean - margin, mean + margin)

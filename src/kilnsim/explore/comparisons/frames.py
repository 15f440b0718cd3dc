"""A comparison's numbers as data frames."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.labels import GEOMETRIC_MEAN
from kilnsim.explore.comparisons.ratios import Estimate, Ratios

if TYPE_CHECKING:
    import polars as pl

_STATISTICS = ("mean", "low", "high", "difference", "difference_low", "difference_high", "change")
_MEAN, _RATIO = ("mean", "low", "high"), ("ratio", "ratio_low", "ratio_high")


def statistics_frame(comparison: Cases) -> "pl.DataFrame":
    import polars as pl

    rows = [
        {"variant": name, "figure": figure, **statistics, "workload": case.label}
        for case in comparison.unswept
        for name, figures in case.statistics.items()
        for figure, statistics in figures.items()
    ]
    names, notes = (dict.fromkeys(each, pl.String) for each in (("variant", "figure"), ("note", "workload")))
    return pl.DataFrame(
        rows, {**names, **dict.fromkeys(_STATISTICS, pl.Float64), "significant": pl.Boolean, **notes}
    )


def normalised_frame(comparison: Cases) -> "pl.DataFrame":
    import polars as pl

    rows = [
        row
        for swept in (None, *comparison.swept)
        for metric in comparison.metrics
        for row in _rows(Ratios(comparison, metric, swept), comparison.labels)
    ]
    names = dict.fromkeys(("metric", "workload", "variant", "label", "swept", "value"), pl.String)
    numbers = dict.fromkeys((*_MEAN, *_RATIO), pl.Float64)
    return pl.DataFrame(rows, {**names, **numbers, "in_geomean": pl.Boolean, "note": pl.String})


def _rows(ratios: Ratios, labels: dict[str, str]) -> Iterator[dict[str, Any]]:
    def named(names: tuple[str, ...], estimate: Estimate | None) -> dict[str, float | None]:
        return dict(zip(names, estimate, strict=True)) if estimate else {}

    for column in ratios.columns:
        common = {"variant": column.variant, "label": labels[column.variant], "swept": ratios.swept}
        common["value"] = str(column.value) if ratios.swept else None
        mean = ratios.geometric_mean(column)
        for row, (workload, field) in ratios.sources.items():
            entry = ratios.entries[row][column]
            own = {"metric": field, "workload": workload, "in_geomean": bool(mean) and row in ratios.counted}
            yield {
                **common,
                **own,
                **named(_MEAN, entry.mean),
                **named(_RATIO, entry.ratio),
                "note": entry.note,
            }
        if len(ratios.entries) > 1:
            overall = {"metric": ratios.metric, "workload": GEOMETRIC_MEAN}
            yield {**common, **overall, **named(_RATIO, mean), "note": " ".join(ratios.omissions()) or None}

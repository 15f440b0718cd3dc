"""A comparison's results as the tables that a paper prints."""

import math

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.labels import GEOMETRIC_MEAN
from kilnsim.explore.comparisons.ratios import NO_RATIO, Column, Entry, Estimate, Ratios
from kilnsim.explore.inert import GC_KEYS
from kilnsim.results.table import Table
from kilnsim.results.wording import capitalised, cell_text, with_margin, without_unit

_SMALLEST_IN_DECIMALS = 1e-4


def interval_note(comparison: Cases) -> str:
    if len(comparison.seeds) == 1:
        return "One seed gives no confidence intervals."
    return (
        f"± is the {comparison.confidence:.0%} confidence interval over {len(comparison.seeds)} seeds; "
        "for a ratio, its longer side."
    )


def summary_table(comparison: Cases) -> Table:
    """A row for each metric: the geometric means, or a single workload's ratios."""
    baseline, *others = comparison.labels
    rows, notes, is_mean = [], [], False
    for metric in comparison.metrics:
        ratios, name = Ratios(comparison, metric), without_unit(comparison.metric_name(metric))
        is_mean |= len(ratios.entries) > 1
        cells = [_overall(ratios, Column(variant)) for variant in others]
        is_partial = len(ratios.entries) > 1 and ratios.coverage
        rows.append([capitalised(name) + f" ({ratios.coverage})" * bool(is_partial), *cells])
        notes += [f"{capitalised(name)}: {note[0].lower()}{note[1:]}" for note in ratios.omissions()]
    what = "Geometric means of each metric," if is_mean else f"Each metric under {comparison.workloads[0]},"
    header = ["Metric", *(comparison.labels[variant] for variant in others)]
    return Table(f"{what} normalised to {comparison.labels[baseline]}.", header, rows, notes=notes)


def results_tables(comparison: Cases) -> list[Table]:
    """Metrics with one row share a table of their values. Each of the others, and each swept key, has its own."""
    every = [Ratios(comparison, metric) for metric in comparison.metrics]
    single = [ratios for ratios in every if len(ratios.entries) == 1]
    return [
        *([_values_table(comparison, single)] if single else []),
        *(ratios_table(comparison, ratios) for ratios in every if len(ratios.entries) > 1),
        *sensitivity_tables(comparison),
    ]


def _values_table(comparison: Cases, every: list[Ratios]) -> Table:
    rows = [
        [capitalised(comparison.metric_name(ratios.metric)), *map(_value, row.values())]
        for ratios in every
        for row in ratios.entries.values()
    ]
    notes = [
        f"{capitalised(without_unit(comparison.metric_name(ratios.metric)))}: n{note[1:]}"
        for ratios in every
        for note in ratios.reasons()
    ]
    header = ["Metric", *comparison.labels.values()]
    return Table(f"Results under {comparison.workloads[0]}.", header, rows, notes=notes)


def ratios_table(comparison: Cases, ratios: Ratios) -> Table:
    baseline, *others = ratios.columns
    rows = [
        [name, _value(row[baseline]), *(_ratio(row[column]) for column in others)]
        for name, row in ratios.entries.items()
    ]
    name = GEOMETRIC_MEAN + f" ({ratios.coverage})" * bool(ratios.coverage)
    rows.append([name, "", *(_overall(ratios, column) for column in others)])
    return Table(
        f"{capitalised(comparison.metric_name(ratios.metric))} of {comparison.labels[baseline.variant]}, "
        "and each variant's ratio to it.",
        [ratios.row_kind.capitalize()[:-1], *comparison.labels.values()],
        rows,
        notes=[*ratios.omissions(), *ratios.reasons()],
        closing_rows=1,
    )


def sensitivity_tables(comparison: Cases) -> list[Table]:
    tables = []
    for key in comparison.swept:
        for ratios in (Ratios(comparison, metric, key) for metric in comparison.metrics):
            first, *more = ratios.entries.values()
            rows: dict[str, list[str]] = {}
            for column in ratios.columns:
                text = _overall(ratios, column) if more else _value(first[column])
                rows.setdefault(str(column.value), []).append(text)
            tables.append(
                Table(
                    sensitivity_caption(comparison, ratios),
                    [key, *comparison.labels.values()],
                    [[value, *cells] for value, cells in rows.items()],
                    notes=[*untouched_notes(comparison, key), *ratios.omissions(), *ratios.reasons()],
                )
            )
    return tables


def sensitivity_caption(comparison: Cases, ratios: Ratios) -> str:
    name = capitalised(comparison.metric_name(ratios.metric))
    if len(ratios.entries) == 1:
        return f"{name} against {ratios.swept}, under {comparison.workloads[0]}."
    return (
        f"{without_unit(name)} against {ratios.swept}: the geometric mean over the {ratios.row_kind}, "
        f"normalised to {comparison.labels[comparison.baseline]} without the sweep."
    )


def untouched_notes(comparison: Cases, key: str) -> list[str]:
    unswept = {case.label: case for case in comparison.unswept}
    cases = [case for case in comparison.cases if case.swept == key]
    names = [
        label
        for name, label in comparison.labels.items()
        if all(case.points[name] == unswept[case.label].points[name] for case in cases)
    ]
    notes = [f"{key} does not apply to {', '.join(names)}."] * bool(names)
    lacking = dict.fromkeys(case.label for case in cases if key.startswith(GC_KEYS) and case.lacks_gc)
    return notes + [f"GC never ran under {', '.join(lacking)}, at some or all of the values."] * bool(lacking)


def _estimate_text(estimate: Estimate) -> str:
    """To three decimals near 1. Its margin has the same decimals, and never reads as 0."""
    size = abs(estimate.value)
    if size < _SMALLEST_IN_DECIMALS:
        return with_margin(estimate.value, estimate.margin)
    decimals = max(0, (3 if size >= 1 else 2) - math.floor(math.log10(size)))
    text = f"{estimate.value:,.{decimals}f}"
    return f"{text} ± {max(estimate.margin, 10**-decimals):,.{decimals}f}" if estimate.margin else text


def _value(entry: Entry) -> str:
    if not (mean := entry.mean):
        return entry.gap
    return _estimate_text(mean) if mean.margin else cell_text(mean.value)


def _ratio(entry: Entry) -> str:
    """Where only the baseline is lacking, as when it alone is overloaded, the variant's own value still shows."""
    if ratio := entry.ratio:
        return _estimate_text(ratio)
    return entry.gap + f" (value {_value(entry)})" * bool(entry.mean)


def _overall(ratios: Ratios, column: Column) -> str:
    entries = [row[column] for row in ratios.entries.values()]
    if len(entries) == 1:
        return _ratio(entries[0])
    if mean := ratios.geometric_mean(column):
        return _estimate_text(mean)
    gaps = {entry.gap for entry in entries}
    return gaps.pop() if len(gaps) == 1 else NO_RATIO

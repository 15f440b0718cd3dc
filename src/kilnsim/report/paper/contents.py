"""Which figures and tables a comparison gives, and their files' names."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.method import configuration_table, workloads_table
from kilnsim.explore.comparisons.ratios import Ratios
from kilnsim.explore.comparisons.tables import interval_note, results_tables, summary_table
from kilnsim.report.content import Chart
from kilnsim.report.paper.bars import bars
from kilnsim.report.paper.sensitivity import sensitivity
from kilnsim.report.paper.tails import tails
from kilnsim.results.table import Table


def paper_charts(comparison: Cases, width: float) -> list[Chart]:
    charts = [bars(comparison, Ratios(comparison, metric), width) for metric in comparison.metrics]
    charts += filter(None, (tails(comparison, op, width) for op in ("read", "write")))
    return [*_with_file_names(charts), *sensitivity_charts(comparison, width)]


def sensitivity_charts(comparison: Cases, width: float) -> list[Chart]:
    every = (Ratios(comparison, metric, key) for key in comparison.swept for metric in comparison.metrics)
    return list(_with_file_names([sensitivity(comparison, ratios, width) for ratios in every]))


def _with_file_names(charts: list[Chart]) -> Iterator[Chart]:
    """Names that LaTeX and any file system take, though an app's name is in them."""
    taken = set()
    for chart in charts:
        name = stem = re.sub(r"\W+", "-", chart.name, flags=re.ASCII).strip("-")[:120]
        number = 1
        while name.lower() in taken:
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name.lower())
        yield replace(chart, name=name)


def paper_tables(comparison: Cases) -> dict[str, list[Table]]:
    def explained(table: Table) -> Table:
        return replace(table, notes=[interval_note(comparison), *table.notes])

    return {
        "configuration": [configuration_table(comparison)],
        "workloads": [workloads_table(comparison)],
        "summary": [explained(summary_table(comparison))],
        "results": list(map(explained, results_tables(comparison))),
    }

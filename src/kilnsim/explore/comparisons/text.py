"""A comparison as text for a terminal, and as a notebook's cell."""

from collections.abc import Mapping
from dataclasses import replace

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.changes import Statistics
from kilnsim.explore.comparisons.method import configuration_table
from kilnsim.explore.comparisons.metrics import fields_of
from kilnsim.explore.comparisons.ratios import NO_GC, Ratios
from kilnsim.explore.comparisons.tables import (
    interval_note,
    ratios_table,
    results_tables,
    sensitivity_tables,
    summary_table,
)
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.point import PLAIN
from kilnsim.results.figures import TOTAL_TIME
from kilnsim.results.notebook import cell_html
from kilnsim.results.nulls import null_notes
from kilnsim.results.overload import includes_queue
from kilnsim.results.table import Table
from kilnsim.results.text import printable, significant, table, wrapped
from kilnsim.results.wording import text_rows

_HEADLINES = {
    "host.iops": "IOPS",
    "latency.read.mean_us": "read mean (us)",
    "latency.read.p99_us": "read p99 (us)",
    "latency.write.mean_us": "write mean (us)",
    "latency.write.p99_us": "write p99 (us)",
    "latency.all.p999_us": "p99.9 of all (us)",
    TOTAL_TIME: "total time (s)",
    "write_amplification": "write amplification",
    "nand.erases": "erases",
    "energy.total_j": "energy (J)",
    "lifetime.host_bytes_left": "lifetime left (TiB written)",
    "nvm.resident_bytes": "bytes still in NVM",
    "ram.resident_bytes": "bytes still in RAM",
    "schemes.pram-log.resident_bytes": "bytes still in the log",
    "power_loss.mount.time_s": "mount (s)",
    "verify.reads_checked": "reads verified",
}
_LIFETIME = {"host.bytes_written": "bytes written", "simulated_s": "lasted (s)"}
_UNITS = {"lifetime.host_bytes_left": 2**40}
_MOST_APPS = 6


def comparison_text(comparison: Cases) -> str:
    if len(comparison.unswept) == 1:
        first = _changes_table(comparison)
        every = (Ratios(comparison, metric) for metric in comparison.metrics)
        further = [ratios_table(comparison, ratios) for ratios in every if len(ratios.entries) > 1]
        tables, notes = [replace(first, notes=()), *further, *sensitivity_tables(comparison)], first.notes
    else:
        tables, notes = results_tables(comparison), _key(comparison)
    sections = [[printable(comparison.title)], *map(_lines, tables), wrapped([*comparison.caveats(), *notes])]
    return "\n\n".join("\n".join(lines) for lines in sections)


def _lines(shown: Table) -> list[str]:
    return [*wrapped([shown.caption]), *table(text_rows(shown)), *wrapped(shown.notes, "  ")]


def comparison_html(comparison: Cases) -> str:
    summary = summary_table(comparison)
    tables = [
        replace(summary, notes=[*summary.notes, *_key(comparison)]),
        *(replace(each, folded=len(comparison.unswept) > 1) for each in results_tables(comparison)),
        replace(configuration_table(comparison), folded=True),
    ]
    return cell_html(comparison.title, comparison.caveats(), tables)


def _key(comparison: Cases) -> list[str]:
    meant = [f"{label} is {name}" for name, label in comparison.labels.items() if label != name]
    more = " --seeds 5 adds them." if len(comparison.seeds) == 1 else ""
    return [interval_note(comparison) + more, *[f"Labels: {'; '.join(meant)}."] * bool(meant)]


def _changes_table(comparison: Cases) -> Table:
    """Of its one workload."""
    case = comparison.cases[0]
    apps = app_times(case)
    headlines = _HEADLINES | (_LIFETIME if case.is_of_lifetime_runs else {})
    headlines |= {figure: f"total time of {app} (s)" for figure, app in list(apps.items())[:_MOST_APPS]}
    for metric in comparison.metrics:
        if len(fields := fields_of(metric, case)) == 1:
            headlines.setdefault(next(iter(fields)), comparison.metric_name(metric))
    rows = []
    for figure, label in headlines.items():
        cells = [each.get(figure) for each in case.statistics.values()]
        if any(cells):
            rows.append([label, *(_mean(cell, _UNITS.get(figure, 1)) for cell in cells)])
        if any(changes := [change_text(case, name, figure) for name in case.statistics]):
            rows.append(["", *changes])
    notes = [legend(comparison), *comparison_notes(case, headlines, comparison.names)]
    if len(apps) > _MOST_APPS:
        notes.append(f"The times of {len(apps) - _MOST_APPS:,} more apps are in --json.")
    return Table("", ["", *comparison.names.values()], rows, notes=notes)


def app_times(case: Variants) -> dict[str, str]:
    """The fields of the apps' total times, and the apps' names, the busiest first."""
    variant, first = next(iter(case.firsts.items()), (case.baseline, None))
    apps = sorted(
        first["apps"] if first else [], key=lambda app: -app["host"]["reads"] - app["host"]["writes"]
    )
    names = {f"apps.{app['name']}.{TOTAL_TIME}": app["name"] for app in apps}
    return {figure: name for figure, name in names.items() if figure in case.statistics[variant]}


def legend(comparison: Cases) -> str:
    baseline = comparison.names[comparison.baseline]
    changes = f"Percentages are changes from {'the plain device' if baseline == PLAIN else baseline}"
    if len(comparison.seeds) == 1:
        return f"{changes}. One seed tests nothing: --seeds 5 adds intervals."
    return (
        f"{changes}, paired by seed. ± is the {comparison.confidence:.0%} "
        "interval, and * marks a significant change. Where there is no ±, the seeds changed nothing."
    )


def comparison_notes(case: Variants, labels: Mapping[str, str], names: Mapping[str, str]) -> list[str]:
    """Why any of these fields has no mean. `names` are the variants'."""
    reasons = []
    for figure, label in labels.items():
        lacking = {
            names[name]: figures[figure]["note"]
            for name, figures in case.statistics.items()
            if figure in figures and figures[figure]["mean"] is None
        }
        is_common = len(lacking) == len(case.firsts)
        reasons += [
            (label.partition(" (")[0] + f" for {name}" * (not is_common), why)
            for name, why in lacking.items()
        ]
    return null_notes(reasons)


def change_text(case: Variants, variant: str, figure: str) -> str:
    """What stands beneath a variant's figure."""
    cell = case.statistics[variant].get(figure)
    if not cell or cell["mean"] is None:
        return ""
    if variant in case.overloads and includes_queue(figure):
        return "overloaded"
    if cell["change"] is None:
        return ""
    if variant in case.untried:
        return NO_GC
    change = ("-" if cell["change"] < 0 else "+") + _percent(abs(cell["change"]))
    low, high = cell["difference_low"], cell["difference_high"]
    if low is None or high is None or low == high:
        return change
    margin = (high - low) / 2 / abs(case.statistics[case.baseline][figure]["mean"] or 1)
    return f"{'* ' if cell['significant'] else ''}{change} ± {_percent(margin)}"


def _percent(share: float) -> str:
    """Only 0 reads as 0."""
    return f"{100 * share:.1g}%" if 0 < share < 0.0005 else f"{share:,.1%}"


def _mean(cell: Statistics | None, unit: float) -> str:
    if not cell or (mean := cell["mean"]) is None:
        return "-"
    margin = 0 if cell["high"] is None else cell["high"] - mean
    return significant(mean / unit) + (f" ± {significant(margin / unit, 2)}" if margin else "")

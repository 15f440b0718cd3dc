"""The report of a comparison."""

from collections.abc import Mapping, Sequence

from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.changes import Statistics
from kilnsim.explore.comparisons.method import configuration_table
from kilnsim.explore.comparisons.text import app_times, change_text, comparison_notes, legend
from kilnsim.report import apps, latency, over_time, shares, wear
from kilnsim.report.content import Chart, Item, Page
from kilnsim.report.drawing import COLOURS, WIDTH, label, mark_row, name_rows, panels, plain_numbers
from kilnsim.report.paper.contents import paper_charts, paper_tables, sensitivity_charts
from kilnsim.report.run_page import alerts
from kilnsim.results.overload import includes_queue
from kilnsim.results.result import Result
from kilnsim.results.table import Cell, Table
from kilnsim.results.wording import HEADLINE, with_margin


def comparison_page(comparison: Cases) -> Page:
    seeds = comparison.seeds
    page = Page(
        f"{comparison.subject}: {len(comparison.labels)} variants",
        f"Seeds {', '.join(map(str, seeds))}. Values are means, with {comparison.confidence:.0%} confidence intervals."
        if len(seeds) > 1
        else f"Seed {seeds[0]}. With one seed there are no confidence intervals.",
    )
    page.alerts += comparison.caveats()
    if len(comparison.unswept) == 1:
        page.subtitle += " Series and wear are those of the first seed." * (len(seeds) > 1)
        _add_one_workload(page, comparison)
    else:
        _add_workloads(page, comparison)
    return page


def _add_workloads(page: Page, comparison: Cases) -> None:
    page.alerts += dict.fromkeys(
        f"{comparison.labels[name]} under {case.title}: {alert}"
        for case in comparison.cases
        for name, results in case.results.items()
        for result in results
        for alert in alerts(result)
    )
    tables = paper_tables(comparison)
    page.add("Overview", tables["summary"])
    page.add("Figures", paper_charts(comparison, WIDTH))
    page.add("Results", tables["results"])
    firsts = {
        f"{comparison.labels[name]} under {case.label}": result
        for case in comparison.unswept
        for name, result in case.firsts.items()
    }
    page.add("Bottlenecks", [_bottlenecks(firsts)])
    more = "kilnsim report DIR --workload LABEL shows one workload in detail."
    page.add("Method", [*tables["configuration"], *tables["workloads"], more])


def _add_one_workload(page: Page, comparison: Cases) -> None:
    case, names = comparison.cases[0], comparison.names
    statistics = case.statistics
    every = list(dict.fromkeys(figure for figures in statistics.values() for figure in figures))
    headline = {
        figure: comparison.metric_name(figure)
        for figure in (*HEADLINE, *["host.bytes_written"] * case.is_of_lifetime_runs, *comparison.metrics)
        if any(figure in own and own[figure]["mean"] != 0 for own in statistics.values())
    }
    page.add(
        "Overview",
        [
            _bars(comparison, list(headline)),
            _table("Side by side", comparison, headline),
            legend(comparison),
            *comparison_notes(case, headline, names),
        ],
    )
    page.add("Sensitivity", sensitivity_charts(comparison, WIDTH))
    times = app_times(case)
    of_apps: list[Item] = [_table("Each app's total time (s)", comparison, times, folded=len(times) > 20)]
    if results := {names[name]: own for name, own in case.results.items() if own}:
        add_side_by_side(page, results, [*of_apps, *comparison_notes(case, times, names)])
    details = _table("All metrics", comparison, {key: key for key in every}, folded=True, explained=True)
    page.add("Details", [details, configuration_table(comparison)])


def add_side_by_side(page: Page, variants: latency.Variants, of_apps: Sequence[Item] = ()) -> None:
    variants = {
        name + " (overloaded)" * any(result["host"].get("overloaded", False) for result in results): results
        for name, results in variants.items()
    }
    firsts = {name: results[0] for name, results in variants.items()}
    page.alerts += dict.fromkeys(
        f"{name}: {alert}"
        for name, results in variants.items()
        for result in results
        for alert in alerts(result)
    )
    page.add("Bottlenecks", [_bottlenecks(firsts)])
    page.add("Latency", [latency.tails(variants), latency.breakdown(variants)])
    page.add("Throughput", [over_time.throughputs(firsts)])
    page.add(
        "Write amplification", [over_time.amplifications(firsts), shares.amplification_by_cause(variants)]
    )
    page.add("Wear", [wear.spread(firsts), wear.wear_map(firsts)])
    page.add("Energy", [shares.energy(variants)])
    page.add("Apps", [apps.apps_by_variant(variants), *of_apps])
    page.add("Schemes", [over_time.own_series(firsts)])


def _bottlenecks(firsts: Mapping[str, Result]) -> Table:
    verdicts = {name: result.parts()[0].get("bottleneck", {}) for name, result in firsts.items()}
    rows = [[name, each["why"], each["keys"]] for name, each in verdicts.items() if each.get("why")]
    header = ["", "bottleneck", "keys that bear on it"]
    return Table("In the first seed's run", header, rows, folded=len(rows) > 12, text_columns=3)


def _bars(comparison: Cases, figures: list[str]) -> Chart | None:
    case, names = comparison.cases[0], list(comparison.names.values())
    statistics = case.statistics
    figures = [key for key in figures if any(key in own and own[key]["mean"] for own in statistics.values())]
    if not figures:
        return None
    is_narrow = max(map(len, names)) <= 24 and len(figures) not in (5, 6)
    figure, grid = panels(len(figures), 0.5 + 0.17 * len(statistics), 4 if is_narrow else 3, sharey=True)
    for axes, key in zip(grid, figures, strict=True):
        for row, (name, own) in enumerate(statistics.items()):
            mean = own[key]["mean"] if key in own else None
            if mean is None or (name in case.overloads and includes_queue(key)):
                mark_row(axes, row, "no value" if mean is None else "overloaded")
                continue
            axes.barh(row, mean, 0.68, color=COLOURS[row % len(COLOURS)])
            if margin := _margin(own[key]):
                axes.errorbar(mean, row, xerr=margin, color="black", capsize=2, lw=0.7)
        name_rows(axes, names)
        axes.set(xlabel=label(comparison.metric_name(key)), xlim=(0, None))
        plain_numbers(axes.xaxis, most=3)
        if not axes.patches:
            axes.set_xticks([])
    return Chart("overview", "The main metrics of each variant.", figure)


def _margin(statistics: Statistics) -> float | None:
    mean, high = statistics["mean"], statistics["high"]
    return None if mean is None or high is None else high - mean


def _table(
    caption: str,
    comparison: Cases,
    labels: Mapping[str, str],
    *,
    folded: bool = False,
    explained: bool = False,
) -> Table:
    """In an `explained` one, the reason for a null is in its cell."""
    case = comparison.cases[0]

    def cell(variant: str, figure: str) -> Cell:
        if not (own := case.statistics[variant].get(figure)):
            return None
        text = with_margin(own["mean"], _margin(own))
        if own["mean"] is None:
            return (text, own["note"]) if explained and own["note"] else text
        change = change_text(case, variant, figure)
        return (text, change) if change and own["change"] != 0 else text

    rows = [[words, *(cell(name, key) for name in case.statistics)] for key, words in labels.items()]
    return Table(caption, ["", *comparison.names.values()], rows, folded)

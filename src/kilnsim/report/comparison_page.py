"""The report of a comparison."""

from collections.abc import Mapping

from kilnsim.explore.comparison import Comparison, Statistics
from kilnsim.report import apps, latency, over_time, shares, wear
from kilnsim.report.content import Cell, Chart, Page, Table
from kilnsim.report.drawing import COLOURS, name_rows, panels, plain_numbers
from kilnsim.report.run_page import alerts
from kilnsim.report.wording import HEADLINE, figure_name, with_margin


def comparison_page(comparison: Comparison) -> Page:
    seeds, statistics = comparison.seeds, comparison.statistics
    page = Page(
        f"{comparison.workload} on {comparison.device}: {len(comparison.results)} variants",
        f"Seeds {', '.join(map(str, seeds))}. Figures are means, with {comparison.confidence:.0%} confidence "
        "intervals. Series and wear are those of the first seed."
        if len(seeds) > 1
        else f"Seed {seeds[0]}. With one seed there are no confidence intervals.",
    )
    page.alerts += comparison.caveats()
    every = list(dict.fromkeys(figure for figures in statistics.values() for figure in figures))
    headline = [
        figure for figure in HEADLINE if any(own.get(figure, {}).get("mean") for own in statistics.values())
    ]
    note = "Beneath each figure is its change from the plain device."
    if len(seeds) > 1:
        note += " Not significant (n.s.) is one whose interval, paired by seed, includes zero."
    page.add(
        "Overview",
        [_bars(statistics, headline), _table("Side by side", statistics, headline, folded=False), note],
    )
    add_side_by_side(page, comparison.results)
    page.add("Details", [_table("All figures", statistics, every, folded=True)])
    return page


def add_side_by_side(page: Page, variants: latency.Variants) -> None:
    firsts = {name: results[0] for name, results in variants.items()}
    page.alerts += dict.fromkeys(
        f"{name}: {alert}"
        for name, results in variants.items()
        for result in results
        for alert in alerts(result)
    )
    page.add("Latency", [latency.tails(variants), latency.breakdown(variants)])
    page.add("Throughput", [over_time.throughputs(firsts)])
    page.add(
        "Write amplification", [over_time.amplifications(firsts), shares.amplification_by_cause(variants)]
    )
    page.add("Wear", [wear.spread(firsts), wear.wear_map(firsts)])
    page.add("Energy", [shares.energy(variants)])
    page.add("Apps", [apps.apps_by_variant(variants)])
    page.add("Schemes", [over_time.own_series(firsts)])


def _bars(statistics: Mapping[str, Mapping[str, Statistics]], figures: list[str]) -> Chart | None:
    if not figures:
        return None
    is_narrow = max(map(len, statistics)) <= 24 and len(figures) not in (5, 6)
    figure, grid = panels(len(figures), 0.5 + 0.17 * len(statistics), 4 if is_narrow else 3, sharey=True)
    for axes, key in zip(grid, figures, strict=True):
        for row, own in enumerate(statistics.values()):
            if key in own:
                axes.barh(row, own[key]["mean"] or 0, 0.68, color=COLOURS[row % len(COLOURS)])
                if (margin := _margin(own[key])) is not None:
                    axes.errorbar(own[key]["mean"] or 0, row, xerr=margin, color="black", capsize=2, lw=0.7)
        name_rows(axes, list(statistics))
        axes.set(xlabel=figure_name(key), xlim=(0, None))
        plain_numbers(axes.xaxis, most=3)
    return Chart("overview", "The main figures of each variant.", figure)


def _margin(statistics: Statistics) -> float | None:
    mean, high = statistics["mean"], statistics["high"]
    return None if mean is None or high is None else high - mean


def _table(
    caption: str, statistics: Mapping[str, Mapping[str, Statistics]], figures: list[str], *, folded: bool
) -> Table:
    def cell(own: Statistics | None) -> Cell:
        if own is None:
            return None
        text = with_margin(own["mean"], _margin(own))
        if not own["change"]:
            return text
        low, high = own["difference_low"], own["difference_high"]
        is_unsure = low is not None and high is not None and low <= 0 <= high
        return text, f"{own['change']:+,.1%}{' n.s.' * is_unsure}"

    rows = [
        [key if folded else figure_name(key), *(cell(own.get(key)) for own in statistics.values())]
        for key in figures
    ]
    return Table(caption, ["", *statistics], rows, folded)

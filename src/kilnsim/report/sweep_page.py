"""The report of a sweep."""

from collections.abc import Iterator

import polars as pl

from kilnsim.explore.sweeps.designs import Row, design_name
from kilnsim.explore.sweeps.result import Sweep
from kilnsim.report import pareto
from kilnsim.report.comparison_page import add_side_by_side
from kilnsim.report.content import Item, Page
from kilnsim.report.effects import effect
from kilnsim.results.nulls import WHY_NULL, null_notes, why_null
from kilnsim.results.overload import OVERLOADED, includes_queue
from kilnsim.results.table import Cell, Table
from kilnsim.results.wording import HEADLINE, cell_text, figure_name, with_margin

_MOST_DETAILED = 6
_WITHOUT_OBJECTIVES = ("latency.all.p99_us", "host.iops", "write_amplification", "energy.total_j")


def sweep_page(sweep: Sweep) -> Page:
    points = sweep.table
    done, lacking = points.filter(status="ok"), points.filter(pl.col("status") != "ok")
    page = Page(sweep.description or f"The sweep in {sweep.folder}", _aims(sweep))
    page.headline = {"points": cell_text(points.height), "designs": cell_text(sweep.designs.height)}
    if sweep.objectives:
        page.headline["on the front"] = cell_text(sweep.pareto.height)
    page.headline |= {
        status: cell_text(count) for status, count in lacking["status"].value_counts().sort("status").rows()
    }
    if lacking.height:
        page.alerts.append(f"{lacking.height:,} of {points.height:,} points have no results: see Points.")
    page.alerts += sweep.caveats()

    keys = [key for key in sweep.varied if key != "seed"]
    goals = sweep.goals.figures
    if sweep.objectives and done.height:
        page.add("Pareto front", _fronts(sweep, keys, goals))
    comparable = _without_overloaded_latencies(done)
    if shown := _with_values(comparable, list(sweep.objectives) or [*goals, *_WITHOUT_OBJECTIVES]):
        page.add("Effects", [effect(comparable, key, shown, number) for number, key in enumerate(keys, 1)])
    _add_detail(page, sweep, keys)

    page.add(
        "Points",
        [
            Table(
                "Points without results",
                [*sweep.varied, "status", "reason"],
                lacking[[*sweep.varied, "status", "reason"]].rows(),
                folded=lacking.height > 10,
                text_columns=len(sweep.varied) + 2,
            ),
            _flagged_designs(sweep, keys),
            *_points(done, sweep.varied, [*goals, *HEADLINE]),
            "results.parquet and results.csv, in the sweep's folder, have every metric of every point.",
        ],
    )
    return page


def _aims(sweep: Sweep) -> str:
    aims = [
        f"{'least' if way == 'min' else 'most'} {figure_name(key)}" for key, way in sweep.objectives.items()
    ]
    parts = {"Varied": sweep.varied, "Wanted": aims, "Within": list(map(str, sweep.constraints))}
    return " ".join(f"{words}: {', '.join(items)}." for words, items in parts.items() if items)


def _with_values(done: pl.DataFrame, figures: list[str]) -> list[str]:
    return [key for key in dict.fromkeys(figures) if key in done and done[key].cast(float).abs().sum()]


def _without_overloaded_latencies(done: pl.DataFrame) -> pl.DataFrame:
    if OVERLOADED not in done or not done[OVERLOADED].cast(bool).any():
        return done
    return done.with_columns(
        done[key].clone().set(done[OVERLOADED].fill_null(False), None)
        for key in done.columns
        if includes_queue(key)
    )


def _flagged_designs(sweep: Sweep, keys: list[str]) -> Table:
    rows = [
        [design_name(design, keys, cell_text), design["overload"], design["why_unranked"]]
        for design in sweep.designs.iter_rows(named=True)
        if design["overload"] or design["why_unranked"]
    ]
    header = ("design", "load", "why it is not ranked")
    return Table("Designs that are overloaded or not ranked", header, rows, len(rows) > 10, text_columns=3)


def _points(done: pl.DataFrame, varied: list[str], figures: list[str]) -> list[Item]:
    def cell(point: Row, key: str) -> Cell:
        is_overloaded = point.get(OVERLOADED) and includes_queue(key) and point[key] is not None
        return (cell_text(point[key]), "overloaded") if is_overloaded else point[key]

    withheld = [key for key in dict.fromkeys(figures) if f"{WHY_NULL}.{key}" in done]
    shown = {*_with_values(done, figures), *withheld}
    columns = list(dict.fromkeys([*varied, *(key for key in figures if key in shown)]))
    wanted = {*columns, OVERLOADED, *(f"{WHY_NULL}.{key}" for key in withheld)}
    points = done[[name for name in done.columns if name in wanted]].to_dicts()
    rows = [[cell(point, key) for key in columns] for point in points]
    return [
        Table("Points with results", list(map(figure_name, columns)), rows, True, len(varied)),
        *null_notes(
            (f"{figure_name(key)} at some points", why_null(point, key))
            for key in withheld
            for point in points
        ),
    ]


def _fronts(sweep: Sweep, keys: list[str], goals: list[str]) -> Iterator[Item]:
    workloads = sweep.designs["workload"].unique(maintain_order=True).to_list()
    keys = [key for key in keys if key != "workload"]
    for number, workload in enumerate(workloads, 1):
        suffix, of = (f"-{number}", f", under {workload}") if len(workloads) > 1 else ("", "")
        designs = sweep.designs.filter(workload=workload, status="ok").drop_nulls(goals)
        best = sweep.pareto.filter(workload=workload)
        if not best.height:
            yield f"No design has a value for every objective and meets the constraints{of}."
        if designs.height and len(sweep.objectives) > 1:
            names = [_marked_name(design, keys) for design in best.to_dicts()]
            yield pareto.front(designs, best, names, sweep.objectives, f"pareto{suffix}", of)
        rows: list[list[Cell]] = [
            [
                str(place),
                _marked_name(design, keys),
                *(with_margin(design[key], design[f"{key}.margin"]) for key in goals),
            ]
            for place, design in enumerate(best.to_dicts(), 1)
        ]
        caption = f"The designs on the front{of}" if len(sweep.objectives) > 1 else f"The best design{of}"
        yield Table(caption, ["", "design", *map(figure_name, goals)], rows, len(rows) > 30, 2)
        if designs.height and len(sweep.objectives) > 2:
            yield pareto.pairs(designs, best, sweep.objectives, f"pareto-pairs{suffix}", of)


def _marked_name(design: Row, keys: list[str]) -> str:
    return design_name(design, keys, cell_text) + " (overloaded)" * bool(design["overload"])


def _add_detail(page: Page, sweep: Sweep, keys: list[str]) -> None:
    """A few designs of one workload, as in a comparison."""
    has_front = bool(sweep.objectives) and sweep.pareto.height > 0
    designs = sweep.pareto if has_front else sweep.designs.filter(status="ok")
    if not designs.height:
        return
    workload = designs["workload"][0]
    rows = designs.filter(workload=workload).to_dicts()
    count = min(len(rows), _MOST_DETAILED)
    places = [round(index * (len(rows) - 1) / max(1, count - 1)) for index in range(count)]
    keys = [key for key in keys if key != "workload"]
    variants = {
        f"{place + 1}: {design_name(rows[place], keys, cell_text)}": [sweep.result(rows[place]["point"])]
        for place in places
    }
    which = "the designs on the front" if has_front else "the designs"
    if count < len(rows):
        which = f"{count} of {which}, evenly spaced in their order"
    page.add(
        "In detail",
        [f"The sections below show {which}, under {workload}. Each is the run of its first seed."],
    )
    add_side_by_side(page, variants)

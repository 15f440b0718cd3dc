"""The report of a sweep."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from kilnsim.explore.sweep import Sweep
from kilnsim.report import pareto
from kilnsim.report.comparison_page import add_side_by_side
from kilnsim.report.content import Cell, Item, Page, Table
from kilnsim.report.effects import effect
from kilnsim.report.wording import HEADLINE, cell_text, figure_name, with_margin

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
        page.alerts.append(f"{lacking.height:,} of {points.height:,} points have no figures: see Points.")

    keys = [key for key in sweep.varied if key != "seed"]
    goals = list(dict.fromkeys([*sweep.objectives, *(each.figure for each in sweep.constraints)]))
    if sweep.objectives and done.height:
        page.add("Pareto front", _fronts(sweep, keys, goals))
    if shown := _with_values(done, list(sweep.objectives) or [*goals, *_WITHOUT_OBJECTIVES]):
        page.add("Effects", [effect(done, key, shown, number) for number, key in enumerate(keys, 1)])
    _add_detail(page, sweep, keys)

    columns = list(dict.fromkeys([*sweep.varied, *_with_values(done, [*goals, *HEADLINE])]))
    page.add(
        "Points",
        [
            Table(
                "Points without figures",
                [*sweep.varied, "status", "reason"],
                lacking[[*sweep.varied, "status", "reason"]].rows(),
                folded=lacking.height > 10,
                text_columns=len(sweep.varied) + 2,
            ),
            Table(
                "Points with figures",
                list(map(figure_name, columns)),
                done[columns].rows(),
                True,
                len(sweep.varied),
            ),
            "results.parquet and results.csv, in the sweep's folder, have every figure of every point.",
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


def design_name(design: Mapping[str, Any], keys: list[str]) -> str:
    """The schemes, and then whatever else tells it from the others."""
    words = [design[key] for key in ("device", "workload") if key in keys]
    if any(key.partition(".")[0] == "with" for key in keys):
        words.append(design["with"])
    words += [
        f"{key} {cell_text(design[key])}"
        for key in keys
        if key.partition(".")[0] not in ("device", "workload", "with", "seed") and design[key] is not None
    ]
    return ", ".join(words) or design["with"]


def _fronts(sweep: Sweep, keys: list[str], goals: list[str]) -> Iterator[Item]:
    workloads = sweep.designs["workload"].unique(maintain_order=True).to_list()
    keys = [key for key in keys if key != "workload"]
    for number, workload in enumerate(workloads, 1):
        suffix, of = (f"-{number}", f", under {workload}") if len(workloads) > 1 else ("", "")
        designs = sweep.designs.filter(workload=workload, status="ok").drop_nulls(list(sweep.objectives))
        best = sweep.pareto.filter(workload=workload)
        if not best.height:
            yield f"No design has every objective's figure and meets the constraints{of}."
        if designs.height and len(sweep.objectives) > 1:
            names = [design_name(design, keys) for design in best.to_dicts()]
            yield pareto.front(designs, best, names, sweep.objectives, f"pareto{suffix}", of)
        rows: list[list[Cell]] = [
            [
                str(place),
                design_name(design, keys),
                *(with_margin(design[key], design[f"{key}.margin"]) for key in goals),
            ]
            for place, design in enumerate(best.to_dicts(), 1)
        ]
        caption = f"The designs on the front{of}" if len(sweep.objectives) > 1 else f"The best design{of}"
        yield Table(caption, ["", "design", *map(figure_name, goals)], rows, len(rows) > 30, 2)
        if designs.height and len(sweep.objectives) > 2:
            yield pareto.pairs(designs, best, sweep.objectives, f"pareto-pairs{suffix}", of)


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
        f"{place + 1}: {design_name(rows[place], keys)}": [sweep.result(rows[place]["point"])]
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

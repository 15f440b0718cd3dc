"""A sweep as text for a terminal, and as a notebook's cell."""

from typing import Any

from kilnsim.explore.point import is_scheme_axis
from kilnsim.explore.sweeps.ranking import Ranking
from kilnsim.results.notebook import cell_html
from kilnsim.results.table import Table
from kilnsim.results.text import printable, significant, table, wrapped
from kilnsim.results.wording import HEADLINE, text_rows

_MOST_ROWS, _MOST_REASONS = 30, 5


def sweep_text(sweep: Ranking) -> str:
    lines = [
        _counts(sweep),
        *(printable(f"  {reason}") for reason in _reasons(sweep)),
        *wrapped(sweep.caveats()),
    ]
    lines += map(printable, _feasible(sweep))
    if front := _front(sweep):
        lines += ["", front.caption, *table(text_rows(front)), *front.notes]
    place = f"The table is {sweep.folder / 'results.csv'}, and results.parquet beside it."
    return "\n".join([*lines, "", printable(place)])


def sweep_html(sweep: Ranking) -> str:
    title = f"{sweep.description or f'The sweep in {sweep.folder}'} ({_counts(sweep)})"
    front = _front(sweep)
    tables = [*([front] if front else []), _points(sweep, folded=bool(front))]
    return cell_html(title, [*_reasons(sweep), *sweep.caveats(), *_feasible(sweep)], tables)


def _counts(sweep: Ranking) -> str:
    counts = sweep.table["status"].value_counts().sort("count", "status", descending=[True, False])
    listed = ", ".join(f"{count:,} {status}" for status, count in counts.iter_rows())
    return f"{sweep.table.height:,} points: {listed}" + f". {sweep.reused:,} were there already" * bool(
        sweep.reused
    )


def _reasons(sweep: Ranking) -> list[str]:
    points = sweep.table
    reasons = points.filter(points["status"] != "ok").group_by("status", "reason", maintain_order=True).len()
    lines = [
        f"{count:,} {status}: {reason}" for status, reason, count in reasons.head(_MOST_REASONS).iter_rows()
    ]
    return lines + [f"and {reasons.height - _MOST_REASONS:,} more reasons"] * (reasons.height > _MOST_REASONS)


def _feasible(sweep: Ranking) -> list[str]:
    if not sweep.constraints:
        return []
    designs, limits = sweep.designs, " and ".join(map(str, sweep.constraints))
    return [f"{designs['feasible'].sum():,} of {designs.height:,} designs have {limits}"]


def _front(sweep: Ranking) -> Table | None:
    if not (front := sweep.pareto).height:
        return None
    labels = list(
        dict.fromkeys("with" if is_scheme_axis(name) else name for name in sweep.varied if name != "seed")
    )
    names = list(dict.fromkeys([*(labels or ["device"]), *sweep.objectives]))
    names += ["overload"] * (front["overload"].count() > 0)
    rows = [
        [_cell(value, name in labels) for name, value in row.items()]
        for row in front[names].head(_MOST_ROWS).to_dicts()
    ]
    more = [f"and {front.height - _MOST_ROWS:,} more, in pareto.csv"] * (front.height > _MOST_ROWS)
    caption = f"The Pareto front has {front.height:,} of {sweep.designs.height:,} designs:"
    return Table(caption, names, rows, notes=more)


def _points(sweep: Ranking, *, folded: bool) -> Table:
    points = sweep.table
    metrics = [name for name in (*(sweep.goals.figures or HEADLINE), "host.overloaded") if name in points]
    names = list(
        dict.fromkeys([*sweep.varied, "status", *(name for name in metrics if points[name].count())])
    )
    rows = [
        [_cell(value, name in sweep.varied) for name, value in row.items()]
        for row in points[names].head(_MOST_ROWS).to_dicts()
    ]
    more = [f"and {points.height - _MOST_ROWS:,} more, in .table"] * (points.height > _MOST_ROWS)
    return Table("The points:", names, rows, folded, notes=more)


def _cell(value: Any, is_label: bool) -> str:
    return (
        "-"
        if value is None
        else str(value)
        if is_label or not isinstance(value, float)
        else significant(value)
    )

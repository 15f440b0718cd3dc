"""Repeats a sweep's points, and checks that its tables follow from them."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError
from kilnsim.explore.columns import figures_of
from kilnsim.explore.execution.outcome import Outcome
from kilnsim.explore.sweeps.designs import Row, design_name
from kilnsim.explore.sweeps.result import FILES, Sweep
from kilnsim.explore.sweeps.rows import row_of, table_of
from kilnsim.reruns.points import Choice, repeat_points, stored_point
from kilnsim.reruns.session import Session
from kilnsim.reruns.setup import PLACES, Stored
from kilnsim.results.nulls import WHY_NULL
from kilnsim.support.outputs import Output, check_folder, prepare_outputs
from kilnsim.traces.options import FILE_KEYS

_LABELS = ("point", "design", "status", "reason", "device", "with", "workload", "seed")
_NO_AXES = ("feasible", "pareto", "why_unranked", "warnings", "wall_s")
_PATHS = (*PLACES, *(f"flow.{key}" for key in ("trace", *FILE_KEYS)))
_NOT_REPEATED = Outcome("missing", "the rerun left it out")


def repeat_sweep(session: Session, choice: Choice, out: Path | None) -> tuple[int, int]:
    """How many points it has, and how many of them were repeated."""
    swept = Sweep.load(session.folder)
    if lacking := [name for name in (*_LABELS, *swept.varied) if name not in swept.table.columns]:
        raise InputError(f"{session.folder}: results.parquet lacks the column {lacking[0]}, so it is damaged")
    rows = swept.table.to_dicts()
    if out:
        check_folder(out, "sweep")
        prepare_outputs(Output(out / name, kind) for name, kind in FILES.items())
    finished = {row["point"]: row for row in rows if row["status"] == "ok"}
    front = [row["point"] for row in rows if row.get("pareto") and row["point"] in finished]
    labels = {
        key: f"{design_name(finished[key], swept.varied)}, seed {finished[key]['seed']}"
        for key in choice.among(list(finished), front)
    }
    stored = [_stored_outcome(session, swept, row) for row in rows]
    made = out or session.scratch / "repeated"
    keys = repeat_points(session, labels, choice, made)

    (rebuilt := session.scratch / "tables").mkdir()
    _with_outcomes(
        swept, rebuilt, rows, [(row["point"], each) for row, each in zip(rows, stored, strict=True)]
    )
    session.compare_files(rebuilt, FILES)
    if unfinished := sum(row["status"] != "ok" for row in rows):
        session.findings.unknown.add(
            f"{unfinished:,} points have no result, and so no record to repeat them from"
        )
    if out:
        repeated = [
            (keys[key], _outcome(out, keys[key], row, swept))
            if (key := row["point"]) in keys
            else (None, _NOT_REPEATED)
            for row in rows
        ]
        _with_outcomes(swept, out, rows, repeated)
    return len(rows), sum(row["point"] in keys for row in rows)


def _stored_outcome(session: Session, swept: Sweep, row: Row) -> Outcome:
    if row["status"] != "ok":
        return Outcome(row["status"], row["reason"] or "", [row["warnings"]] if row.get("warnings") else [])
    outcome, tables = stored_point(session.folder, row["point"])
    for key, value in _settings_run(row, outcome.figures):
        if not _is_same_setting(row[key], value):
            session.findings.differences.add(
                "results.parquet", f"{key} of point {row['point'][:8]}", row[key], value
            )
    return _with_columns(outcome, tables, row, swept)


def _outcome(folder: Path, key: str, row: Row, swept: Sweep) -> Outcome:
    return _with_columns(*stored_point(folder, key), row, swept)


def _with_columns(outcome: Outcome, tables: Any, row: Row, swept: Sweep) -> Outcome:
    """With its figures by dotted name, and among them those that the sweep's file had asked for."""
    asked = [name.removeprefix(f"{WHY_NULL}.") for name, value in row.items() if value is not None]
    patterns = [name for name in (*asked, *swept.goals.figures) if "." in name]
    return dataclasses.replace(outcome, figures=figures_of(outcome.figures, patterns, tables))


def _settings_run(row: Row, stored: Stored) -> Iterator[tuple[str, Any]]:
    """What the point's own record says of the keys by which its row is labelled."""
    try:
        flows, workload = stored["workload"]["flow"], stored["workload"]
        settings = {f"flow.{key}": value for key, value in flows[0].items()} if len(flows) == 1 else {}
        settings |= {"seed": stored["seed"], "precondition": workload["precondition"], **stored["config"]}
    except (KeyError, TypeError, IndexError, AttributeError):
        return  # which the point's rerun reports
    for key, value in settings.items():
        is_label = row.get(key) not in (None, "auto") and f"{key}=" not in row["with"].replace(" ", "")
        if is_label and key not in _PATHS and ":" not in str(value):
            yield key, value


def _is_same_setting(label: Any, value: Any) -> bool:
    """A table has one type for each column, and a record has the text that was given."""
    try:
        return bool(float(label) == float(value))
    except (ValueError, TypeError):
        return str(label).strip().lower() == str(value).lower()


def _with_outcomes(
    swept: Sweep, folder: Path, rows: Sequence[Row], outcomes: Sequence[tuple[str | None, Outcome]]
) -> None:
    """Writes the sweep's tables again, from its rows' labels and these keys and outcomes."""
    axes = _axes(swept, {name: None for _, outcome in outcomes for name in outcome.figures})
    points = [{name: row[name] for name in axes} for row in rows]
    new_rows = [
        row_of(point, row["design"], key, outcome) | {"with": row["with"]}
        for point, row, (key, outcome) in zip(points, rows, outcomes, strict=True)
    ]
    table, _ = table_of(points, new_rows, {}, swept.goals)
    dataclasses.replace(swept, folder=folder, table=table).write_tables()


def _axes(swept: Sweep, figures: Mapping[str, None]) -> list[str]:
    """They stand before the verdicts and the figures. One with a single value is not among the varied."""
    columns = swept.table.columns

    def is_axis(name: str) -> bool:
        return (
            name in swept.varied or f"result.{name}" in columns or not (name in figures or name in _NO_AXES)
        )

    return list(itertools.takewhile(is_axis, columns[columns.index("device") :]))

"""A table of a drive's measurements: a row for each run, with its kind, its conditions and its figures."""

import dataclasses
import re
from pathlib import Path
from typing import Any

from kilnsim.calibrate.drive.kind import Kind, Measured, Row
from kilnsim.calibrate.drive.kinds import KINDS
from kilnsim.calibrate.fio_results import number_field
from kilnsim.errors import InputError, about, suggestion, warn
from kilnsim.traces.fields import Field, choice, text, whole
from kilnsim.traces.headings import heading_key
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_REMARKS = ("source", "note", "notes", "remarks", "comment", "comments")
_TRUTHS = {"yes": 1, "no": 0, "true": 1, "false": 0, "1": 1, "0": 0}


def is_drive_table(path: Path) -> bool:
    return bool(_headings(Source(path)))


def _headings(source: Source) -> set[str]:
    """Of the first line that names the kind and a figure."""
    figures = {heading_key(figure) for kind in KINDS for figure in kind.figures}
    lines = ({heading_key(cell) for cell in re.split(r"[,;\t|]", line)} for line in source.head_lines[:200])
    return next((cells for cells in lines if "kind" in cells and cells & figures), set())


def _columns(kind: Kind[Any]) -> dict[str, Any]:
    """With their types."""
    conditions = {field.name: field.type for field in dataclasses.fields(kind.conditions)}
    return conditions | dict.fromkeys(kind.figures, float) | {"held_out": bool}


def _field(name: str, holds: type) -> Field:
    if holds is bool:
        return choice(name, _TRUTHS)
    return whole(name) if holds is int else number_field(name) if holds is float else text(name)


def read_table(path: Path, *, skip_damaged: bool = False) -> Measured:
    source, by_name = Source(path, skip_damaged=skip_damaged), {kind.name: kind for kind in KINDS}
    columns = {name: holds for kind in KINDS for name, holds in _columns(kind).items()}
    fields = [choice("kind", {name: name for name in by_name})]
    headings = _headings(source)
    fields += [
        dataclasses.replace(_field(name, holds), may_be_empty=True)
        for name, holds in columns.items()
        if heading_key(name) in headings
    ]
    reader = TableReader(source, Table(fields, needs_header=True))
    for heading in (each for each in reader.unknown_headings if heading_key(each) not in _REMARKS):
        raise InputError(
            f"{path} has the unknown column {heading!r}; {suggestion(heading, [*columns, *_REMARKS])}"
        )
    measured: Measured = {}
    for cells in (cells for frame in reader.frames() for cells in frame.iter_rows(named=True)):
        kind = by_name[cells["kind"]]
        given = {name: holds(cells[name]) for name, holds in columns.items() if cells.get(name) is not None}
        with about(source.place(cells["line"])):
            measured.setdefault(kind, []).append(_row(kind, given))
    if skipped := source.counts["damaged_skipped"]:
        warn(f"{path}: left out {skipped} damaged line(s), from {source.facts['first_damaged']}")
    if not measured:
        raise InputError(f"{path} has no measurements")
    return measured


def _row(kind: Kind[Any], given: dict[str, Any]) -> Row[Any]:
    for name in given.keys() - _columns(kind).keys():
        raise InputError(f"{kind.name} has no {name}: leave it blank")
    held_out = given.pop("held_out", None)
    figures = {name: given.pop(name) for name in kind.figures if name in given}
    if not figures or not all(0 < figure < 1e15 for figure in figures.values()):
        raise InputError(f"give one or more of {', '.join(kind.figures)}, each above 0")
    for field in dataclasses.fields(kind.conditions):
        if field.name not in given and field.default is dataclasses.MISSING:
            raise InputError(f"{kind.name} needs {field.name}")
    return Row(kind.conditions(**given), figures, held_out)

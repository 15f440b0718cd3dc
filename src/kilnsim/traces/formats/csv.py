"""Kilnsim's own text format: named columns under a header."""

from collections.abc import Iterator

import polars as pl

from kilnsim.traces import named
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_TEXT_COLUMNS = ("device", "app", "file")
_FORMULA_START = r"'*[=+\-@]"


def as_cells(requests: pl.DataFrame) -> pl.DataFrame:
    """Keeps each name on one line, and guards with an apostrophe those that a spreadsheet would run."""
    names = pl.col(_TEXT_COLUMNS).str.replace_all(r"\p{Cc}", " ").str.strip_chars()
    return requests.with_columns(names.str.replace(f"^({_FORMULA_START})", "'${1}"))


def read(source: Source) -> Iterator[pl.DataFrame]:
    table = TableReader(source, Table(named.FIELDS, needs_header=True))
    named.note_unknown_columns(source, table.unknown_headings, table.fields)
    names = pl.col([field.name for field in table.fields if field.name in _TEXT_COLUMNS])
    for rows in table:
        yield named.finished(source, rows.with_columns(names.str.replace(f"^'({_FORMULA_START})", "${1}")))


FORMAT = Format("csv", read, banner=r"(?=.*\bop\b)(?=.*\boffset\b).*\bsize\b")

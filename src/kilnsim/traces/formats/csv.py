"""Named columns under a header: Kilnsim's own text format, or any whose names say enough."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kilnsim._core import Requests
from kilnsim.errors import InputError
from kilnsim.traces import any_table, named
from kilnsim.traces.column_choice import EXAMPLE
from kilnsim.traces.header import ForeignHeaderError, MissingHeaderError
from kilnsim.traces.headings import understood
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

FORMULA_START = r"'*[=+\-@]"


def _unguarded(name: str) -> str:
    return re.sub(f"^'({FORMULA_START})", r"\1", name)


_FIELDS = [replace(field, parse=_unguarded) if field.holds is str else field for field in named.FIELDS]


def _own_columns(source: Source) -> TableReader | None:
    """None where the header has other names or units for what matters."""
    try:
        table = TableReader(source, Table(_FIELDS, needs_header=True))
    except (MissingHeaderError, ForeignHeaderError):
        return None
    present = {understood(field.name).role for field in table.fields}
    if {understood(name).role for name in table.unknown_headings} & {"time", "stream"} - present:
        return None
    named.note_unknown_columns(source, table.unknown_headings, table.fields)
    return table


def read(source: Source) -> Iterator[Requests]:
    if table := _own_columns(source):
        yield from (named.finished(source, rows) for rows in table)
    elif table := any_table.by_header(source):
        yield from any_table.requests_of(table)
    else:
        raise InputError(
            f"{source.name} needs a header line that names the columns op, offset and size, "
            f"or an option that says which they are, as in --columns {EXAMPLE}"
        )

"""Tables in Markdown, in which names stay text."""

import re
from collections.abc import Sequence

from kilnsim.results.table import Table
from kilnsim.results.text import printable
from kilnsim.results.wording import text_rows

_MARKUP = re.compile(r"[\\`*_{}\[\]#|!]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "~": "&#126;", "^": "&#94;", "$": "&#36;"})


def escaped(text: str) -> str:
    """What has no backslash escape in some dialect is an entity."""
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)


def tables(shown: Sequence[Table]) -> str:
    return "\n".join(map(_table, shown))


def _table(table: Table) -> str:
    header, *rows = ([escaped(cell) for cell in row] for row in text_rows(table))
    rule = ["---" if place < table.text_columns else "---:" for place in range(len(header))]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    return "\n".join([escaped(" ".join([table.caption, *table.notes])), "", *lines, ""])

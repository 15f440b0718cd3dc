"""What a notebook's cell shows. Its styles reach nothing outside it, and it takes the notebook's colours."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from kilnsim.results.headline import headline
from kilnsim.results.table import Table
from kilnsim.results.text import printable
from kilnsim.results.wording import text_rows

_STYLE = (
    ".kilnsim table{border-collapse:collapse;margin:.3em 0;font-variant-numeric:tabular-nums}"
    ".kilnsim th,.kilnsim td{padding:.2em .7em;text-align:right}"
    ".kilnsim th.text,.kilnsim td.text{text-align:left}"
    ".kilnsim tr.closing{border-top:1px solid;font-weight:600}"
    ".kilnsim p{margin:.4em 0}"
    ".kilnsim p.alert{padding:.2em .6em;border-left:4px solid #d55e00}"
    ".kilnsim p.note{font-size:.9em;opacity:.75}"
    ".kilnsim pre{margin:.6em 0;overflow-x:auto;white-space:pre}"
)
# These classes keep the notebook from reading text between dollars as mathematics.
_CLASSES = "kilnsim tex2jax_ignore mathjax_ignore"


def cell_html(title: str, alerts: Iterable[str], tables: Iterable[Table], text: str = "") -> str:
    parts = [
        f"<p><b>{_text(title)}</b></p>",
        *(f'<p class="alert">{_text(alert)}</p>' for alert in alerts),
        *map(_table, tables),
        f"<pre>{escape(text)}</pre>" * bool(text),
    ]
    return f'<div class="{_CLASSES}"><style>{_STYLE}</style>{"".join(parts)}</div>'


def result_html(figures: Mapping[str, Any], summary: str) -> str:
    tiles = headline(figures)
    title, _, rest = summary.partition("\n")
    return cell_html(title, [], [Table("", list(tiles), [list(tiles.values())], text_columns=0)], rest)


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str], is_closing: bool = False) -> str:
        classes = (' class="text"' * (place < table.text_columns) for place in range(len(cells)))
        inner = "".join(
            f"<{tag}{own}>{_text(cell)}</{tag}>" for own, cell in zip(classes, cells, strict=True)
        )
        return f'<tr class="closing">{inner}</tr>' if is_closing else f"<tr>{inner}</tr>"

    header, *rows = text_rows(table)
    body = "".join(
        row("td", cells, place >= len(rows) - table.closing_rows) for place, cells in enumerate(rows)
    )
    notes = "".join(f'<p class="note">{_text(note)}</p>' for note in table.notes)
    content = f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>{notes}"
    if table.folded:
        return f"<details><summary>{_text(table.caption)}</summary>{content}</details>"
    return f"<p>{_text(table.caption)}</p>" * bool(table.caption) + content


def _text(text: str) -> str:
    return escape(printable(text))

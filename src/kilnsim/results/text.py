"""Numbers, tables and notes for a terminal."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_WIDTH = 100


Figures = Mapping[str, Any]


def number(value: float | None, digits: int = 1) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.{digits}f}"


def significant(value: float, digits: int = 4) -> str:
    """To so many significant digits."""
    if not value or not 1e-3 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return (
        f"{value:,.{0 if value.is_integer() else max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    )


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [
                row[0].ljust(widths[0]),
                *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)),
            ]
        ).rstrip()
        for row in rows
    ]


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wrapped(notes: Iterable[str], indent: str = "") -> list[str]:
    return [
        line
        for note in notes
        for line in textwrap.wrap(
            printable(note),
            _WIDTH,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_on_hyphens=False,
        )
    ]


def duration_text(days: float) -> str:
    return f"{days / 365.25:,.1f} years" if days > 730 else f"{days:.3g} days"

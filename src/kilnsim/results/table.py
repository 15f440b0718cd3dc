"""A table for a reader. All text in it is plain: whatever shows it escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass

Value = str | int | float | bool | None
Cell = Value | tuple[str, str]
"""A pair is a value, and a note beneath it."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    folded: bool = False
    text_columns: int = 1
    """So many come first, and are aligned to the left."""
    notes: Sequence[str] = ()
    """What a reader of it must know."""
    closing_rows: int = 0
    """So many come last, and stand apart, as a mean does."""

"""The formats and widths in which figures are written."""

from collections.abc import Iterable

from kilnsim.errors import InputError

COLUMN = 3.33
"""In inches, as in the templates of USENIX and the ACM. The IEEE's is a little wider."""
_FORMATS = ("svg", "pdf", "png")
_WIDTHS = 2, 20


def checked_formats(given: Iterable[str]) -> list[str]:
    """Each text may hold several, with commas between."""
    texts = [given] if isinstance(given, str) else given
    formats = list(dict.fromkeys(kind.strip(". ").lower() for text in texts for kind in text.split(",")))
    if formats == ["none"]:
        return []
    for kind in (kind for kind in formats if kind not in _FORMATS):
        raise InputError(f"figures cannot be written as {kind!r}: choose {', '.join(_FORMATS)}")
    return formats


def checked_width(inches: float) -> float:
    if not _WIDTHS[0] <= inches <= _WIDTHS[1]:
        raise InputError(f"the width is {inches:g}: give inches, from {_WIDTHS[0]} to {_WIDTHS[1]}")
    return inches

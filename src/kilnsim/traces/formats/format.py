"""What a reader declares about its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from kilnsim.traces.source import Source


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Source], Iterator[pl.DataFrame]]
    """Yields frames in the order of the file, with `line` and the columns that the format has."""
    record: str | None = None
    """A pattern for a typical line, in which a space stands for any separator."""
    banner: str | None = None
    """A pattern for the start of a line that settles the matter."""
    is_binary_start: Callable[[bytes], bool] | None = None

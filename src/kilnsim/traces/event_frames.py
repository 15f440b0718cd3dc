"""Block events from the readers that work with Polars."""

from collections.abc import Callable

import polars as pl

from kilnsim import _core
from kilnsim.traces.frames import rows_of_frame

_EVENT_FIELDS = (
    "line",
    "time_ns",
    "stage",
    "flags",
    "device",
    "app",
    "offset",
    "size",
    "thread",
    "tag",
    "stream",
)
"""Those of BlockEvent."""


def coded(events: pl.DataFrame, names: _core.Names) -> _core.Events:
    """From events whose `stage`, `rwbs`, `device` and `app` are text.

    They may also have `kind` and `file`, `thread`, `tag` and `stream`, and further `flags`.
    """

    def numbered(column: str, number: Callable[[str], int | None]) -> pl.Expr:
        numbers = {text: number(text) or 0 for text in events[column].drop_nulls().unique()}
        return pl.col(column).replace_strict(numbers, default=0, return_dtype=pl.Int64)

    zero, bits = pl.lit(0, pl.Int64), _core.EVENT_FLAGS
    given = {
        name: pl.col(name) if name in events.columns else zero
        for name in ("flags", "thread", "tag", "stream")
    }
    flags = numbered("rwbs", _core.flags_of_rwbs) | given["flags"]
    if "kind" in events.columns:
        of_kind = {"data": 0, "metadata": bits["metadata"], "journal": bits["journal"]}
        kind = pl.col("kind").cast(pl.String).replace_strict(of_kind, default=None, return_dtype=pl.Int64)
        flags = pl.coalesce(flags & ~bits["metadata"] | kind, flags)
    events = events.with_columns(
        stage=numbered("stage", _core.STAGE_NAMES.index),
        flags=flags,
        device=numbered("device", names.number),
        app=numbered("app", names.number),
        thread=given["thread"],
        stream=given["stream"],
        tag=numbered("file", names.number) if "file" in events.columns else given["tag"],
    )
    return _core.Events.of(rows_of_frame(events.select(_EVENT_FIELDS), names))

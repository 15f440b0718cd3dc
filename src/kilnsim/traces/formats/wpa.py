"""The Disk Usage table that Windows Performance Analyzer exports, in any locale's numbers."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from kilnsim.traces.columns import MAX_BYTE
from kilnsim.traces.fields import SECONDS, Field, choice, nanoseconds, text, whole, without_damaged
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_GROUP_MARK = r"[.,'\s]"


def _seconds(raw: pl.Expr) -> pl.Expr:
    # Times always have decimals, so the last mark is the decimal one.
    digits = raw.str.replace(r"[.,](\d*)$", "_${1}").str.replace_all(_GROUP_MARK, "")
    return nanoseconds(digits.str.replace("_", ".", literal=True), SECONDS)


def _grouped_bytes(raw: pl.Expr) -> pl.Expr:
    digits = raw.str.extract(rf"^(\d{{1,18}}|\d{{1,3}}(?:{_GROUP_MARK}\d{{3}}){{1,5}})$")
    return digits.str.replace_all(_GROUP_MARK, "").cast(pl.Int64, strict=False)


def _offset(raw: pl.Expr) -> pl.Expr:
    # A flush has all bits set, which is kept as -1.
    lowered = raw.str.to_lowercase()
    offset = lowered.str.extract("^0x([0-9a-f]+)$").str.to_integer(base=16, strict=False)
    return pl.when(lowered == "0x" + "f" * 16).then(-1).when(offset <= MAX_BYTE).then(offset)


_TABLE = Table(
    [
        choice("op", {"Read": "read", "Write": "write", "Flush": "flush"}).headed("IO Type"),
        text("app").headed("Process (Name)").optional(),
        text("process").headed("Process").optional(),
        Field("time_ns", "a time in seconds", _seconds, heading="Init Time (s)"),
        Field("complete_ns", "a time in seconds", _seconds, heading="Complete Time (s)").optional(),
        Field("size", "a whole number of bytes", _grouped_bytes, heading="Size (B)"),
        Field("offset", "hexadecimal, from 0x", _offset, heading="Min Offset"),
        whole("device").headed("Disk").optional(),
        text("file").headed("Path Name").optional(),
        replace(
            whole("count", "1: expand the table's groups before exporting", most=1), heading="Count"
        ).optional(),
    ],
    separator=";",
    needs_header=True,
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    for rows in TableReader(source, _TABLE):
        lacks_offset = (pl.col("offset") < 0) & (pl.col("op") != "flush")
        rows = without_damaged(source, rows, lacks_offset, "a read or write has no offset")
        if "process" in rows.columns and "app" not in rows.columns:
            rows = rows.with_columns(app=pl.col("process").str.replace(r" \(\d+\)$", ""))
        yield rows.drop("process", "count", strict=False)


FORMAT = Format("wpa", read, banner=r"(?=.*\bio.type\b).*\binit.time\b")

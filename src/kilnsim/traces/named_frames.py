"""Kilnsim's own named columns where they have types already: in a data frame or a Parquet file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kilnsim._core import Requests
from kilnsim.errors import InputError
from kilnsim.traces.fields import Field
from kilnsim.traces.frames import DTYPES, KIND, OP, numbered, rows_of_frame
from kilnsim.traces.headings import heading_key, understood
from kilnsim.traces.named import FIELDS, finished, note_unknown_columns
from kilnsim.traces.source import Tally

ROWS_AT_ONCE = 1 << 16


def _values(tally: Tally, raw: pl.Series, field: Field) -> pl.Series:
    """Null for any that is empty or bad."""
    number = field.number
    if raw.dtype == pl.String:
        return numbered(raw, number.read if number else lambda text: field.parsed(tally.names, text))
    if number is None:
        return raw
    return pl.select(pl.when(raw.is_between(number.least, number.most)).then(raw)).to_series()


def _sound_rows(tally: Tally, raw: dict[Field, pl.Series], first_row: int) -> pl.DataFrame:
    """Refuses or skips those with a bad field."""
    values = pl.DataFrame({field.name: _values(tally, column, field) for field, column in raw.items()})
    values = values.with_columns(line=pl.int_range(first_row, first_row + values.height))
    bad_by_field = {
        field: values[field.name].is_null() & (column.is_not_null() | (not field.may_be_empty))
        for field, column in raw.items()
        if values[field.name].null_count() > column.null_count() * field.may_be_empty
    }
    if not bad_by_field:
        return values
    bad = pl.select(pl.any_horizontal(*bad_by_field.values())).to_series()
    row = bad.arg_true()[0]
    field = next(field for field, is_bad in bad_by_field.items() if is_bad[row])
    tally.damaged(first_row + row, field.fault(raw[field][row]), int(bad.sum()))
    return values.filter(~bad)


def _raw_column(tally: Tally, column: pl.Series, field: Field) -> pl.Series:
    """A column as its field's values, or as the text that the field parses."""
    dtype, is_time = column.dtype, field.name.endswith("_ns")
    if field.number and dtype == pl.Int64:
        return column
    if column.null_count() == len(column):
        return pl.Series(dtype=pl.String).clear(len(column))
    if dtype in (pl.Boolean, OP, KIND) and dtype == DTYPES[field.holds]:
        return column
    if dtype in (pl.Boolean, OP, KIND):
        return column.cast(pl.String)
    if is_time and isinstance(dtype, pl.Datetime | pl.Duration):
        return column.dt.cast_time_unit("ns").to_physical()
    if dtype.is_nested() or dtype.is_object() or dtype.is_temporal() or dtype == pl.Binary:
        raise InputError(f"{tally.name}: {field.name} is of type {dtype}, but should hold {field.expects}")
    if dtype.is_float():
        column = column.fill_nan(None)  # How pandas leaves a cell empty.
    if field.number and dtype.is_numeric():
        column = column.round() if is_time and dtype.is_float() else column
        numbers = column.cast(pl.Int64, strict=False)
        if numbers.null_count() == column.null_count() and (numbers == column).all():
            return numbers
    return column.cast(pl.String).str.strip_chars().replace("", None)


def typed_requests(tally: Tally, frame: pl.DataFrame, first_row: int) -> Requests:
    known = {heading_key(field.name): field for field in FIELDS}
    present = {name: known[heading_key(name)] for name in frame.columns if heading_key(name) in known}
    if known["stream"] not in present.values():
        present |= {name: known["stream"] for name in frame.columns if understood(name).role == "stream"}
    fields = list(present.values())
    for field in FIELDS:
        if fields.count(field) > 1:
            raise InputError(f"{tally.name}: two columns are named {field.name}")
        if not field.may_be_absent and field not in fields:
            raise InputError(f"{tally.name} needs a column named {field.name}; it has {frame.columns}")
    note_unknown_columns(tally, [name for name in frame.columns if name not in present], fields)
    raw = {field: _raw_column(tally, frame[name], field) for name, field in present.items()}
    return finished(tally, rows_of_frame(_sound_rows(tally, raw, first_row), tally.names))


def _as_polars(table: Any) -> pl.DataFrame:
    if type(table).__module__.startswith("pandas"):
        # Column by column, since Polars takes pandas' text only through PyArrow.
        table = {
            str(name): column.to_numpy()
            if isinstance(column.dtype, np.dtype) and column.dtype != object
            else column.to_numpy(object, na_value=None).tolist()
            for name, column in table.items()
        }
    return table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)


def frame_requests(tally: Tally, table: Any) -> Iterator[Requests]:
    tally.unit = "row"
    try:
        frame = _as_polars(table)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot take this {type(table).__name__} as a data frame: {error}") from error
    if "time_ns" in frame.columns and frame["time_ns"].null_count() == frame.height:
        frame = frame.drop("time_ns")  # As read_trace gives a trace without times.
    for first_row in range(0, frame.height, ROWS_AT_ONCE):
        yield typed_requests(tally, frame.slice(first_row, ROWS_AT_ONCE), first_row)

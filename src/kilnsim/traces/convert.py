"""Writes a trace in Kilnsim's own csv or parquet format."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
from xopen import xopen

from kilnsim.errors import InputError
from kilnsim.support.outputs import Output, kinds, prepare_outputs, replacing, scratch_folder, writing_parquet
from kilnsim.traces.columns import COLUMNS, MEASURED_TIMES
from kilnsim.traces.formats.csv import FORMULA_START
from kilnsim.traces.frames import with_all_columns
from kilnsim.traces.named import FORMAT_VERSION
from kilnsim.traces.named_frames import ROWS_AT_ONCE
from kilnsim.traces.trace import Trace

_ONLY_IF_PRESENT = ("time_ns", *MEASURED_TIMES, "waited", "more", "stream")


def _as_cells(requests: pl.DataFrame) -> pl.DataFrame:
    """Keeps each name on one line, and guards with an apostrophe those that a spreadsheet would run."""
    names = pl.col("device", "app", "file").str.replace_all(r"\p{Cc}", " ").str.strip_chars()
    return requests.with_columns(names.str.replace(f"^({FORMULA_START})", "'${1}"))


def _write_csv(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with xopen(path, "wb", threads=0) as stream:
        for number, frame in enumerate(frames):
            stream.write(_as_cells(frame).write_csv(include_header=number == 0).encode())


@writing_parquet()
def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    # Polars cannot append to a file, but it can stream from parts.
    with scratch_folder(path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        whole = pl.scan_parquet(parts, glob=False, hive_partitioning=False)
        whole.sink_parquet(path.absolute(), row_group_size=ROWS_AT_ONCE)


_WRITERS = {".csv": _write_csv, ".csv.gz": _write_csv, ".csv.zst": _write_csv, ".parquet": _write_parquet}


def writer_for(target: Path) -> Callable[[Iterator[pl.DataFrame], Path], None]:
    write = next((writer for end, writer in _WRITERS.items() if target.name.lower().endswith(end)), None)
    if write is None:
        raise InputError(f"cannot tell what to write from the name {target}; end it in {', '.join(_WRITERS)}")
    return write


def trace_outputs(target: Path | None) -> list[Output]:
    """Of a command that records a trace, if it is asked to."""
    if target is None:
        return []
    writer_for(target)
    return [Output(target, kinds.TRACE)]


def convert(
    source: Path,
    target: Path,
    format: str | None = None,
    *,
    columns: str | None = None,
    member: str | None = None,
    skip_damaged: bool = False,
    sort_all: bool = False,
) -> int:
    """Returns the number of requests written. The target's name chooses its format."""
    write = writer_for(target)
    trace = Trace(
        source, format, columns=columns, member=member, skip_damaged=skip_damaged, sort_all=sort_all
    )
    if target.exists() and target.samefile(source):
        raise InputError(f"{target} is the trace being read; give the output another name")
    prepare_outputs([Output(target, kinds.TRACE)])
    written = 0

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal written
        for requests in trace.frames():
            written += requests.height
            kept = [name for name in COLUMNS if name in requests.columns or name not in _ONLY_IF_PRESENT]
            yield with_all_columns(requests).select(*kept, format_version=pl.lit(FORMAT_VERSION))

    with replacing(target, kinds.TRACE) as scratch:
        write(frames(), scratch)
    trace.warn_of_repairs()
    return written

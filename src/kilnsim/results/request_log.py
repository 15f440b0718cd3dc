"""One row for each completed request. Rows wait in scratch files, so that a long run's do not fill memory."""

import io
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from kilnsim.results.request_columns import WORDS, columns
from kilnsim.support.outputs import scratch_folder


class RequestLog:
    def __init__(self, parts: list[str], apps: list[str]) -> None:
        self._columns = columns(parts)
        self._apps = apps
        stack = ExitStack()
        self._scratch = stack.enter_context(scratch_folder())
        weakref.finalize(self, stack.close)
        self._parts: list[Path | bytes] = []
        self.add(b"")

    def add(self, rows: bytes) -> None:
        values = np.frombuffer(rows, np.int64).reshape(-1, len(self._columns))
        frame = pl.DataFrame(dict(zip(self._columns, values.T, strict=True)))
        frame.write_parquet(part := io.BytesIO(), compression="lz4")
        path = self._scratch / f"{len(self._parts)}.parquet"
        try:
            path.write_bytes(part.getbuffer())
            self._parts.append(path)
        except OSError:  # a full TMPDIR must not end a run whose outputs have room elsewhere
            self._parts.append(part.getvalue())

    def scan(self) -> pl.LazyFrame:
        def named(column: str, names: Sequence[str | None]) -> pl.Expr:
            return pl.col(column).replace_strict(dict(enumerate(names)), return_dtype=pl.String)

        return pl.concat([pl.scan_parquet(part, glob=False) for part in self._parts]).with_columns(
            *(named(column, words) for column, words in WORDS.items()),
            named("app", self._apps),
            pl.col("failed").cast(pl.Boolean),
            latency_ns=pl.col("completed_ns") - pl.col("arrival_ns"),
        )

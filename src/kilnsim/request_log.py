"""One row for each completed request. Rows wait in scratch files, so that a long run's do not fill memory."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from kilnsim.batch import Kind, Op
from kilnsim.files import writing_parquet
from kilnsim.request_columns import COLUMNS


class RequestLog:
    def __init__(self, apps: list[str]) -> None:
        self._apps = apps
        self._scratch = tempfile.TemporaryDirectory(prefix="kilnsim-")
        self._parts: list[Path] = []
        self.add(b"")

    @writing_parquet()
    def add(self, rows: bytes) -> None:
        values = np.frombuffer(rows, np.int64).reshape(-1, len(COLUMNS))
        self._parts.append(Path(self._scratch.name, f"{len(self._parts)}.parquet"))
        pl.DataFrame(dict(zip(COLUMNS, values.T, strict=True))).write_parquet(
            self._parts[-1], compression="lz4"
        )

    def scan(self) -> pl.LazyFrame:
        def named(column: str, names: list[str]) -> pl.Expr:
            return pl.col(column).replace_strict(dict(enumerate(names)), return_dtype=pl.String)

        return pl.scan_parquet(self._parts).with_columns(
            named("op", [op.name.lower() for op in Op]),
            named("kind", [kind.name.lower() for kind in Kind]),
            named("app", self._apps),
            pl.col("failed").cast(pl.Boolean),
            latency_ns=pl.col("completed_ns") - pl.col("arrival_ns"),
        )

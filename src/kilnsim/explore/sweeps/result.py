"""A sweep's results, and the folder that stores them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

from kilnsim.errors import InputError
from kilnsim.explore.execution.outcome import FORMAT_VERSION, load_result, read_description
from kilnsim.explore.spreadsheet import as_csv
from kilnsim.explore.sweeps.goals import Constraint
from kilnsim.explore.sweeps.ranking import Ranking
from kilnsim.explore.sweeps.text import sweep_html, sweep_text
from kilnsim.results.result import Result
from kilnsim.support.outputs import Content, Output, kinds, write_together
from kilnsim.version import __version__

_DESCRIPTION, _PARQUET, _CSV, _FRONT = "sweep.json", "results.parquet", "results.csv", "pareto.csv"
FILES = {
    _DESCRIPTION: kinds.SWEEP,
    _PARQUET: kinds.SWEEP_PARQUET,
    _CSV: kinds.SWEEP_CSV,
    _FRONT: kinds.SWEEP_FRONT,
}


@dataclass(frozen=True, eq=False)
class Sweep(Ranking):
    def __str__(self) -> str:
        return sweep_text(self)

    def _repr_html_(self) -> str:
        return sweep_html(self)

    def result(self, point: str) -> Result:
        """Of a row's `point`."""
        return load_result(self.folder, point)

    def to_json(self) -> str:
        counts = dict(self.table["status"].value_counts().sort("status").iter_rows())
        description = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "description": self.description,
            "points": counts,
            "varied": self.varied,
            "objectives": self.objectives,
            "constraints": list(map(str, self.constraints)),
            "pareto": self.pareto.to_dicts(),
            "caveats": self.caveats(),
        }
        return json.dumps(description, indent=2, allow_nan=False)

    def write_tables(self) -> None:
        self.table.write_parquet(parquet := io.BytesIO())
        files: dict[str, Content] = {
            _PARQUET: parquet.getvalue(),
            _DESCRIPTION: self.to_json() + "\n",
            _CSV: as_csv(self.table),
            _FRONT: as_csv(self.pareto) if self.objectives else None,
        }
        write_together({Output(self.folder / name, FILES[name]): content for name, content in files.items()})

    @classmethod
    def load(cls, folder: str | Path) -> "Sweep":
        import polars as pl

        folder = Path(folder)
        stored = read_description(folder / _DESCRIPTION, "description", "varied", "objectives", "constraints")
        try:
            table = pl.read_parquet((folder / _PARQUET).read_bytes())
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{folder} does not hold a whole sweep: {error}") from error
        constraints = list(map(Constraint.parse, stored["constraints"]))
        return cls(folder, stored["description"], table, stored["varied"], stored["objectives"], constraints)

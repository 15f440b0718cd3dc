"""Tables as CSV in which text stays text."""

from pathlib import Path
from typing import TYPE_CHECKING

from kilnsim.files import replacing

if TYPE_CHECKING:
    import polars as pl

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each, even within quotes.
_FORMULA_START = r"""(^|;)([\s'"]*[=+\-@])"""


def write_csv(table: "pl.DataFrame", path: Path) -> None:
    import polars as pl

    def guarded(text: pl.Expr) -> pl.Expr:
        return text.str.replace_all(r"\p{Cc}", " ").str.replace_all(_FORMULA_START, "${1}'${2}")

    header = pl.DataFrame({"name": table.columns}).select(guarded(pl.col("name"))).transpose()
    with replacing(path) as scratch, scratch.open("wb") as stream:
        stream.write(header.write_csv(include_header=False).encode())
        stream.write(table.with_columns(guarded(pl.col(pl.String))).write_csv(include_header=False).encode())

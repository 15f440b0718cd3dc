"""Tables as CSV in which text stays text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each, even within quotes.
_FORMULA_START = r"""(^|;)([\s'"]*[=+\-@])"""


def as_csv(table: "pl.DataFrame") -> str:
    import polars as pl

    def guarded(text: pl.Expr) -> pl.Expr:
        return text.str.replace_all(r"\p{Cc}", " ").str.replace_all(_FORMULA_START, "${1}'${2}")

    header = pl.DataFrame({"name": table.columns}).select(guarded(pl.col("name"))).transpose()
    rows = table.with_columns(guarded(pl.col(pl.String)))
    return header.write_csv(include_header=False) + rows.write_csv(include_header=False)

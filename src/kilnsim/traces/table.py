"""Reads the formats that have one record a line, in columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from kilnsim.errors import InputError
from kilnsim.traces.fields import Field, is_sound, parse_fields, sound_rows
from kilnsim.traces.lines import (
    COMMENT,
    after_preamble,
    is_blank_or_comment,
    passing_over,
    preamble_length,
    record_lines,
)
from kilnsim.traces.source import Chunk, Source, occurrences

BLANKS = " "
"""As a separator: any run of spaces and tabs."""

_SAMPLED_LINES = 20


@dataclass(frozen=True)
class Table:
    fields: Sequence[Field]
    """In the format's own order, which a header that names them overrides."""
    separator: str = ","
    """The format's own. A file that was saved with another is read too."""
    needs_header: bool = False
    allows_more_columns: bool = False
    allows_short_rows: bool = False


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _separator(table: Table, lines: Sequence[str]) -> str:
    fewest = sum(not field.may_be_absent for field in table.fields) - 1
    candidates = ";,|" if table.separator == BLANKS else ";\t,|"
    votes = Counter(
        next((mark for mark in candidates if line.strip(" ").count(mark) >= fewest), None) for line in lines
    )
    if mark := next((mark for mark, _ in votes.most_common() if mark), None):
        return mark
    return (
        BLANKS
        if table.separator == "," and any(len(line.split()) > fewest for line in lines)
        else table.separator
    )


def _headings(table: Table, line: str) -> list[str]:
    separator = _separator(table, [line])
    if separator == BLANKS:
        return line.split()
    headings = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    while headings and not headings[-1]:
        headings.pop()
    return headings


class TableReader:
    """A table as one file lays it out."""

    def __init__(self, source: Source, table: Table, preamble: int | None = None) -> None:
        self.source = source
        self.table = table
        self.preamble = preamble_length(source) if preamble is None else preamble
        self.header: str | None = None
        self.columns: list[Field | None] = list(table.fields)
        self.unknown_headings: list[str] = []
        self._find_header()
        self.fields = [field for field in self.columns if field]
        records = [line for line in source.head_lines[self.preamble :][:200] if not is_blank_or_comment(line)]
        self.separator = _separator(table, records[:_SAMPLED_LINES])

    def _find_header(self) -> None:
        known = {heading_key(field.title): field for field in self.table.fields}
        needed = [field.title for field in self.table.fields if not field.may_be_absent]
        above = self.source.head_lines[: 200 if self.table.needs_header else self.preamble]
        for number, line in enumerate(above, start=1):
            headings = _headings(self.table, line.lstrip("# "))
            keys = [heading_key(heading) for heading in headings]
            if all(heading_key(title) in keys for title in needed):
                if twice := next((key for key in known if keys.count(key) > 1), None):
                    raise InputError(
                        f"{self.source.place(number)}: two columns are named {known[twice].title}"
                    )
                self.header, self.preamble = line.strip(), number
                self.columns = [known.get(key) for key in keys]
                self.unknown_headings = [h for h in headings if h and heading_key(h) not in known]
                return
        if self.table.needs_header:
            raise InputError(
                f"{self.source.name} needs a header line that names the columns {', '.join(needed)}"
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for whole_chunk in self.source.chunks():
            chunk = after_preamble(self.source, whole_chunk, self.preamble)
            rows = self._tidy_rows(chunk)
            yield self._any_rows(chunk) if rows is None else rows

    def _tidy_rows(self, chunk: Chunk) -> pl.DataFrame | None:
        """The fast way, for a chunk with no padding, quotes, comments or damage. Otherwise None."""
        data, separator = chunk.data, self.separator
        if separator == BLANKS and b"\t" in data:
            separator = "\t"
        if any(mark.encode() in data for mark in '"# \t' if mark != separator) or data[:1] in (b"", b"\n"):
            return None
        schema = {
            field.name if field else f"unused {n}": pl.Int64 if field and field.is_whole else pl.String
            for n, field in enumerate(self.columns)
        }
        if occurrences(data[: data.index(b"\n")], separator) != len(schema) - 1:
            return None
        try:
            raw = pl.read_csv(data, has_header=False, separator=separator, schema=schema, quote_char=None)
        except pl.exceptions.PolarsError:
            return None
        last = self.columns[-1]
        could_hide_short_row = last is None or last.may_be_empty
        if could_hide_short_row and occurrences(data, separator) != raw.height * (len(schema) - 1):
            return None
        raw = raw.with_columns(line=pl.int_range(chunk.first_line, chunk.first_line + raw.height))
        values = parse_fields(raw, self.fields)
        return values if is_sound(raw, values, self.fields) else None

    def _any_rows(self, chunk: Chunk) -> pl.DataFrame:
        first = self.columns[0]
        # Where a name comes first, it may start with the comment sign itself.
        is_name_first = first is not None and first.name in ("app", "file") and self.header is not None
        lines = record_lines(self.source, chunk, rf"^\s*#[^{self.separator}]*$" if is_name_first else COMMENT)
        if self.header:  # Files joined end to end repeat it.
            is_header = pl.col("text").str.strip_chars().str.strip_prefix("\ufeff") == self.header
            lines = passing_over(self.source, lines, is_header, "heading_lines")
        cells = lines.select("line", pl.col("text").str.extract_groups(self._pattern())).unnest("text")
        raw = cells.select(
            "line",
            *(self._cell(n, field, b'"' in chunk.data) for n, field in enumerate(self.columns) if field),
            fault=self._shape_fault(),
        )
        return sound_rows(self.source, raw, self.fields)

    def _pattern(self) -> str:
        """Matches any line: a group for each column, null if the line ends before it, and `surplus`."""
        if self.separator == BLANKS:
            between = r'\s+(?:""\s+)*'
            # A name with blanks in it runs up to the next number.
            cells = [r"\S+(?:\s+[^\s\d]\S*)*" if f and f.has_blanks else r"\S+" for f in self.columns]
        else:
            between = re.escape(self.separator).replace("\\\t", r"\t")
            cells = [rf' *"(?:[^"]|"")*" *|[^{between}]*'] * len(self.columns)
            if self.table.separator == BLANKS:  # A spreadsheet makes empty columns of a run of blanks.
                between = f'{between}(?:(?:"")?{between})*'
        later = "".join(f"(?:{between}(?P<cell{n}>{cell}))?" for n, cell in enumerate(cells[1:], start=1))
        lead = r"\s*" if self.separator == BLANKS else ""
        return rf"^{lead}(?P<cell0>{cells[0]}){later}(?P<surplus>.*)$"

    def _cell(self, number: int, field: Field, has_quotes: bool) -> pl.Expr:
        cell = pl.col(f"cell{number}").str.strip_chars()
        unquoted = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        is_quoted = cell.str.starts_with('"') & cell.str.ends_with('"')
        cell = pl.when(is_quoted).then(unquoted.str.strip_chars()).otherwise(cell) if has_quotes else cell
        if field.is_decimal:
            # Between semicolons a comma is the decimal mark. Elsewhere "1,500" could be either number.
            decimals = r"\d+" if self.separator == ";" else r"\d{1,2}|\d{4,}"
            cell = cell.str.replace(rf"^(\d+),({decimals})$", "${1}.${2}")
        return pl.when(cell != "").then(cell).alias(field.name)

    def _shape_fault(self) -> pl.Expr:
        names = ", ".join(field.title for field in self.fields)
        expected = f"than the {len(self.columns)} expected ({names})"
        is_long = pl.col("surplus").str.contains(r'[^\s,;"]') & (not self.table.allows_more_columns)
        is_short = pl.col(f"cell{len(self.columns) - 1}").is_null() & (not self.table.allows_short_rows)
        return (
            pl.when(is_long).then(pl.lit(f"more columns {expected}"))
            .when(is_short).then(pl.lit(f"fewer columns {expected}"))
        )  # fmt: skip

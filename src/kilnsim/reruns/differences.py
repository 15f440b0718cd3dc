"""Where stored fields, tables and files differ from those that were made again."""

import json
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kilnsim.errors import InputError
from kilnsim.explore.intervals import ROUNDING

if TYPE_CHECKING:
    import polars as pl

ABSENT = "(absent)"
_MOST_KEPT = 10_000
_NOT_COMPARED = ("version", "wall_s")


class Difference(NamedTuple):
    place: str
    """A file, or a point of a comparison or a sweep."""
    field: str
    stored: Any
    now: Any
    cells: int = 1
    """A table's column is given once, by the first of the cells that differ."""

    @property
    def change(self) -> float | None:
        if _is_number(self.stored) and _is_number(self.now) and self.stored:
            return float((self.now - self.stored) / abs(self.stored))
        return None


class Differences:
    def __init__(self) -> None:
        self.found: list[Difference] = []
        """Of very many, the first, and then one for each further place."""
        self.by_place: Counter[str] = Counter()
        self.compared = 0
        self.new_fields: set[str] = set()
        self.is_strict = True
        """Off where another Kilnsim stored them, which may have had fewer fields and other wording."""

    def add(self, place: str, field: str, stored: Any, now: Any, cells: int = 1) -> None:
        if len(self.found) < _MOST_KEPT or place not in self.by_place:
            self.found.append(Difference(place, field, _plain(stored), _plain(now), cells))
        self.by_place[place] += cells

    def of_fields(self, place: str, stored: Any, now: Any, field: str = "") -> None:
        if isinstance(stored, dict | list) or isinstance(now, dict | list):
            old, new = _members(stored, field), _members(now, field)
            for name in {**old, **new}:
                if name not in _NOT_COMPARED:
                    self._of_member(place, name, old.get(name, ABSENT), new.get(name, ABSENT), field)
        else:
            self._of_values(place, field, stored, now)

    def _of_member(self, place: str, name: str, stored: Any, now: Any, parent: str) -> None:
        if name == parent:  # a value, where the other side has a group
            self._of_values(place, name, stored, now)
        else:
            self.of_fields(place, stored, now, name)

    def _of_values(self, place: str, field: str, stored: Any, now: Any) -> None:
        if stored is ABSENT and not self.is_strict:
            self.new_fields.add(field)
            return
        self.compared += 1
        if not self._agree(stored, now):
            self.add(place, field, stored, now)

    def _agree(self, stored: Any, now: Any) -> bool:
        if _is_number(stored) and _is_number(now):
            is_count = isinstance(stored, int) and isinstance(now, int)
            return bool(stored == now or (not is_count and math.isclose(stored, now, rel_tol=ROUNDING)))
        if stored == now:
            return True
        is_wording = all(each is None or each is ABSENT or _is_sentence(each) for each in (stored, now))
        return not self.is_strict and is_wording and any(map(_is_sentence, (stored, now)))

    def of_table(
        self, place: str, name: str, stored: Mapping[str, Sequence[Any]], now: Mapping[str, Sequence[Any]]
    ) -> None:
        """`name` goes before each column's."""
        rows = [len(next(iter(table.values()), ())) for table in (stored, now)]
        if rows[0] != rows[1] and (stored or self.is_strict):
            self.add(place, f"{name}rows", *rows)
        for column in (each for each in {**stored, **now} if each not in _NOT_COMPARED):
            if column not in stored and not self.is_strict:
                self.new_fields.add(name + column)
                continue
            old, new = stored.get(column, [None] * rows[0]), now.get(column, [None] * rows[1])
            self.compared += min(len(old), len(new))
            if old == new:
                continue
            pairs = enumerate(zip(old, new, strict=False))
            if unlike := [row for row, pair in pairs if not self._agree(*map(_cell, pair))]:
                first = unlike[0]
                field = f"{name}{column}, row {first + 1:,}"
                self.add(place, field, _cell(old[first]), _cell(new[first]), len(unlike))

    def of_files(self, stored: Path, now: Path, place: str, skipped: Collection[str] = ()) -> None:
        """`skipped` are members of a JSON file."""
        if stored.suffix == ".json":
            old, new = (
                {k: v for k, v in _read_json(each).items() if k not in skipped} for each in (stored, now)
            )
            self.of_fields(place, old, new)
        elif stored.suffix in (".csv", ".parquet"):
            self._of_frames(stored, _read_table(stored), _read_table(now), place)
        else:
            self.of_table(place, "", {"table": _typeset_rows(stored)}, {"table": _typeset_rows(now)})

    def _of_frames(self, file: Path, stored: "pl.DataFrame", now: "pl.DataFrame", place: str) -> None:
        if not set(stored.columns) & set(now.columns):
            raise InputError(
                f"{file} lacks its header ({', '.join(now.columns[:3])}, ...), as after a spreadsheet has saved "
                "it: restore the file that Kilnsim wrote"
            )
        # A request log may have too many rows to make Python's objects of them all.
        same = [name for name in stored.columns if name in now.columns and stored[name].equals(now[name])]
        if len(same) < min(stored.width, now.width) or stored.width == now.width == len(same):
            self.compared += stored.height * len(same)
            stored, now = stored.drop(same), now.drop(same)
        self.of_table(place, "", stored.to_dict(as_series=False), now.to_dict(as_series=False))


def _members(node: Any, field: str) -> dict[str, Any]:
    if isinstance(node, dict):
        return {f"{field}.{name}" if field else name: value for name, value in node.items()}
    if isinstance(node, list):
        return {f"{field}[{index}]": value for index, value in enumerate(node)}
    return {} if node is ABSENT else {field: node}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and " " in value.strip()


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    return value if value is None or isinstance(value, bool | str) or _is_number(value) else str(value)


def _cell(value: Any) -> Any:
    """A CSV file's cells are text."""
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        try:
            return number if _is_number(number := kind(value)) else value
        except ValueError:
            continue
    return {"true": True, "false": False, "": None}.get(value.strip().lower(), value.strip())


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _typeset_rows(path: Path) -> list[str]:
    """Of the tables in a LaTeX or Markdown file. Their captions and their place on the page are the author's."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [" ".join(line.split()) for line in lines if " & " in line or line.startswith("|")]


def _read_table(path: Path) -> "pl.DataFrame":
    import polars as pl

    try:
        if path.suffix == ".parquet":
            return pl.read_parquet(path.absolute(), glob=False)
        text = path.read_text(encoding="utf-8-sig")
        table = pl.read_csv(text.encode(), infer_schema=False).rename(str.strip)
        return table.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    except (OSError, UnicodeDecodeError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read {path}: {cause}. Restore the file that Kilnsim wrote") from error

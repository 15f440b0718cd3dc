"""What became of one point, as it is stored: a line of JSON with its figures, and one with its tables."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kilnsim.errors import InputError
from kilnsim.results.result import Result

FORMAT_VERSION = 1

Status = Literal["ok", "refused", "failed", "crashed", "timed-out", "missing"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str = ""
    warnings: list[str] = field(default_factory=list)
    wall_s: float | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    stored_tables: bytes = field(default=b"null", repr=False, compare=False)
    """Left as JSON, since few callers want them."""

    def tables(self) -> dict[str, Any]:
        return json.loads(self.stored_tables) or {}

    def encoded(self, tables: object = None) -> bytes:
        fields = {name: value for name, value in vars(self).items() if name != "stored_tables"}
        lines = {"format_version": FORMAT_VERSION, **fields}, tables
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()

    @classmethod
    def decoded(cls, stored: bytes) -> "Outcome":
        """Raises ValueError unless it is whole."""
        if stored.count(b"\n") != 2 or not stored.endswith(b"\n"):
            raise ValueError("it is cut short")
        try:
            first, tables = stored.split(b"\n", 1)
            fields = json.loads(first)
            if fields.pop("format_version") != FORMAT_VERSION:
                raise ValueError("it has a later format")
            return cls(**fields, stored_tables=tables)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("it is not a point") from error


def point_file(folder: Path, key: str) -> Path:
    return folder / "points" / f"{key}.jsonl"


def read_point(folder: Path, key: str) -> tuple[Outcome, dict[str, Any]]:
    """With its tables."""
    path = point_file(folder, key)
    try:
        outcome = Outcome.decoded(path.read_bytes())
        return outcome, outcome.tables()
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read {path}: {error}. The command that made {folder} restores it"
        ) from error


def load_result(folder: Path, key: str) -> Result:
    outcome, tables = read_point(folder, key)
    if outcome.status != "ok":
        raise InputError(f"point {key} has no result ({outcome.status}): {outcome.reason}")
    return Result(outcome.figures, tables)


def read_description(path: Path, *needed: str) -> dict[str, Any]:
    """The JSON file that says what a folder of points holds."""
    try:
        description: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        version = description["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path.parent} does not hold a whole {path.stem}: {error}") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this Kilnsim reads {FORMAT_VERSION}: upgrade it")
    for key in set(needed) - description.keys():
        raise InputError(f"{path} lacks {key}: run the {path.stem} again")
    return description

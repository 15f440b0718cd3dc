"""A fitted device, with its errors."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import tomli_w

from kilnsim.config.documents import FORMAT_VERSION as DEVICE_FORMAT_VERSION
from kilnsim.config.documents import to_toml
from kilnsim.results.text import table
from kilnsim.support.outputs import Output, kinds, prepare_outputs, write_together

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Change:
    key: str
    before: str
    after: str
    how: str
    """"fitted"; "loose", if the data hardly determine it; or "observed", if read straight from the data.

    In a whole drive's fit, also "chosen" among mechanisms, and "follows" from another key.
    """


def changes_table(changes: Iterable[Change]) -> list[str]:
    rows = [[each.key, each.before or "-", each.after or "-", each.how] for each in changes]
    return table([["key", "before", "after", ""], *rows])


def mean_and_worst(errors: Iterable[float]) -> dict[str, float] | None:
    sizes = list(map(abs, errors))
    return {"mean_percent": fmean(sizes), "worst_percent": max(sizes)} if sizes else None


def _fitted_toml(base: str, device: Mapping[str, str], report: str) -> str:
    comment = "".join(f"# {line}".rstrip() + "\n" for line in report.split("\n"))
    description = f"{base}, fitted by kilnsim calibrate."
    head = tomli_w.dumps({"format_version": DEVICE_FORMAT_VERSION, "description": description})
    return f"{head}\n{comment}\n{to_toml(device)}"


def save_fitted(path: Path, base: str, device: Mapping[str, str], report: str) -> None:
    output = Output(path, kinds.FITTED_DEVICE)
    prepare_outputs([output])
    write_together({output: _fitted_toml(base, device, report)})


@dataclass(frozen=True)
class Comparison:
    name: str
    measured: float
    before: float
    """What the device gave as it was."""
    fitted: float
    held_out: float | None
    """What a fit that left this case out gave."""
    loose_without: list[str]
    """The keys that all the data determine, and the data of that fit did not."""

    def error(self, column: str) -> float | None:
        """In percent."""
        value: float | None = getattr(self, column)
        return None if value is None else 100 * (value / self.measured - 1)


_COLUMNS = {"before": "before", "fitted": "fitted", "held_out": "held out"}


@dataclass(frozen=True)
class Calibration:
    base: str
    figure: str
    """The field of a result that was compared."""
    device: dict[str, str]
    """The fitted device, which `kilnsim.run` takes."""
    changes: list[Change]
    cases: list[Comparison]
    folds: int
    fold_devices: list[dict[str, str]]
    """What each fold's fit gave. The one at i left out the cases i, i + folds and so on."""

    def errors(self, column: str) -> dict[str, float] | None:
        """The mean and the worst absolute error, in percent, of "before", "fitted" or "held_out"."""
        return mean_and_worst(error for case in self.cases if (error := case.error(column)) is not None)

    def to_dict(self) -> dict[str, Any]:
        errors = {column: self.errors(column) for column in _COLUMNS}
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self), "errors": errors}

    def __str__(self) -> str:
        def percent(error: float | None, sign: str = "") -> str:
            return "-" if error is None else f"{error:{sign}.1f}%"

        cases = [[self.figure, "measured", *_COLUMNS.values()]]
        for case in self.cases:
            cases.append(
                [case.name, f"{case.measured:,.1f}", *(percent(case.error(c), "+") for c in _COLUMNS)]
            )
        for kind in ("mean", "worst"):
            errors = ((self.errors(column) or {}).get(f"{kind}_percent") for column in _COLUMNS)
            cases.append([f"{kind} absolute error", "", *map(percent, errors)])
        notes = [
            f"held out: predicted by a fit to the other cases, in {self.folds} folds."
            if self.folds
            else "Nothing was held out, so these errors say little of other workloads."
        ]
        if any(change.how == "loose" for change in self.changes):
            notes.append("loose: the data hardly determine this value, or only together with another.")
        return "\n".join([*changes_table(self.changes), "", *table(cases), "", *notes])

    def to_toml(self) -> str:
        return _fitted_toml(self.base, self.device, str(self))

    def save(self, path: str | Path) -> None:
        save_fitted(Path(path), self.base, self.device, str(self))

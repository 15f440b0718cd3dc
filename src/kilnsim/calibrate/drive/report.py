"""A fitted drive, with its errors and what the data left open."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.calibrate.calibration import FORMAT_VERSION, Change, changes_table, mean_and_worst, save_fitted
from kilnsim.results.text import table

_GROUPS = {"fitted": "fitted", "held_out": "held out"}


@dataclass(frozen=True)
class Point:
    kind: str
    name: str
    figure: str
    measured: float
    simulated: float
    held_out: bool

    @property
    def error(self) -> float:
        """In percent."""
        return 100 * (self.simulated / self.measured - 1)


@dataclass(frozen=True)
class DriveCalibration:
    base: str
    device: dict[str, str]
    """The fitted device, which `kilnsim.run` takes. The points that are held out had no say in it."""
    changes: list[Change]
    points: list[Point]
    ambiguous: dict[str, list[str]]
    """Keys that the data do not determine, each with the fitted keys that would make up for a change of it."""
    undecided: dict[str, list[str]]
    """Keys that choose a mechanism, each with the values that fit alike."""

    def errors(self, group: str) -> dict[str, float] | None:
        """The mean and the worst absolute error, in percent, of the points that are "fitted" or "held_out"."""
        return mean_and_worst(point.error for point in self.points if point.held_out == (group == "held_out"))

    def to_dict(self) -> dict[str, Any]:
        errors = {group: self.errors(group) for group in _GROUPS}
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self), "errors": errors}

    def __str__(self) -> str:
        lines = changes_table(self.changes)
        for kind in dict.fromkeys(point.kind for point in self.points):
            rows = [[kind, "metric", "measured", "simulated", "error", ""]]
            rows += [_cells(point) for point in self.points if point.kind == kind]
            lines += ["", *table(rows)]
        lines.append("")
        for group, title in _GROUPS.items():
            if errors := self.errors(group):
                mean, worst = errors.values()
                lines.append(f"Absolute error, {title}: {mean:.1f}% on average, {worst:.1f}% at worst.")
        if not self.errors("held_out"):
            lines.append("Nothing was held out, so these errors say little of other workloads.")
        open_points = [
            f"{key} from {' and '.join(others)}" for key, others in self.ambiguous.items() if others
        ]
        open_points += [f"{key} = {' from '.join(values)}" for key, values in self.undecided.items()]
        if open_points:
            lines += ["", "The data cannot tell:", *(f"  {line}" for line in open_points)]
        if silent := [key for key, others in self.ambiguous.items() if not others]:
            lines += ["", "The data hardly depend on:", *(f"  {key}" for key in silent)]
        return "\n".join(lines)

    def save(self, path: str | Path) -> None:
        save_fitted(Path(path), self.base, self.device, str(self))


def _cells(point: Point) -> list[str]:
    values = (
        f"{value:,.0f}" if value >= 1000 else f"{value:.4g}" for value in (point.measured, point.simulated)
    )
    return [
        point.name,
        point.figure,
        *values,
        f"{point.error:+.1f}%",
        "held out" if point.held_out else "fitted",
    ]

"""What is done to a drive in a trial, as lines of a shell script, and the files that this leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kilnsim.calibrate.fio_json import final_reports
from kilnsim.errors import InputError
from kilnsim.traces.source import Source

Options = Mapping[str, object]


@dataclass(frozen=True)
class Step:
    command: str
    """It runs in the trial's folder of results, with the drive's path in $DRIVE."""
    job_files: Mapping[str, Mapping[str, Options]] = field(default_factory=dict)
    """Each one's sections."""


ERASE = Step('blkdiscard "$DRIVE"')


def run_fio(name: str, sections: Mapping[str, Options]) -> Step:
    """Its report is NAME.json."""
    return Step(f'fio --output-format=json --output={name}.json "$JOBS/{name}.fio"', {name: sections})


_WHOLE_DRIVE = {"iodepth": 32, "refill_buffers": 1}
FILL = run_fio("fill", {"fill": {"rw": "write", "bs": "128k", **_WHOLE_DRIVE}})
SCATTER = run_fio(
    "scatter",
    {
        "scatter": {
            "rw": "randwrite",
            "bs": "4k",
            "loops": 2,
            "norandommap": 1,
            "randrepeat": 0,
            "random_generator": "tausworthe64",
            **_WHOLE_DRIVE,
        }
    },
)
"""Brings a full drive to the steady state of uniform random writes."""


def save_counters(name: str) -> Step:
    return Step(f"counters > {name}.txt")


@dataclass(frozen=True)
class Outputs:
    """Of one trial."""

    folder: Path
    skip_damaged: bool = False
    """Of the lines of its logs."""

    def jobs(self, name: str) -> list[Any]:
        """The entries of fio's report."""
        return list(self.report(name)["jobs"])

    def positive(self, figure: float) -> float:
        if not figure > 0:
            raise InputError(f"{self.folder}: a job moved nothing. Remove the folder, and measure again")
        return float(figure)

    def report(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        reports = final_reports(Source(path))
        if len(reports) != 1 or not reports[0]["jobs"]:
            raise InputError(f"{path} should hold one run of fio, with --output-format=json: run it again")
        if any(job.get("error") for job in reports[0]["jobs"]):
            raise InputError(f"{path}: fio ended with an error. Remove the folder, and measure again")
        return reports[0]

"""The kinds of measurement, in the order in which they are fitted."""

from typing import Any

from kilnsim.calibrate.drive.kind import Kind
from kilnsim.calibrate.drive.sustained_writes import SustainedWrites

KINDS: list[Kind[Any]] = [
    SustainedWrites(),
]

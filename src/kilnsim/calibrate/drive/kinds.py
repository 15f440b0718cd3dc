"""The kinds of measurement, in the order in which they are fitted."""

from typing import Any

from kilnsim.calibrate.drive.kind import Kind
from kilnsim.calibrate.drive.power import Power, PowerStates
from kilnsim.calibrate.drive.random_reads import RandomReads
from kilnsim.calibrate.drive.reads_under_writes import ReadsUnderWrites
from kilnsim.calibrate.drive.slc_cache import SlcCache
from kilnsim.calibrate.drive.sustained_writes import SustainedWrites

KINDS: list[Kind[Any]] = [
    RandomReads(),
    SustainedWrites(),
    ReadsUnderWrites(),
    Power(),
    PowerStates(),
    SlcCache(),
]

"""Kilnsim: an SSD architecture simulator for mobile and hybrid flash storage."""

from kilnsim.errors import InputError, KilnsimWarning, RunError, UnsavedError
from kilnsim.explore.comparing import compare
from kilnsim.explore.comparison import Comparison
from kilnsim.explore.sweep import Sweep
from kilnsim.explore.sweeping import sweep
from kilnsim.memory.replay import time_memory
from kilnsim.policies import CleaningPolicy, NvmPolicy
from kilnsim.report import figures, write_report
from kilnsim.result import Result
from kilnsim.simulation import DataMismatchError, age, run
from kilnsim.version import __version__

__all__ = [
    "CleaningPolicy",
    "Comparison",
    "DataMismatchError",
    "InputError",
    "KilnsimWarning",
    "NvmPolicy",
    "Result",
    "RunError",
    "Sweep",
    "UnsavedError",
    "__version__",
    "age",
    "compare",
    "figures",
    "run",
    "sweep",
    "time_memory",
    "write_report",
]

"""Kilnsim: an SSD architecture simulator for mobile and hybrid flash storage."""

from kilnsim.errors import InputError, KilnsimWarning, RunError
from kilnsim.explore.comparing import compare
from kilnsim.explore.comparison import Comparison
from kilnsim.explore.sweep import Sweep
from kilnsim.explore.sweeping import sweep
from kilnsim.memory.replay import time_memory
from kilnsim.result import Result
from kilnsim.simulation import DataMismatchError, age, run
from kilnsim.version import __version__

__all__ = [
    "Comparison",
    "DataMismatchError",
    "InputError",
    "KilnsimWarning",
    "Result",
    "RunError",
    "Sweep",
    "__version__",
    "age",
    "compare",
    "run",
    "sweep",
    "time_memory",
]

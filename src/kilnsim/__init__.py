"""Kilnsim: an SSD architecture simulator for mobile and hybrid flash storage."""

from kilnsim.errors import InputError, KilnsimWarning, RunError
from kilnsim.explore.comparison import Comparison
from kilnsim.explore.sweep import Sweep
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
    "run",
    "time_memory",
]

"""Kilnsim: an SSD architecture simulator for mobile and hybrid flash storage."""

from typing import TYPE_CHECKING

from kilnsim.support.late import late_names
from kilnsim.version import __version__

if TYPE_CHECKING:
    from kilnsim.errors import InputError, KilnsimWarning, RunError, UnsavedError
    from kilnsim.explore.comparisons.result import Comparison
    from kilnsim.explore.comparisons.run import compare
    from kilnsim.explore.sweeps.result import Sweep
    from kilnsim.explore.sweeps.run import sweep
    from kilnsim.policies import (
        CachePolicy,
        CleaningPolicy,
        IdlePolicy,
        NvmPolicy,
        PlacementPolicy,
        SchedulingPolicy,
        Stream,
        WearLevellingPolicy,
    )
    from kilnsim.report import figures, write_report
    from kilnsim.report.paper import plot_bars, plot_sensitivity, plot_tail, write_paper
    from kilnsim.reruns.run import Rerun, rerun
    from kilnsim.results.result import Result
    from kilnsim.simulation.memory_timing import time_memory
    from kilnsim.simulation.runner import DataMismatchError, age, run
else:
    __getattr__, __dir__ = late_names(
        __name__,
        {
            "errors": "InputError KilnsimWarning RunError UnsavedError",
            "explore.comparisons.result": "Comparison",
            "explore.comparisons.run": "compare",
            "explore.sweeps.result": "Sweep",
            "explore.sweeps.run": "sweep",
            "policies": "CachePolicy CleaningPolicy IdlePolicy NvmPolicy PlacementPolicy SchedulingPolicy Stream "
            "WearLevellingPolicy",
            "report": "figures write_report",
            "report.paper": "plot_bars plot_sensitivity plot_tail write_paper",
            "reruns.run": "Rerun rerun",
            "results.result": "Result",
            "simulation.memory_timing": "time_memory",
            "simulation.runner": "DataMismatchError age run",
        },
    )

__all__ = [
    "CachePolicy",
    "CleaningPolicy",
    "Comparison",
    "DataMismatchError",
    "IdlePolicy",
    "InputError",
    "KilnsimWarning",
    "NvmPolicy",
    "PlacementPolicy",
    "Rerun",
    "Result",
    "RunError",
    "SchedulingPolicy",
    "Stream",
    "Sweep",
    "UnsavedError",
    "WearLevellingPolicy",
    "__version__",
    "age",
    "compare",
    "figures",
    "plot_bars",
    "plot_sensitivity",
    "plot_tail",
    "rerun",
    "run",
    "sweep",
    "time_memory",
    "write_paper",
    "write_report",
]

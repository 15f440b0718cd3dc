"""MQSim's input files, translated onto the ordinary device, and its output files. See docs/mqsim.md."""

from kilnsim.mqsim.runner import run
from kilnsim.mqsim.scenario import Scenario, translate

__all__ = ["Scenario", "run", "translate"]

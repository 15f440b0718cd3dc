"""Fits a device's physical parameters to measurements. See docs/calibration.md."""

from kilnsim.calibrate.calibration import Calibration
from kilnsim.calibrate.fitting import calibrate

__all__ = ["Calibration", "calibrate"]

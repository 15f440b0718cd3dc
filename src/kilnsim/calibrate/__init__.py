"""Fits a device's physical parameters to measurements. See docs/calibration.md."""

from kilnsim.calibrate.calibration import Calibration
from kilnsim.calibrate.drive.fitting import calibrate_drive
from kilnsim.calibrate.drive.jobs import write_jobs
from kilnsim.calibrate.drive.report import DriveCalibration
from kilnsim.calibrate.fitting import calibrate

__all__ = ["Calibration", "DriveCalibration", "calibrate", "calibrate_drive", "write_jobs"]

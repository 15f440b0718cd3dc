"""Logs over time that a trial leaves: fio's of the bandwidth, and a power meter's."""

from pathlib import Path

import numpy as np

from kilnsim.calibrate.fio_results import number_field
from kilnsim.calibrate.measurements import Floats
from kilnsim.errors import InputError
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_MOST_MISSING = 0.1  # of the bytes: fio leaves out its last interval
_MOST_WATTS = 200


def _columns(path: Path, names: tuple[str, str], *, needs_header: bool) -> tuple[Floats, Floats]:
    table = Table([number_field(name) for name in names], needs_header=needs_header, allows_more_columns=True)
    frames = TableReader(Source(path), table).frames()
    rows = [[float(cell) for cell in row] for frame in frames for row in frame.select(names).iter_rows()]
    if not rows:
        raise InputError(f"{path} has no samples")
    times, values = np.array(sorted(rows)).T
    return times, values


def bytes_over_time(path: Path, total_bytes: float) -> tuple[Floats, Floats]:
    """The seconds, and the bytes moved by then, from a log of fio's `write_bw_log`."""
    milliseconds, kib_s = _columns(path, ("time_ms", "kib_s"), needs_header=False)
    seconds = milliseconds / 1000
    moved = np.cumsum(1024 * kib_s * np.diff(seconds, prepend=0))
    if kib_s.min() < 0 or abs(moved[-1] / total_bytes - 1) > _MOST_MISSING:
        raise InputError(
            f"{path} adds up to {moved[-1]:,.0f} bytes, and fio wrote {total_bytes:,.0f}: "
            "remove the folder, and measure again"
        )
    return seconds, moved


class PowerLog:
    """A meter's samples: `time_s`, which is Unix time, and `power_w`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._times, self._watts = _columns(path, ("time_s", "power_w"), needs_header=True)

    def mean(self, began: float, ended: float) -> float:
        """Without the first and the last tenth, so that the clocks may differ a little."""
        margin = (ended - began) / 10
        inside = self._watts[(self._times >= began + margin) & (self._times <= ended - margin)]
        if inside.size == 0:
            raise InputError(
                f"{self._path} has no sample from {began:.0f} to {ended:.0f}: time_s must be Unix time in "
                "seconds, and cover the trials of power"
            )
        if not 0 < (watts := float(inside.mean())) < _MOST_WATTS:
            raise InputError(
                f"{self._path} has a mean of {watts:g} from {began:.0f} on: give power_w in watts"
            )
        return watts

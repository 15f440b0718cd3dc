"""Logs over time that a trial leaves: fio's of the bandwidth, and a power meter's."""

import numpy as np

from kilnsim.calibrate.fio_results import number_field
from kilnsim.calibrate.measurements import Floats
from kilnsim.errors import InputError, warn
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_MOST_MISSING = 0.1  # of the bytes: fio leaves out its last interval
_MOST_WATTS = 200


def _columns(source: Source, names: tuple[str, str], *, needs_header: bool) -> tuple[Floats, Floats]:
    table = Table([number_field(name) for name in names], needs_header=needs_header, allows_more_columns=True)
    frames = TableReader(source, table).frames()
    rows = [[float(cell) for cell in row] for frame in frames for row in frame.select(names).iter_rows()]
    if skipped := source.counts["damaged_skipped"]:
        warn(f"{source.name}: left out {skipped} damaged line(s), from {source.facts['first_damaged']}")
    if not rows:
        raise InputError(f"{source.name} has no samples")
    times, values = np.array(sorted(rows)).T
    return times, values


def bytes_over_time(log: Source, total_bytes: float) -> tuple[Floats, Floats]:
    """The seconds, and the bytes moved by then, from a log of fio's `write_bw_log`."""
    milliseconds, kib_s = _columns(log, ("time_ms", "kib_s"), needs_header=False)
    seconds = milliseconds / 1000
    moved = np.cumsum(1024 * kib_s * np.diff(seconds, prepend=0))
    if kib_s.min() < 0 or abs(moved[-1] / total_bytes - 1) > _MOST_MISSING:
        raise InputError(
            f"{log.name} adds up to {moved[-1]:,.0f} bytes, and fio wrote {total_bytes:,.0f}: "
            "remove the folder, and measure again"
        )
    return seconds, moved


class PowerLog:
    """A meter's samples: `time_s`, which is Unix time, and `power_w`."""

    def __init__(self, log: Source) -> None:
        self._name = log.name
        self._times, self._watts = _columns(log, ("time_s", "power_w"), needs_header=True)

    def mean(self, began: float, ended: float) -> float:
        """Without the first and the last tenth, so that the clocks may differ a little."""
        margin = (ended - began) / 10
        inside = self._watts[(self._times >= began + margin) & (self._times <= ended - margin)]
        if inside.size == 0:
            raise InputError(
                f"{self._name} has no sample from {began:.0f} to {ended:.0f}: time_s must be Unix time in "
                "seconds, and cover the trials of power"
            )
        if not 0 < (watts := float(inside.mean())) < _MOST_WATTS:
            raise InputError(
                f"{self._name} has a mean of {watts:g} from {began:.0f} on: give power_w in watts"
            )
        return watts

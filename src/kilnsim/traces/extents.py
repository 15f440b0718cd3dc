"""A set of byte ranges, whose memory follows the footprint and not the number of requests."""

import numpy as np
from numpy.typing import NDArray

Addresses = NDArray[np.int64]


class Extents:
    def __init__(self) -> None:
        self._starts: list[Addresses] = [np.empty(0, np.int64)]
        self._ends: list[Addresses] = [np.empty(0, np.int64)]
        self._unmerged = 0

    def add(self, starts: Addresses, ends: Addresses) -> None:
        self._starts.append(starts)
        self._ends.append(ends)
        self._unmerged += len(starts)
        if self._unmerged > len(self._starts[0]):
            self.ranges()

    def ranges(self) -> tuple[Addresses, Addresses]:
        """The starts and ends of disjoint ranges, in order."""
        if self._unmerged:
            # Sorted apart, starts and ends still show every gap: where a start follows the end before it.
            starts, ends = np.sort(np.concatenate(self._starts)), np.sort(np.concatenate(self._ends))
            gaps = starts[1:] > ends[:-1]
            self._starts, self._ends = [starts[np.append(True, gaps)]], [ends[np.append(gaps, True)]]
            self._unmerged = 0
        return self._starts[0], self._ends[0]

    def total_bytes(self) -> int:
        starts, ends = self.ranges()
        return int((ends - starts).sum())

    def widened(self, unit: int) -> "Extents":
        """Every range grown to whole units."""
        starts, ends = self.ranges()
        wider = Extents()
        wider.add(starts // unit * unit, -(-ends // unit) * unit)
        return wider

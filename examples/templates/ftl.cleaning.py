"""Chooses the block that garbage collection empties next.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:Windowed(window=64)". help(kilnsim.CleaningPolicy) lists all the methods.
"""

import kilnsim


class Windowed(kilnsim.CleaningPolicy):
    """The emptiest of the oldest blocks, so that young ones have time to empty by themselves."""

    def __init__(self, window=32):
        self.window = window

    def pick(self, blocks):
        # NumPy arrays of one plane's full blocks: number, valid, stale, erases, age, unchanged_for.
        # The answer is a position in them.
        oldest = (-blocks.age).argsort(kind="stable")[: self.window]
        return oldest[blocks.valid[oldest].argmin()]

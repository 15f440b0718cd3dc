"""Chooses the free block to fill next, and cold data to move.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:MindTheGap(gap=10)". help(kilnsim.WearLevellingPolicy) lists all the methods.
"""

import kilnsim


class MindTheGap(kilnsim.WearLevellingPolicy):
    """Data that has kept its block young is moved to a worn one."""

    def __init__(self, gap=50):
        self.gap = gap

    def pick(self, free, temperature):
        # NumPy arrays of one plane's free blocks: number, erases. The answer is a position in them.
        # Data is "resting" when it moves because of `nominate`.
        return free.erases.argmax() if temperature in ("resting", "stable") else free.erases.argmin()

    def nominate(self, blocks):
        # After each garbage collection, with the plane's full blocks. None moves nothing.
        youngest = blocks.erases.argmin()
        return youngest if blocks.most_erases - blocks.erases[youngest] >= self.gap else None

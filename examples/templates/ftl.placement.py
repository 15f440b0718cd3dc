"""Chooses the stream of each write, and so which data shares a block.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:SoonAgain(share=0.2)". help(kilnsim.PlacementPolicy) lists all the methods.
"""

import kilnsim

COLD, HOT, COPIES = range(3)


class SoonAgain(kilnsim.PlacementPolicy):
    """Data is hot if it is written again before a share of the device has been."""

    def __init__(self, share=0.1):
        self.share = share

    def start(self, space):
        self.soon = self.share * space.units
        self.writes = 0
        self.written_at = {}  # by mapping unit, counted in writes

    def streams(self):
        # Each keeps a block open on every plane, which comes out of the over-provisioning.
        return [kilnsim.Stream(copies_go_to=COPIES, temperature=each) for each in ("cold", "hot", "cold")]

    def choose(self, write, before):
        # It is asked again while the write waits for room, so it changes nothing.
        last = self.written_at.get(write.unit)
        return HOT if last is not None and self.writes - last < self.soon else COLD

    def placed(self, write, before, stream):
        self.writes += 1
        self.written_at[write.unit] = self.writes

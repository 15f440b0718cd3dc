"""Decides which writes the NVM tier takes, and what leaves it first.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:SecondWrite(memory=4)". help(kilnsim.NvmPolicy) lists all the methods.
"""

from collections import OrderedDict

import kilnsim


class SecondWrite(kilnsim.NvmPolicy):
    """Takes only data that was written a short while ago. The least recently written leaves."""

    def __init__(self, memory=2):
        self.memory = memory  # how many units it remembers, for each slot of the NVM

    def start(self, nvm):
        self.remembered = self.memory * nvm.slots
        self.recent = OrderedDict()  # mapping units
        self.slots = OrderedDict()

    def admits(self, write, free_slots):
        # It is asked again while the write waits for room, so it changes nothing.
        return write.unit in self.recent

    def observe(self, write, is_in_nvm):
        self.recent[write.unit] = None
        self.recent.move_to_end(write.unit)
        if len(self.recent) > self.remembered:
            self.recent.popitem(last=False)

    def add(self, slot, tags, is_update):
        self.slots[slot] = None

    def remove(self, slot):
        del self.slots[slot]

    def victim(self):
        return next(iter(self.slots))

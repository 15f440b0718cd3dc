"""Policies as Python classes. Try them with

kilnsim run ideal random-write --set 'ftl.cleaning=examples/policies.py:Windowed(window=32)'
kilnsim run phone-ufs phone-capture --set nvm.size=16MiB --set nvm.policy=examples/policies.py:SecondWrite
"""

from collections import OrderedDict

import kilnsim


class Greedy(kilnsim.CleaningPolicy):
    """The block with the least valid data, as the built-in greedy."""

    def pick(self, blocks):
        return blocks.stale.argmax()


class Windowed(kilnsim.CleaningPolicy):
    """The emptiest of the oldest few blocks."""

    def __init__(self, window=8):
        self.window = window

    def pick(self, blocks):
        oldest = (-blocks.age).argsort(kind="stable")[: self.window]
        return oldest[blocks.valid[oldest].argmin()]


class Lru(kilnsim.NvmPolicy):
    """Every write goes to NVM and the least recently used data leaves, as the built-in lru."""

    def __init__(self):
        self.by_use = OrderedDict()

    def add(self, slot, tags, is_update):
        self.by_use[slot] = None

    def remove(self, slot):
        del self.by_use[slot]

    def read(self, slot):
        self.by_use.move_to_end(slot)

    def victim(self):
        return next(iter(self.by_use))


class SecondWrite(Lru):
    """Takes only data that was written a short while ago, so that what is written once passes by."""

    def start(self, nvm):
        self.recent = OrderedDict()
        self.remembered = 2 * nvm.slots

    def admits(self, write, free_slots):
        return write.unit in self.recent

    def observe(self, write, is_in_nvm):
        self.recent[write.unit] = None
        self.recent.move_to_end(write.unit)
        if len(self.recent) > self.remembered:
            self.recent.popitem(last=False)

"""Chooses which line leaves the mapping cache first.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:Clock(most_credit=3)". help(kilnsim.CachePolicy) lists all the methods.
"""

from collections import OrderedDict

import kilnsim


class Clock(kilnsim.CachePolicy):
    """The oldest leaves, but each use earns it one more round of the queue."""

    def __init__(self, most_credit=1):
        self.most_credit = most_credit

    def start(self, cache):
        # There is one group, or one for each partition.
        self.credits = [OrderedDict() for _ in range(cache.groups)]  # by slot, the oldest first

    def add(self, use, is_new):
        self.credits[use.group][use.slot] = 0

    def hit(self, use):
        credits = self.credits[use.group]
        credits[use.slot] = min(credits[use.slot] + 1, self.most_credit)

    def remove(self, slot, group):
        del self.credits[group][slot]

    def victim(self, group):
        # The group is not empty. The victim stays until `remove`, since it may have to wait.
        credits = self.credits[group]
        while credits[slot := next(iter(credits))] > 0:
            credits[slot] -= 1
            credits.move_to_end(slot)
        return slot

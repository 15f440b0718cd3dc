"""Chooses which operation a die runs next.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:Deadline(patience_ms=2)". help(kilnsim.SchedulingPolicy) lists all the methods.
"""

import kilnsim


class Deadline(kilnsim.SchedulingPolicy):
    """The host's reads go first, until the oldest operation has waited too long."""

    def __init__(self, patience_ms=10):
        self.patience_ns = patience_ms * 1e6

    def pick(self, queue):
        # The die's ready operations, the oldest first. Any of them is a safe answer.
        # An answer may go unused, so count what has run in `started(self, queue, command, duration_ns)`.
        oldest = queue.operations[0]
        if queue.time_ns - oldest.ready_ns < self.patience_ns:
            for operation in queue.operations:
                if operation.is_host_read:
                    return operation
        return oldest

"""Decides when background work may start. It needs a workload with pauses to show.

    kilnsim run ideal random-write --plugin mine.py --with mine.toml --set flow.read_fraction=0.3 --verify

Arguments go in mine.toml, as in "mine.py:BackOff(longest_ms=500)". help(kilnsim.IdlePolicy) lists all the methods.
"""

import kilnsim


class BackOff(kilnsim.IdlePolicy):
    """Waits longer after it has been in a request's way, and less after it has left work undone."""

    def __init__(self, shortest_ms=1, longest_ms=1000):
        self.shortest_ms, self.longest_ms = shortest_ms, longest_ms
        self.wait_ms = shortest_ms

    def timeout_ns(self):
        # How long the host must be idle before work starts. It is asked often, so it changes nothing.
        return self.wait_ms * 1e6

    def observe(self, delays):
        # Called for each request, as it completes.
        if delays.service_penalty_ns > 0:  # it waited for work that had begun in idle time
            self.wait_ms = min(2 * self.wait_ms, self.longest_ms)
        elif delays.extra_phase_ns > 0:  # it waited for work that writes had made necessary
            self.wait_ms = max(self.wait_ms / 2, self.shortest_ms)

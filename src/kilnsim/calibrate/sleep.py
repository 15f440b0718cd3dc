"""Finds sleep states: the idle times after which requests become slower by a step."""

import numpy as np

from kilnsim.calibrate.measurements import Floats

_MOST_STATES = 3
_FEWEST_REQUESTS = 10
_SHORTEST_IDLE_NS = 500_000  # After less, a request still meets the work that the last one left.
_SMALLEST_STEP = 0.1
_STANDARD_ERRORS = 6
_CLOSEST = 4  # Steps within this factor of each other are one blurred step.


def sleep_thresholds(idle_ns: Floats, slowness: Floats) -> list[float]:
    """`slowness` is the logarithm of each request's time over that of its like."""
    order = np.argsort(idle_ns)
    idle_ns, slowness = idle_ns[order], slowness[order]
    found: list[float] = []
    while len(found) < _MOST_STATES:
        allowed = idle_ns >= _SHORTEST_IDLE_NS
        for threshold in found:
            allowed &= (idle_ns < threshold / _CLOSEST) | (idle_ns > threshold * _CLOSEST)
        edges = [0, *np.searchsorted(idle_ns, sorted(found)).tolist(), len(idle_ns)]
        parts = map(slice, edges, edges[1:])
        gain, threshold = max(_best_step(idle_ns[part], slowness[part], allowed[part]) for part in parts)
        if not gain:
            break
        found.append(threshold)
    return sorted(found)


def _best_step(idle_ns: Floats, slowness: Floats, allowed: np.ndarray) -> tuple[float, float]:
    """The squared error that the best clear step removes, or 0, and where that step is."""
    count = len(slowness)
    before = np.arange(_FEWEST_REQUESTS, count - _FEWEST_REQUESTS + 1)
    before = before[allowed[before] & (idle_ns[before] > idle_ns[before - 1])]
    if not len(before):
        return 0, 0
    sums = np.cumsum(slowness)
    steps = (sums[-1] - sums[before - 1]) / (count - before) - sums[before - 1] / before
    gains = np.maximum(steps, 0) ** 2 * before * (count - before) / count
    best = int(np.argmax(gains))
    variance_left = slowness.var() - gains[best] / count
    if steps[best] < _SMALLEST_STEP or gains[best] < _STANDARD_ERRORS**2 * variance_left:
        return 0, 0
    awake, asleep = idle_ns[before[best] - 1], idle_ns[before[best]]
    return float(gains[best]), float(np.sqrt(max(awake, _SHORTEST_IDLE_NS) * asleep))


def extra_times(idle_ns: Floats, times_ns: Floats, thresholds: list[float]) -> list[float]:
    """For each sleep state, how much longer its requests take on average than those of the waking device."""
    states = np.searchsorted(thresholds, idle_ns, side="right")
    means = np.bincount(states, times_ns) / np.bincount(states)
    return [max(0.0, float(mean - means[0])) for mean in means[1:]]

"""Least squares for few parameters and costly residuals (Levenberg-Marquardt).

A parameter is the logarithm of a value over its start, so values stay positive and steps are relative.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kilnsim.calibrate.measurements import Floats

Residuals = Callable[[Floats], Floats]

MOST_ROUNDS = 15
_PROBE = 0.05  # wide enough to rise above the noise of a simulation
_PULL = 0.01  # towards the start, where a value stays if the data say nothing of it
_LONGEST_STEP = 1.0
_DAMPINGS = (0, 0.1, 0.5)
_WORTHWHILE = 0.98
_SETTLED = 0.9
_MOST_STEPS = 4


class Solution(NamedTuple):
    point: Floats
    residuals: Floats
    slopes: Floats

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals + _PULL**2 * self.point @ self.point)

    def is_determined(self) -> list[bool]:
        """Whether residuals of 3% would still pin each value to within a half."""
        precision = self.slopes.T @ self.slopes + _PULL**2 * np.eye(len(self.point))
        return [bool(0.03 * np.sqrt(variance) < 0.5) for variance in np.diag(np.linalg.inv(precision))]


def solve(residuals: Residuals, parameters: int, on_round: Callable[[int], None]) -> Solution:
    point = np.zeros(parameters)
    best = Solution(point, residuals(point), np.empty((0, 0)))
    for done in range(MOST_ROUNDS if parameters else 0):
        on_round(done)
        probed = [residuals(best.point + probe) for probe in _PROBE * np.eye(parameters)]
        before = best._replace(slopes=(np.array(probed) - best.residuals).T / _PROBE)
        best = _descended(residuals, before)
        if best.cost > _SETTLED * before.cost:
            break
    return best


def _step(at: Solution, damping: float) -> Floats:
    normal = at.slopes.T @ at.slopes + (_PULL**2 + damping**2) * np.eye(len(at.point))
    step = -np.linalg.solve(normal, at.slopes.T @ at.residuals + _PULL**2 * at.point)
    return np.asarray(step / max(1, np.abs(step).max() / _LONGEST_STEP), np.float64)


def _moved(residuals: Residuals, at: Solution, step: Floats) -> Solution:
    return Solution(at.point + step, residuals(at.point + step), at.slopes)


def _descended(residuals: Residuals, at: Solution) -> Solution:
    """Steps on while the slopes still lead down, since new ones cost a run for each parameter."""
    for damping in _DAMPINGS:
        for _ in range(_MOST_STEPS):
            step = _step(at, damping)
            expected = Solution(at.point + step, at.residuals + at.slopes @ step, at.slopes)
            if expected.cost > _WORTHWHILE * at.cost:
                return at
            before, at = at, min(at, _moved(residuals, at, step), key=lambda each: each.cost)
            if at.cost > _WORTHWHILE * before.cost:
                break
    return at

"""Least squares for few parameters and costly residuals.

A parameter is the logarithm of a value over its start, so values stay positive and steps are relative.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kilnsim.calibrate.measurements import Floats

MOST_ROUNDS = 25
_PROBE = 0.05  # wide enough to rise above the noise of a simulation
_PULL = 0.01  # towards the start, where a value stays if the data say nothing of it
_WORTHWHILE = 0.1  # the share of the cost that a round must save: going on fits noise with loose keys
_SHORTEST_STEP = 1e-3  # values are written to four digits


class Solution(NamedTuple):
    point: Floats
    cost: float
    is_determined: list[bool]
    """Whether residuals of 3% would still pin each value to within a half."""
    slopes: Floats
    """A row for each parameter: how the residuals change with it."""


def solve(
    residuals: Callable[[Floats], Floats], parameters: int, on_round: Callable[[int], None]
) -> Solution:
    from scipy.optimize import least_squares

    known: dict[bytes, Floats] = {}  # the slopes start from a point that has just been simulated
    rounds = itertools.count()

    def pulled(point: Floats) -> Floats:
        if (key := point.tobytes()) not in known:
            known[key] = np.concatenate([residuals(point), _PULL * point])
        return known[key]

    def slopes(point: Floats) -> Floats:
        on_round(next(rounds))
        probed = [pulled(point + probe) - pulled(point) for probe in _PROBE * np.eye(parameters)]
        return np.array(probed).T / _PROBE

    start = np.zeros(parameters)
    if not parameters:
        return Solution(start, float(pulled(start) @ pulled(start)), [], start)
    found = least_squares(
        pulled,
        start,
        slopes,
        ftol=_WORTHWHILE,
        xtol=_SHORTEST_STEP,
        max_nfev=MOST_ROUNDS,
    )
    jacobian = np.asarray(found.jac, np.float64)
    variances = np.diag(np.linalg.inv(jacobian.T @ jacobian))
    is_determined = [bool(0.03 * np.sqrt(each) < 0.5) for each in variances]
    return Solution(found.x, float(found.fun @ found.fun), is_determined, jacobian[:-parameters].T)

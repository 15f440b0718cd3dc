"""Which keys the data cannot tell apart."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from kilnsim.calibrate.measurements import Floats

NOTICED = 0.03
"""Figures that differ by less are taken to agree."""
_CHANGE = 0.4  # the logarithm of a half more
_NO_EFFECT = 0.01


class Ambiguity(NamedTuple):
    key: str
    confused_with: list[str]
    """The fitted keys that would make up for a change of it. None of them: it hardly bears on the figures."""


def ambiguities(slopes: Mapping[str, Floats], turned: Collection[str]) -> list[Ambiguity]:
    """`slopes` has the residuals' change with the logarithm of each key, turned or not."""
    found = []
    bearing = [key for key, slope in slopes.items() if _CHANGE * np.abs(slope).max() >= _NO_EFFECT]
    for key, slope in slopes.items():
        if key not in bearing:
            found.append(Ambiguity(key, []))
        elif others := [other for other in bearing if other != key and other in turned]:
            effects = np.array([slopes[other] for other in others]).T
            amounts = np.linalg.lstsq(effects, slope)[0]
            left = np.abs(slope - effects @ amounts).max()
            if _CHANGE * left < NOTICED and left < np.abs(slope).max() / 2:
                parts = np.abs(amounts) * np.linalg.norm(effects, axis=0)
                chief = [other for other, part in zip(others, parts, strict=True) if part > parts.max() / 4]
                found.append(Ambiguity(key, chief))
    return found

"""What the fit needs to know of a kind of measurement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kilnsim.calibrate.bench import Bench

Floats = NDArray[np.float64]
Settings = Mapping[str, str]


class Outcome(NamedTuple):
    simulated: float
    residuals: Floats
    """Relative errors, whose squares the fit makes small."""


class Case(Protocol):
    """A trace or a fio job: what is in a fit, or left out of it, as a whole."""

    @property
    def name(self) -> str: ...
    @property
    def measured(self) -> float: ...
    def simulate(self, bench: Bench) -> Outcome: ...


class Measurements(Protocol):
    @property
    def figure(self) -> str:
        """The field of a result that the cases measure."""

    @property
    def cases(self) -> Sequence[Case]: ...
    @property
    def shortest_ns(self) -> float:
        """About how long the quickest requests take."""

    @property
    def peak_bytes_per_s(self) -> float: ...
    def part(self, chosen: Sequence[int]) -> "Measurements":
        """As if only these cases had been measured."""

    def keys(self) -> list[str]:
        """The parameters that these measurements bear on, in any device that has them."""

    def observations(self, device: Settings) -> list[dict[str, str]]:
        """Settings that are read straight from the data. Each alternative is fitted, and the best kept."""

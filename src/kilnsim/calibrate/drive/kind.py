"""A kind of measurement: how it is taken on a drive, how it is simulated, and which keys it bears on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import Dial
from kilnsim.calibrate.drive.steps import Outputs, Step

Conditions = TypeVar("Conditions")


@dataclass(frozen=True)
class Row(Generic[Conditions]):
    """One run on the drive."""

    conditions: Conditions
    measured: Mapping[str, float]
    """Some of its kind's figures, each above 0."""
    held_out: bool | None = None
    """None leaves it to the fit."""


@dataclass(frozen=True)
class Trial(Generic[Conditions]):
    """Steps that need nothing of an earlier trial, and what their output says."""

    name: str
    steps: Sequence[Step]
    read: Callable[[Outputs], list[Row[Conditions]]]


class Kind(ABC, Generic[Conditions]):
    """The methods that take rows are given only those that are fitted."""

    name: str
    conditions: type[Conditions]
    """A frozen dataclass of int, float, str and bool fields, which are a table's columns. Its `str` names a row."""
    figures: tuple[str, ...]
    """The columns of what was measured."""

    @abstractmethod
    def trials(self) -> list[Trial[Conditions]]: ...

    @abstractmethod
    def simulate(self, conditions: Conditions, bench: Bench) -> Mapping[str, float]:
        """The figures of one run."""

    @abstractmethod
    def dials(self, rows: Sequence[Row[Conditions]], bench: Bench) -> list[Dial]:
        """What the fit turns."""

    def observations(self, rows: Sequence[Row[Conditions]], bench: Bench) -> dict[str, str]:
        """Settings that are read straight from the data, before the fit."""
        return {}

    def choices(self, rows: Sequence[Row[Conditions]], bench: Bench) -> dict[str, list[str]]:
        """Keys that choose a mechanism, with the values to try."""
        return {}

    def assumed(self, rows: Sequence[Row[Conditions]], bench: Bench) -> list[Dial]:
        """What keeps its value, and is probed for whether the data could tell it from what is turned."""
        return []

    def stand_in(self, bench: Bench) -> Bench:
        """A device with the same figures that is quicker to simulate. Reported errors are the real one's."""
        return bench


Measured = dict[Kind[Any], list[Row[Any]]]

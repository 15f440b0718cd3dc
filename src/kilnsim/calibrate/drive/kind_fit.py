"""Fits a device to the rows of one kind of measurement."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from kilnsim.calibrate import solver
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.ambiguity import NOTICED, Ambiguity, ambiguities
from kilnsim.calibrate.drive.dials import Dial, dial
from kilnsim.calibrate.drive.kind import Kind, Row
from kilnsim.calibrate.measurements import Floats
from kilnsim.errors import InputError

_WIDE_PROBE = 0.3  # moves a small count too
_FAR_OFF = 10.0


class KindFit:
    """It is given no row that is held out."""

    def __init__(
        self,
        kind: Kind[Any],
        rows: Sequence[Row[Any]],
        vary: Sequence[str],
        keep: Collection[str],
        on_run: Callable[[], None],
    ) -> None:
        self._kind, self._rows, self._vary, self._keep, self._on_run = kind, rows, vary, keep, on_run
        self._known: dict[frozenset[tuple[str, str]], Floats] = {}
        self.how: dict[str, str] = {}
        """For each key that it has settled."""
        self.ambiguities: list[Ambiguity] = []
        self.undecided: dict[str, list[str]] = {}
        """The values of a choice that give the same figures."""

    def fit(self, start: Bench) -> Bench:
        observed = self._kind.observations(self._rows, start)
        observed = {key: value for key, value in observed.items() if key not in self._keep}
        start = start.changed(observed)
        self._residuals(start)  # what is wrong with the start is the user's to mend
        bench, slopes = self._turn(start)
        if chosen := self._choose(bench):
            bench, slopes = self._turn(bench.changed(chosen))
        turned = list(slopes)
        self.how |= {
            key: "observed" if bench.device.get(key) == value else "follows"
            for key, value in observed.items()
            if value  # a key that was only emptied is left to a later kind
        }
        for each in self._kind.assumed(self._rows, bench):
            if each.key not in (*slopes, *self._keep):
                probed = self._residuals_if_valid(bench, each.settings(math.exp(_WIDE_PROBE)))
                slopes[each.key] = (probed - self._residuals(bench)) / _WIDE_PROBE
        self.ambiguities = ambiguities(slopes, turned)
        loose = {each.key for each in self.ambiguities}
        self.how |= {key: "loose" if key in loose else "fitted" for key in turned}
        return bench

    def _residuals(self, bench: Bench) -> Floats:
        if (key := frozenset(bench.device.items())) not in self._known:
            stand_in, errors = self._kind.stand_in(bench), []
            for row in self._rows:
                self._on_run()
                figures = self._kind.simulate(row.conditions, stand_in)
                errors += [math.log(max(figures[name] / value, 1e-6)) for name, value in row.measured.items()]
            self._known[key] = np.array(errors)
        return self._known[key]

    def _residuals_if_valid(self, bench: Bench, settings: dict[str, str]) -> Floats:
        """A step may lead to a device that cannot be built, such as one with too little over-provisioning."""
        try:
            return self._residuals(bench.changed(settings))
        except InputError:
            return np.full_like(self._residuals(bench), _FAR_OFF)

    def _dials(self, bench: Bench) -> list[Dial]:
        own = {each.key: each for each in self._kind.dials(self._rows, bench)}
        further = [dial(key, bench) for key in self._vary if key not in own]
        return [each for each in (*own.values(), *further) if each.key not in self._keep]

    def _turn(self, start: Bench) -> tuple[Bench, dict[str, Floats]]:
        dials = self._dials(start)

        def settings_at(point: Floats) -> dict[str, str]:
            turned = (each.settings(math.exp(turn)) for each, turn in zip(dials, point, strict=True))
            return {key: value for settings in turned for key, value in settings.items()}

        found = solver.solve(
            lambda point: self._residuals_if_valid(start, settings_at(point)), len(dials), lambda _: None
        )
        slopes = {each.key: slope for each, slope in zip(dials, found.slopes, strict=True)}
        return start.changed(settings_at(found.point)), slopes

    def _choose(self, bench: Bench) -> dict[str, str]:
        """The device's own choice stays, unless the data speak for another."""
        chosen: dict[str, str] = {}
        for key, values in self._kind.choices(self._rows, bench).items():
            if key in self._keep or (own := bench.resolved().get(key)) is None:
                continue
            tried = {own: self._residuals(bench)}
            tried |= {each: self._residuals_if_valid(bench, {key: each}) for each in values if each != own}
            best = min(tried, key=lambda value: tried[value] @ tried[value])
            alike = [value for value in tried if np.abs(tried[value] - tried[best]).max() < NOTICED]
            if len(alike) > 1:
                self.undecided[key] = alike
            if len(alike) < len(tried):
                self.how[key] = "chosen"
            if own not in alike:
                chosen[key] = best
                bench = bench.changed({key: best})
        return chosen

    def settled(self) -> set[str]:
        """The keys that a later fit must leave alone, since these figures depend on them."""
        return self.how.keys() - {each.key for each in self.ambiguities if not each.confused_with}

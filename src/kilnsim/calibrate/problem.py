"""One device, the keys to turn on it, and the measurements to meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kilnsim.calibrate import solver
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.knobs import Knob
from kilnsim.calibrate.measurements import Case, Floats, Outcome
from kilnsim.progress import ShowProgress


@dataclass(frozen=True)
class Problem:
    start: dict[str, str]
    knobs: list[Knob]
    cases: Sequence[Case]
    aged_state: Path | None

    def device(self, point: Floats) -> dict[str, str]:
        return self.start | {knob.key: knob.text(turn) for knob, turn in zip(self.knobs, point, strict=True)}

    def outcomes(self, point: Floats, chosen: Sequence[int]) -> list[Outcome]:
        bench = Bench(self.device(point), self.aged_state)
        return [self.cases[index].simulate(bench) for index in chosen]

    def _residuals(self, chosen: Sequence[int]) -> solver.Residuals:
        return lambda point: np.concatenate([each.residuals for each in self.outcomes(point, chosen)])

    def solve(self, progress: ShowProgress) -> solver.Solution:
        return solver.solve(
            self._residuals(range(len(self.cases))),
            len(self.knobs),
            lambda done: progress(f"fitting, round {done + 1}", done / solver.MOST_ROUNDS),
        )

    def cross_validate(
        self, whole: solver.Solution, fitted: Sequence[Outcome], folds: int, progress: ShowProgress
    ) -> dict[int, float]:
        """Each case's figure from a fit without it. The cases are dealt to the folds in turn."""
        owners = [index for index, outcome in enumerate(fitted) for _ in outcome.residuals]
        predicted = {}
        for fold in range(folds):
            progress(f"holding out, fold {fold + 1}", fold / folds)
            left_out = range(fold, len(self.cases), folds)
            kept = [index for index in range(len(self.cases)) if index not in left_out]
            rows = [row for row, owner in enumerate(owners) if owner not in left_out]
            part = solver.solve_part(self._residuals(kept), whole, rows)
            for index, outcome in zip(left_out, self.outcomes(part.point, left_out), strict=True):
                predicted[index] = outcome.simulated
        return predicted

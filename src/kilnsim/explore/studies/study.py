"""What a study works with. A study is a module in validation/ with a docstring and `run(study: Study)`."""

import io
import os
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from kilnsim.explore.studies.grades import Grade, Published, grade_by_size, grade_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = Literal["exact", "calibrated", "trend"]
SEEDS = (1, 2, 3)
"""A trend holds only if it does on each."""


Outcome = TypeVar("Outcome")


def on_all_cores(function: Callable[..., Outcome], *choices: Iterable[Any]) -> dict[tuple[Any, ...], Outcome]:
    """Calls it with each combination of arguments. Threads do, since a simulation lets other threads run."""
    combinations = list(product(*choices))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(combinations, pool.map(lambda each: function(*each), combinations), strict=True))


@dataclass(frozen=True)
class Claim:
    study: str
    claim: str
    kind: Kind
    published: float | None
    measured: float
    status: Literal["holds", "differs"]
    bar: str
    """What it takes to hold."""
    cause: str | None
    """Why it differs, as an experiment showed. A claim that differs without one fails the command."""
    grade: Grade
    headline: bool = False
    """One of the results that its paper is known for."""
    by_seed: tuple[float, ...] = ()
    published_range: tuple[float | None, float] | None = None
    """`published` is then its middle, or its top if it has no bottom."""


@dataclass
class Study:
    name: str
    folder: Path
    traces: Path | None = None
    """A folder with real traces, one subfolder for each format. Claims that need one are left out without it."""
    exact_only: bool = False
    """Only the exact claims are wanted, and no plots."""
    claims: list[Claim] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Paragraphs for the study's page: its method, its fitted inputs, and what was left out."""
    introduction: str = ""
    plots: dict[str, bytes] = field(default_factory=dict)
    lacks: str = ""
    """What it could not run without. Its earlier page is then left as it is."""

    def judge(
        self,
        claim: str,
        kind: Kind,
        published: float | None,
        measured: float,
        *,
        holds: bool,
        bar: str,
        cause: str | None = None,
    ) -> bool:
        size = None if published is None else grade_by_size(Published(published, published), measured)
        grade: Grade
        if kind == "trend":
            grade = (size or "direction") if holds else "opposite"
        elif holds:
            grade = "close"
        else:
            grade = size or ("direction" if published and measured / published > 0 else "opposite")
        status: Literal["holds", "differs"] = "holds" if holds else "differs"
        self.claims.append(
            Claim(self.name, claim, kind, published, measured, status, bar, None if holds else cause, grade)
        )
        return holds

    def graded(
        self,
        claim: str,
        published: float | tuple[float | None, float],
        by_seed: Sequence[float],
        *,
        no_effect: float | None,
        headline: bool = False,
        kind: Kind = "trend",
        cause: Callable[[], str] | None = None,
    ) -> Grade:
        """For a figure whose size is published: a value, a range, or (None, its upper limit).

        `no_effect` is what the baseline would score: 0 for a saving, 1 for a ratio, None if there is no baseline.
        `cause` is called unless the claim is close, so it may run an experiment.
        """
        if len(by_seed) < len(SEEDS):
            raise ValueError(f"{claim}: a grade needs {len(SEEDS)} seeds")
        span = published if isinstance(published, tuple) else None
        paper = Published(*published) if isinstance(published, tuple) else Published(published, published)
        grade = grade_of(paper, by_seed, no_effect)
        self.claims.append(
            Claim(
                self.name,
                claim,
                kind,
                paper.value,
                statistics.fmean(by_seed),
                "holds" if grade in ("close", "near") else "differs",
                "within a factor of 2",
                cause() if cause and grade != "close" else None,
                grade,
                headline,
                tuple(by_seed),
                span,
            )
        )
        return grade

    def within(
        self,
        claim: str,
        kind: Kind,
        published: float,
        measured: float,
        share: float,
        *,
        cause: str | None = None,
    ) -> bool:
        holds = abs(measured - published) <= share * abs(published) + 1e-9
        bar = f"within {100 * share:g}%" if share else "equal"
        return self.judge(claim, kind, published, measured, holds=holds, bar=bar, cause=cause)

    def trend(
        self,
        claim: str,
        published: float | None,
        by_seed: Sequence[float],
        *,
        holds: Sequence[bool],
        bar: str,
        cause: Callable[[], str] | None = None,
    ) -> None:
        """`cause` is called only if the claim differs, so it may run an experiment."""
        found = (
            None
            if all(holds) or cause is None
            else f"It holds on {sum(holds)} of {len(holds)} seeds. {cause()}"
        )
        self.judge(
            claim, "trend", published, statistics.fmean(by_seed), holds=all(holds), bar=bar, cause=found
        )

    def above_zero(
        self,
        claim: str,
        published: float | None,
        by_seed: Sequence[float],
        cause: Callable[[], str] | None = None,
    ) -> None:
        self.trend(
            claim, published, by_seed, holds=[value > 0 for value in by_seed], bar="above 0", cause=cause
        )

    def to_dict(self) -> dict[str, Any]:
        return {"study": self.name, "claims": list(map(asdict, self.claims))}

    def table(
        self, caption: str, header: Sequence[str], rows: Sequence[Sequence[str | float | None]]
    ) -> None:
        def text(cell: str | float | None) -> str:
            if cell is None or isinstance(cell, str):
                return cell or "-"
            return f"{cell:,.0f}" if abs(cell) >= 999.5 else f"{cell:.3g}"

        lines = [header, ["---"] * len(header), *([text(cell) for cell in row] for row in rows)]
        self.notes += [caption, "\n".join(f"| {' | '.join(cells)} |" for cells in lines)]

    def real_trace(self, name: str) -> Path | None:
        """`name` is a subfolder and a pattern. A note says so if there is no such file."""
        found = sorted(self.traces.glob(name)) if self.traces else []
        if not found:
            self.notes.append(
                f"Left out, for lack of `--traces DIR` with DIR/{name}: the run on a real trace."
            )
        return found[0] if found else None

    @contextmanager
    def plot(self, name: str, size: tuple[float, float] = (6.4, 4)) -> Iterator["Figure"]:
        from matplotlib.figure import Figure

        figure = Figure(figsize=size, layout="constrained")
        yield figure
        figure.savefig(png := io.BytesIO(), dpi=110, metadata={"Software": None})
        self.add_plot(name, png.getvalue())

    def add_plot(self, name: str, png: bytes) -> None:
        self.plots[f"{self.name}-{name}.png"] = png

"""The points of a sweep, judged by its goals: the designs, the Pareto front and what a reader must know."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kilnsim.explore.inert import GC_ADVICE, GC_FIGURES, GC_KEYS, is_of_pace, keeps_pace, lacks_gc
from kilnsim.explore.sweeps.designs import design_name, judged_designs
from kilnsim.explore.sweeps.goals import Constraint, Goals
from kilnsim.results.nulls import WHY_NULL, null_notes
from kilnsim.results.overload import CONSEQUENCE, OVERLOAD_FIGURES

if TYPE_CHECKING:
    import polars as pl

_MOST_NAMED = 5
_OF_GC = (*GC_KEYS, "write_amplification")


@dataclass(frozen=True, eq=False)
class Ranking:
    folder: Path
    description: str
    table: "pl.DataFrame"
    """One row for each point."""
    varied: list[str]
    """The columns in which the points were made to differ."""
    objectives: dict[str, str]
    """Each figure's direction: min or max."""
    constraints: list[Constraint]
    reused: int = 0
    """How many points the folder had already, when this sweep was run."""

    @property
    def goals(self) -> Goals:
        return Goals(self.objectives, self.constraints)

    @cached_property
    def designs(self) -> "pl.DataFrame":
        """One row for the points that differ only in their seed, with the means of the goals' figures."""
        import polars as pl

        goals = self.goals
        wanted = {"design", "point", "status", "device", "with", "workload", *self.varied, *goals.figures}
        wanted |= {f"{WHY_NULL}.{figure}" for figure in goals.figures}
        wanted |= {name for name in self.table.columns if name.endswith(OVERLOAD_FIGURES)}
        rows = self.table[[name for name in self.table.columns if name in wanted]].iter_rows(named=True)
        numbers = {name: pl.Float64 for figure in goals.figures for name in (figure, f"{figure}.margin")}
        texts = dict.fromkeys(("overload", "why_unranked"), pl.String)
        return pl.DataFrame(
            judged_designs(rows, self.varied, goals),
            schema_overrides=numbers | texts,
            infer_schema_length=None,
        )

    @property
    def pareto(self) -> "pl.DataFrame":
        """The designs on each workload's front, the best in the first objective first."""
        falling = [way == "max" for way in self.objectives.values()]
        return (
            self.designs.filter("pareto")
            .drop("why_unranked")
            .sort(["workload", *self.objectives], descending=[False, *falling], maintain_order=True)
        )

    def caveats(self) -> list[str]:
        """What a reader must know before quoting the table or the front."""
        return [*self._overloads(), *self._unranked(), *self._unmoved(), *self._without_gc(), *self._paced()]

    def _overloads(self) -> list[str]:
        overloaded = self.designs.drop_nulls("overload")
        if not overloaded.height:
            return []
        return [
            f"Overloaded: {self._share(overloaded.height)}. {CONSEQUENCE}, and are not ranked."
            + f" The first {_MOST_NAMED} follow." * (overloaded.height > _MOST_NAMED),
            *(
                f"{design_name(design, self.varied)} is {design['overload']}."
                for design in overloaded.head(_MOST_NAMED).to_dicts()
            ),
        ]

    def _unranked(self) -> list[str]:
        unranked = self.designs.drop_nulls("why_unranked")
        if not unranked.height:
            return []
        reasons = (
            (f"rank for {design_name(design, self.varied)}", design["why_unranked"])
            for design in unranked.iter_rows(named=True)
            if not design["why_unranked"].endswith(f": {design['overload']}")
        )
        return [f"Not ranked: {self._share(unranked.height)}.", *null_notes(reasons)[:_MOST_NAMED]]

    def _unmoved(self) -> list[str]:
        counts = {figure: int((self.designs[f"{figure}.margin"] == 0).sum()) for figure in self.goals.figures}
        unmoved = [f"{figure} ({self._share(count)})" for figure, count in counts.items() if count]
        return [f"The seeds changed nothing in {', '.join(unmoved)}."] if unmoved else []

    def _without_gc(self) -> list[str]:
        if not any(name.startswith(_OF_GC) for name in (*self.varied, *self.goals.figures)):
            return []
        rows = self.table[["design", *(name for name in self.table.columns if name.startswith(GC_FIGURES))]]
        count = len({row["design"] for row in rows.iter_rows(named=True) if lacks_gc(row)})
        return [f"Garbage collection never ran in {self._share(count)}. {GC_ADVICE}"] * bool(count)

    def _paced(self) -> list[str]:
        columns = ["design", "host.iops", "host.offered_iops"]
        if not (names := ", ".join(filter(is_of_pace, self.objectives))) or {*columns} - {
            *self.table.columns
        }:
            return []
        count = len({design for design, *rates in self.table[columns].iter_rows() if keeps_pace(*rates)})
        said = (
            f"An open loop sets {names} in {self._share(count)}. Rank them by latency, or use a closed loop."
        )
        return [said] * bool(count)

    def _share(self, count: int) -> str:
        return f"{count:,} of {self.designs.height:,} designs"

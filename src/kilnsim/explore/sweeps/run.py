"""Carries out a sweep's file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim.config.documents import locate, read_toml
from kilnsim.errors import InputError, about, suggestion, warn
from kilnsim.explore.columns import figures_of, matches, names_a_percentile
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.outcome import Outcome, load_result
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.execution.runner import Runner
from kilnsim.explore.point import Point
from kilnsim.explore.sweeps.designs import Row, design_of
from kilnsim.explore.sweeps.plan import Plan, identity_of, read_plan
from kilnsim.explore.sweeps.result import FILES, Sweep
from kilnsim.explore.sweeps.rows import row_of, table_of
from kilnsim.policies.plugins import PluginNeededError, Plugins, PluginsLike
from kilnsim.results.fairness import slowdown_for
from kilnsim.results.nulls import why_null
from kilnsim.support.progress import ShowProgress, no_progress

_MISSING = Outcome("missing", "the sweep was stopped before it")


def sweep(
    plan: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    plugins: PluginsLike = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ShowProgress = no_progress,
) -> Sweep:
    """Simulates those points of a TOML file, or of its content, that `out` does not have yet.

    They run on `jobs` cores of this computer, by default all, or on the Dask cluster at the address `scheduler`.
    `plugins` are the files of code that its points may run.
    """
    named = Plugins.of(plugins)
    if isinstance(plan, Mapping):
        name, document, path = "the sweep", plan, None
    else:
        path = locate(plan, "sweep")
        name, document = str(plan), read_toml(path)
    folder = path.parent if path else Path()
    with about(name):
        parsed = read_plan(document, folder, named.libraries)
    if "lifetime.days_left" in parsed.goals.figures:
        warn("lifetime.days_left favours a device that writes more slowly: rank by lifetime.host_bytes_left")
    patterns = [*parsed.columns, *parsed.goals.figures]
    if alone := slowdown_for(patterns):
        parsed.fixed.setdefault("slowdown", alone)
    resolver = Resolver(folder, parsed.fixed, parsed.verify, not parsed.untimed, named)
    resolver.inputs.update([path] if path else [])
    runner = Runner(
        Path(out),
        "sweep",
        FILES,
        resolver,
        lambda each: figures_of(
            each.figures, patterns, each.tables() if names_a_percentile(patterns) else None
        ),
        jobs,
        scheduler,
        parsed.timeout,
        progress,
    )
    exploration = _Exploration(parsed, runner)
    with runner:
        try:
            exploration.run()
        except KeyboardInterrupt:
            runner.stop_workers()
            exploration.save()
            raise
        runner.stop_workers()  # their scratch files make way for the tables
        swept = exploration.save()
    runner.pass_on_warnings()
    named.warn_of_unused(resolver.plugins_chosen)
    with about(name):
        exploration.check_names()
    return swept


class _Exploration:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._numbers: dict[str, int] = {}
        self._designs: list[list[tuple[Point, str | Outcome]]] = []
        """The points of each, with their keys or their refusals."""

    def run(self) -> None:
        if self._plan.search:
            from kilnsim.explore.sweeps.search import run_search

            run_search(self._plan.search, self._plan.goals, self._evaluate)
        else:
            self._runner.run(self._added(self._plan.designs, self._runner.progress))

    def save(self) -> Sweep:
        plan = self._plan
        points = [point for design in self._designs for point, _ in design]
        rows = [row for number in range(len(self._designs)) for row in self._rows(number)]
        table, varied = table_of(points, rows, plan.fixed, plan.goals)
        goals, runner = plan.goals, self._runner
        swept = Sweep(
            runner.folder, plan.description, table, varied, goals.objectives, goals.constraints, runner.reused
        )
        if rows:
            swept.write_tables()
        return swept

    def check_names(self) -> None:
        """Which figures there are shows only in the results."""
        goals = self._plan.goals.figures
        names, measured, point = set[str](), set[str](), None
        for row in (row for number in range(len(self._designs)) for row in self._rows(number)):
            if row["status"] == "ok":
                point = row["point"]
                names.update(row)
                measured.update(
                    name for name in goals if isinstance(row.get(name), int | float) or why_null(row, name)
                )
        if point is None:
            return

        def nearest(name: str) -> str:
            every = figures_of(load_result(self._runner.folder, point).parts()[0], ["*"])
            return suggestion(name, {*names, *every}, "see results.csv")

        kept = "The finished points are kept"
        for figure in (figure for figure in goals if figure not in measured):
            mend = "choose another metric" if figure in names else nearest(figure)
            raise InputError(f"no point has a number for {figure}; {mend}. {kept}")
        for pattern in self._plan.columns:
            if not any(matches(name, pattern) for name in names):
                raise InputError(
                    f"columns: no point has a field that matches {pattern}; {nearest(pattern)}. {kept}"
                )

    def _evaluate(self, designs: Sequence[Point], before: float, after: float) -> list[Row]:
        def show(doing: str, share: float) -> None:
            self._runner.progress(
                f"searching: {len(self._designs):,} designs", before + share * (after - before)
            )

        self._runner.run(self._added(designs, no_progress), more_to_come=True, progress=show)
        return [
            design_of(self._rows(self._numbers[identity_of(each)]), [], self._plan.goals) for each in designs
        ]

    def _added(self, designs: Sequence[Point], progress: ShowProgress) -> list[Job]:
        jobs = []
        for count, design in enumerate(designs):
            if count % 200 == 0:
                progress("resolving the points", count / len(designs))
            if identity_of(design) in self._numbers:
                continue
            points: list[tuple[Point, str | Outcome]] = []
            for point in ({**design, "seed": seed} for seed in self._plan.seeds):
                try:
                    jobs.append(self._runner.resolver.job(point))
                    points.append((point, jobs[-1].key))
                except PluginNeededError:
                    raise
                except InputError as error:
                    points.append((point, Outcome("refused", str(error))))
            self._numbers[identity_of(design)] = len(self._designs)
            self._designs.append(points)
        return jobs

    def _rows(self, design: int) -> list[Row]:
        return [
            row_of(point, design, key, self._runner.outcomes.get(key, _MISSING))
            if isinstance(key, str)
            else row_of(point, design, None, key)
            for point, key in self._designs[design]
        ]

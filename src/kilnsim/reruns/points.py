"""Simulates stored points again. They start in an empty folder, so none is taken from an earlier run."""

import dataclasses
import json
import random
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.outcome import Outcome, point_file, read_point
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.execution.runner import Runner
from kilnsim.reruns.causes import check_program, check_setup
from kilnsim.reruns.session import DESCRIPTION, Session
from kilnsim.reruns.setup import as_described
from kilnsim.support.outputs import Output, kinds, prepare_outputs, replacing


@dataclasses.dataclass(frozen=True)
class Choice:
    """Which points to repeat, and where."""

    named: Sequence[str]
    sample: int | None
    seed: int
    jobs: int | None
    scheduler: str | None

    @property
    def is_of_all(self) -> bool:
        return not self.named and self.sample is None

    def among(self, keys: Sequence[str], front: Sequence[str] = ()) -> list[str]:
        """The sample comes on top of those that are named."""
        if self.is_of_all:
            return list(keys)
        chosen: set[str] = set()
        for name in self.named:
            if name == "pareto" and not front:
                raise InputError("--point pareto: there is no Pareto front here")
            meant = front if name == "pareto" else [key for key in keys if key.startswith(name)]
            if name != "pareto" and len(meant) != 1:
                raise InputError(
                    f"--point {name}: {len(meant):,} finished points have a key that begins so. "
                    "Give the name of a file in points/, without its ending"
                )
            chosen.update(meant)
        rest = [key for key in keys if key not in chosen]
        chosen.update(random.Random(self.seed).sample(rest, min(self.sample or 0, len(rest))))
        return [key for key in keys if key in chosen]


def stored_point(folder: Path, key: Any) -> tuple[Outcome, Any]:
    if not isinstance(key, str) or not re.fullmatch("[0-9a-f]+", key):
        raise InputError(f"{folder} is damaged: {key!r} is no point's key")
    return read_point(folder, key)


def repeat_points(session: Session, labels: Mapping[str, str], choice: Choice, out: Path) -> dict[str, str]:
    """Of the keys in `labels`. Each is stored in `out`, and the answer has its key there."""
    if not labels:
        raise InputError(f"{session.folder} has no finished point to repeat")
    places = {key: f"point {key[:8]} ({label})" for key, label in labels.items()}
    jobs = _jobs(session, places)
    prepare_outputs([Output(point_file(out, "any"), kinds.POINT)])
    resolvers, empty = (
        {id(resolver): resolver for resolver, _ in jobs.values()},
        session.scratch / "simulated",
    )
    for resolver in resolvers.values():
        with Runner(
            empty, "sweep", {}, resolver, lambda _: {}, choice.jobs, choice.scheduler, None, session.progress
        ) as runner:
            runner.run(job for own, job in jobs.values() if own is resolver)
    for key, (_, job) in jobs.items():
        outcome, tables = read_point(empty, job.key)
        outcome = _compared(session, places[key], stored_point(session.folder, key), outcome, tables)
        with replacing(point_file(out, job.key), kinds.POINT) as scratch:
            scratch.write_bytes(outcome.encoded(tables))
    return {key: job.key for key, (_, job) in jobs.items()}


def _jobs(session: Session, places: Mapping[str, str]) -> dict[str, tuple[Resolver, Job]]:
    setups = {}
    documents: dict[str, Any] = {}  # a resolver knows those that it has seen by their identity
    for count, (key, place) in enumerate(places.items()):
        if count % 200 == 0:
            session.progress("reading the points", count / len(places))
        setup = session.setup_of(stored_point(session.folder, key)[0].figures, place)
        device, workload = (documents.setdefault(json.dumps(each), each) for each in setup[:2])
        setups[key] = setup._replace(device=device, workload=workload)
    session.check_nothing_lacks()
    ways = {(each.verify, each.timed) for each in setups.values()}
    resolvers = {way: Resolver(Path(), {}, *way, session.code.plugins) for way in ways}
    jobs = {}
    for key, setup in setups.items():
        resolver = resolvers[setup.verify, setup.timed]
        with session.explaining(places[key]):
            jobs[key] = (
                resolver,
                resolver.job({"device": setup.device, "workload": setup.workload, "seed": setup.seed}),
            )
    return jobs


def _compared(
    session: Session, place: str, stored: tuple[Outcome, Any], now: Outcome, tables: Any
) -> Outcome:
    """`now`, under the stored point's names."""
    figures, stored_tables = stored[0].figures, stored[1]
    findings, differences = session.findings, session.findings.differences
    if now.status == "refused":
        with session.explaining(place):
            raise InputError(now.reason)
    if now.status != "ok":
        differences.add(place, "status", "ok", f"{now.status}: {now.reason}")
        return now
    repeated = as_described(figures, now.figures)
    check_program(figures, findings)
    check_setup(figures, repeated, findings)
    old, new = ({key: each[key] for key in each if key not in DESCRIPTION} for each in (figures, repeated))
    differences.of_fields(place, old, new)
    for name in {**stored_tables, **tables}:
        differences.of_table(place, f"{name}: ", stored_tables.get(name, {}), tables.get(name, {}))
    return dataclasses.replace(now, figures=repeated)

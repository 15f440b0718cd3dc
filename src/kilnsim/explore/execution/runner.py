"""Gets the outcome of each job: from the folder if it is there, and otherwise by simulating it."""

import dataclasses
import itertools
import queue
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from kilnsim.errors import InputError, warn
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.outcome import Outcome
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.execution.store import Store
from kilnsim.policies.imports import UNFORESEEN
from kilnsim.support.outputs import Kind, Output, check_folder, prepare_outputs
from kilnsim.support.progress import ShowProgress

if TYPE_CHECKING:
    from kilnsim.explore.execution.backend import Backend

_MOST_WARNINGS = 5


@dataclasses.dataclass
class Runner:
    folder: Path
    work: Literal["comparison", "sweep"]
    outputs: Mapping[str, Kind]
    """The files that the caller will write there."""
    resolver: Resolver
    kept_of: Callable[[Outcome], dict[str, Any]]
    """The part of a point's figures that is to stay in memory."""
    jobs: int | None
    scheduler: str | None
    timeout: float | None
    progress: ShowProgress

    def __enter__(self) -> Self:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}: give 1 or more")
        check_folder(self.folder, self.work)
        self._check_outputs()
        self._store = Store(self.folder)
        self._backend: Backend | None = None
        self.outcomes: dict[str, Outcome] = {}
        self.reused = 0
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            self.stop_workers()
        finally:
            self._store.close()

    def stop_workers(self) -> None:
        backend, self._backend = self._backend, None
        if backend:
            backend.close()

    def run(
        self, jobs: Iterable[Job], *, more_to_come: bool = False, progress: ShowProgress | None = None
    ) -> None:
        """Fills `outcomes`."""
        self._check_outputs()
        missing = []
        for key, job in {job.key: job for job in jobs if job.key not in self.outcomes}.items():
            if (outcome := self._store.get(key)) and self._stands(outcome):
                self._note(key, outcome)
                self.reused += 1
            else:
                missing.append(job)
        if missing:
            self._simulate(
                missing if more_to_come else _sharing_only_in_company(missing), progress or self.progress
            )

    def pass_on_warnings(self) -> None:
        said = Counter(message for outcome in self.outcomes.values() for message in outcome.warnings)
        for message, count in said.most_common(_MOST_WARNINGS):
            warn(f"in {count:,} of {len(self.outcomes):,} points: {message}")
        if len(said) > _MOST_WARNINGS:
            warn(f"{len(said) - _MOST_WARNINGS:,} more warnings are stored with their points")

    def _check_outputs(self) -> None:
        outputs = [Output(self.folder / name, kind) for name, kind in self.outputs.items()]
        prepare_outputs(outputs, self.resolver.inputs)

    def _stands(self, outcome: Outcome) -> bool:
        """A refusal or a crash may have been the computer's doing, and so is tried again."""
        if any(message.endswith(UNFORESEEN) for message in outcome.warnings):
            return False
        if outcome.status == "timed-out":
            return self.timeout is not None and self.timeout <= (outcome.wall_s or 0)
        return outcome.status in ("ok", "failed")

    def _note(self, key: str, outcome: Outcome) -> None:
        self.outcomes[key] = dataclasses.replace(
            outcome, figures=self.kept_of(outcome), stored_tables=b"null"
        )

    def _started_backend(self) -> "Backend":
        if self._backend is None and self.scheduler:
            from kilnsim.explore.execution.cluster import ClusterBackend

            self._backend = ClusterBackend(self.scheduler, self.folder, self.jobs)
        elif self._backend is None:
            from kilnsim.explore.execution.backend import LocalBackend

            self._backend = LocalBackend((self.folder / ".kilnsim-scratch").absolute(), self.jobs)
        return self._backend

    def _simulate(self, jobs: list[Job], progress: ShowProgress) -> None:
        backend = self._started_backend()
        waiting = deque(_in_working_order(jobs, backend.slots()))
        ended: queue.SimpleQueue[tuple[Job, bytes | BaseException]] = queue.SimpleQueue()
        running = done = 0
        shown_at, unwritable = 0.0, None
        while waiting or running:
            while waiting and running < backend.backlog():
                backend.start(waiting.popleft(), self.timeout, lambda *end: ended.put(end))
                running += 1
            if time.monotonic() - shown_at > 0.1:
                progress(f"{done:,} of {len(jobs):,} points", done / len(jobs))
                shown_at = time.monotonic()
            with suppress(queue.Empty):
                job, stored = ended.get(timeout=1)
                if isinstance(stored, BaseException):
                    raise stored
                running, done = running - 1, done + 1
                self.resolver.check_unchanged(job)
                try:
                    self._store.put(job.key, stored)
                except InputError as error:
                    unwritable = error
                    waiting.clear()
                    try:
                        self._store.put_aside(job.key, stored)
                    except InputError:
                        break
                self._note(job.key, Outcome.decoded(stored))
        if unwritable:
            raise InputError(
                f"{unwritable}. Mend that, and the same command goes on from the finished points"
            )


def _sharing_only_in_company(jobs: list[Job]) -> list[Job]:
    uses = Counter(key for job in jobs for key in (job.ageing, *job.readings.values()))
    return [
        dataclasses.replace(
            job,
            ageing=job.ageing if uses[job.ageing] > 1 else None,
            readings={flow: key for flow, key in job.readings.items() if uses[key] > 1},
        )
        for job in jobs
    ]


def _in_working_order(jobs: list[Job], slots: int) -> list[Job]:
    """Takes turns among as many aged devices as there are slots, so that few are kept and nobody waits for one."""
    by_ageing: dict[str, list[Job]] = {}
    for job in jobs:
        by_ageing.setdefault(job.ageing or job.key, []).append(job)
    groups = list(by_ageing.values())
    return [
        job
        for first in range(0, len(groups), slots)
        for turn in itertools.zip_longest(*groups[first : first + slots])
        for job in turn
        if job
    ]

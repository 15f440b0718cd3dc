"""Runs jobs on a Dask cluster. A worker is sent each file when it first needs it."""

import pickle
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from kilnsim.errors import InputError, RunError, warn
from kilnsim.explore.execution.backend import Report
from kilnsim.explore.execution.job import Job, digest
from kilnsim.explore.execution.machine import Machine, usable_memory
from kilnsim.explore.execution.outcome import Outcome
from kilnsim.support.digests import core_digest
from kilnsim.version import __version__

try:
    import distributed
except ImportError as error:
    raise InputError(
        "--scheduler needs Dask: install Kilnsim's cluster extra, as in pip install '.[cluster]'"
    ) from error

_PIECE_BYTES = 8 << 20
_RECOUNT_S = 2


class ClusterBackend:
    def __init__(self, address: str, folder: Path, jobs: int | None) -> None:
        try:
            self._client = cast(Any, distributed).Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._jobs, self._threads, self._counted_at = jobs, 0, -float("inf")
        self._running: set[Any] = set()
        # The same for the same folder, so that a sweep ends what a killed one left running.
        self._session = digest([socket.gethostname(), str(folder.resolve())])
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise

    def _check_workers(self) -> None:
        cores = self._client.run(_greet, self._session, __version__, on_error="return")
        for worker, answer in cores.items():
            if isinstance(answer, BaseException):
                raise InputError(f"the Dask worker {worker} cannot run Kilnsim {__version__}: {answer}")
        if not cores:
            warn("the cluster has no workers yet: waiting for one")
        elif set(cores.values()) != {core_digest()}:
            warn("the workers' core was compiled apart from this one: see that it is from the same source")

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_S:
            with suppress(OSError):  # the jobs will tell of a lost scheduler
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return max(self._threads, 1)

    def backlog(self) -> int:
        # The spare jobs are what makes an adaptive cluster grow.
        return self._jobs or 2 * self.slots() + 8

    def start(self, job: Job, timeout: float | None, report: Report, worker: str | None = None) -> None:
        def on_done(future: Any) -> None:
            self._running.discard(future)
            try:
                answer = future.result()
                if isinstance(answer, str):
                    self._send_files(job, answer)
                    self.start(job, timeout, report, answer)
                else:
                    report(job, answer)
            except distributed.KilledWorker:
                report(job, Outcome("crashed", "each Dask worker that took it died").encoded())
            except BaseException as error:
                report(job, error if isinstance(error, InputError) else _failure(error))

        try:
            future = self._client.submit(
                _simulate,
                self._session,
                __version__,
                pickle.dumps(job),
                timeout,
                pure=False,
                workers=worker,
                allow_other_workers=bool(worker),
            )
        except Exception as error:
            raise _failure(error) from error
        self._running.add(future)
        future.add_done_callback(on_done)

    def _send_files(self, job: Job, worker: str) -> None:
        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return self._client.run(function, self._session, *arguments, workers=[worker])[worker]

        with suppress(OSError, KeyError):  # it has died, and the job goes to another
            for path in call(_lacking, job.files):
                try:
                    stream = Path(path).open("rb")  # noqa: SIM115
                except OSError as error:
                    raise InputError(f"cannot read {path}: {error.strerror}") from error
                with stream:
                    while piece := stream.read(_PIECE_BYTES):
                        call(_receive, path, job.files[path], stream.tell() - len(piece), piece)
                    call(_receive, path, job.files[path], stream.tell(), b"")

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be what failed
            if self._client.status == "running":
                self._client.cancel(list(self._running))
                self._client.run(_end, self._session, on_error="ignore")
        self._client.close()


def _failure(error: BaseException) -> RunError:
    return RunError(f"the cluster failed: {error}. What was finished is kept, and the same command goes on")


# The rest runs on Dask's workers.

_machines: dict[str, Machine] = {}
_machines_lock = threading.Lock()


def _machine(session: str, worker: Any) -> Machine:
    with _machines_lock:
        if (name := f"{session}-{worker.id}") not in _machines:
            memory = worker.memory_manager.memory_limit or usable_memory()
            scratch = Path(worker.local_directory, f"kilnsim-{session}").absolute()
            _machines[name] = Machine(scratch, worker.state.nthreads, memory)
        return _machines[name]


def _check_version(version: str) -> None:
    if version != __version__:
        raise InputError(f"a Dask worker has Kilnsim {__version__}: install {version} on each")


def _greet(session: str, version: str, dask_worker: Any) -> str:
    _check_version(version)
    _end(session, dask_worker)
    return core_digest()


def _end(session: str, dask_worker: Any) -> None:
    with _machines_lock:
        machine = _machines.pop(f"{session}-{dask_worker.id}", None)
    if machine:
        machine.close()


def _place(machine: Machine, path: str, content: str) -> Path:
    return machine.scratch / "files" / digest([str(Path(path).parent), content]) / Path(path).name


def _lacking(session: str, files: dict[str, str], dask_worker: Any) -> list[str]:
    machine = _machine(session, dask_worker)
    return [path for path, content in files.items() if not _place(machine, path, content).exists()]


def _receive(session: str, path: str, content: str, offset: int, piece: bytes, dask_worker: Any) -> None:
    """An empty piece is the last."""
    place = _place(_machine(session, dask_worker), path, content)
    unfinished = place.parent.with_suffix(".new")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("ab" if offset else "wb") as stream:
            stream.write(piece)
        if not piece:
            unfinished.rename(place)
    except OSError as error:
        raise InputError(
            f"the Dask worker {dask_worker.address} cannot keep a copy of {path}: {error.strerror}. "
            "Give it another --local-directory"
        ) from None


def _simulate(session: str, version: str, pickled: bytes, timeout: float | None) -> bytes | str:
    """The stored outcome, or the address of this worker if it lacks a file."""
    _check_version(version)
    worker, job = distributed.get_worker(), pickle.loads(pickled)
    if _lacking(session, job.files, worker):
        return str(worker.address)
    machine = _machine(session, worker)
    places = {path: str(_place(machine, path, content)) for path, content in job.files.items()}
    return machine.simulate(job, timeout, places)

"""The process that simulates jobs, one after another. Whatever befalls it, the sweep goes on."""

import dataclasses
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from kilnsim.config.workload import Flow
from kilnsim.errors import InputError, KilnsimWarning, RunError, about
from kilnsim.explore.execution import ageing
from kilnsim.explore.execution.job import Job
from kilnsim.explore.execution.outcome import Outcome, Status
from kilnsim.explore.execution.worker_cache import WorkerCache
from kilnsim.policies.imports import importing
from kilnsim.results.result import Result
from kilnsim.simulation.runner import Simulation, check_data
from kilnsim.traces.generators import Recipe


def serve(connection: Connection, scratch: Path, aged_devices_kept: int) -> None:
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    orders.put(connection.recv())
        finally:
            os.killpg(os.getpid(), signal.SIGKILL)  # the sweep is gone, if only by kill -9

    threading.Thread(target=listen, daemon=True).start()
    caches = WorkerCache(scratch / "aged", aged_devices_kept), WorkerCache(scratch / "traces")
    connection.send_bytes(b"ready")
    while True:
        job, places = orders.get()
        connection.send_bytes(_outcome_of(job, places, *caches))


def _outcome_of(job: Job, places: Mapping[str, str], devices: WorkerCache, traces: WorkerCache) -> bytes:
    """`places` says where this computer has its copies of the job's files."""
    start = time.perf_counter()
    status: Status
    status, reason, result = "ok", "", None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KilnsimWarning)
        try:
            here = job.with_files_at(places) if places else job
            with importing(here.modules, here.config.settings):
                result = _simulate(here, devices, traces)
        except (InputError, RunError) as error:
            status, reason = "refused" if isinstance(error, InputError) else "failed", str(error)
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            status, reason = "crashed", f"{error!r}, at line {where.lineno} of {where.filename}"
    figures, tables = result.parts() if result else ({}, None)
    if result:
        figures["workload"]["flow"] = [flow.describe() for flow in job.workload.flows]
        figures["record"] = job.record
    said = list(dict.fromkeys(str(each.message) for each in caught))
    encoded = Outcome(status, reason, said, time.perf_counter() - start, figures).encoded(tables)
    for path, place in places.items():
        encoded = encoded.replace(json.dumps(place)[1:-1].encode(), json.dumps(path)[1:-1].encode())
    return encoded


def _simulate(job: Job, devices: WorkerCache, traces: WorkerCache) -> Result:
    flows = []
    for index, flow in enumerate(job.workload.flows):
        with about(f"{job.workload.name}: flow {index}"):
            flows.append(dataclasses.replace(flow, trace=_trace_of(flow, job.readings.get(index), traces)))
    workload = dataclasses.replace(job.workload, flows=flows)
    simulation = Simulation(job.config, workload, seed=job.seed, timed=job.timed)
    ageing.prepare(simulation, job, devices)
    result = simulation.run(verify=job.verify)
    if job.verify:
        check_data(result)
    return result


def _trace_of(flow: Flow, reading: str | None, cache: WorkerCache) -> Any:
    def source() -> Any:
        return flow.trace.requests() if isinstance(flow.trace, Recipe) else flow.trace

    if reading:
        from kilnsim.traces.recording import Recording, record

        # A fault is left for the replay to find, which may end before it.
        with (
            suppress(InputError),
            cache.holding(
                reading, lambda new: record(source(), flow.replay, new, cache.check_room)
            ) as folder,
        ):
            if folder:
                return Recording(folder)
    return source()


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3]))

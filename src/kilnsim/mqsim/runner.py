"""Runs MQSim's scenarios, and writes the files that MQSim would beside Kilnsim's own."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kilnsim.config import DeviceConfig, DeviceLike, configure
from kilnsim.documents import to_toml
from kilnsim.errors import about, saving
from kilnsim.files import prepare_outputs, write_together
from kilnsim.mqsim.output import results_xml
from kilnsim.mqsim.scenario import Scenario, translate
from kilnsim.progress import ShowProgress, no_progress
from kilnsim.result import Result, result_files
from kilnsim.simulation import DataMismatchError, Simulation
from kilnsim.workload import load_workload


def run(
    device_file: str | Path,
    workload_file: str | Path,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    *,
    scenario: int | None = None,
    verify: bool = False,
    out: str | Path | None = None,
    progress: ShowProgress = no_progress,
) -> list[Result]:
    """One result for each scenario. The files go beside the workload file, or into the folder `out`."""
    workload_path, schemes = Path(workload_file), list(schemes)
    stem = (workload_path.parent if out is None else Path(out)) / workload_path.stem
    jobs = [
        _Job(each, configure_scenario(each, device_file, schemes, overrides), workload_path, stem)
        for each in translate(device_file, workload_path, scenario)
    ]
    inputs = [Path(device_file), workload_path, *(path for job in jobs for path in job.inputs)]
    prepare_outputs([path for job in jobs for path in job.outputs], inputs)
    results: list[Result] = []
    for job in jobs:
        results.append(job.run(verify, progress))
        with saving(results):
            job.save(results[-1])
    return results


def configure_scenario(
    scenario: Scenario, name: str | Path, schemes: Iterable[DeviceLike], overrides: Mapping[str, Any] | None
) -> DeviceConfig:
    with about(name):
        return dataclasses.replace(configure(scenario.device, schemes, overrides), name=str(name))


class _Job:
    def __init__(self, scenario: Scenario, config: DeviceConfig, workload_file: Path, stem: Path) -> None:
        self._scenario, self._config = scenario, config
        name = f"{workload_file}, scenario {scenario.number}"
        with about(name):
            self._workload = dataclasses.replace(load_workload(scenario.workload), name=name)
        self._folder = Path(f"{stem}_scenario_{scenario.number}")
        self._xml = Path(f"{self._folder}.xml")
        self._documents = {
            self._folder / "device.toml": to_toml(config.settings),
            self._folder / "workload.toml": scenario.workload_toml(),
        }
        logged = [] if scenario.log_period_ns is None else self._workload.flows
        self._logs = [Path(f"{stem}.IO_Flow.No_{index}.log") for index in range(len(logged))]
        self.inputs = [*config.files, *self._workload.files]
        self.outputs = [self._xml, *self._logs, *self._documents, *result_files(self._folder)]

    def run(self, verify: bool, progress: ShowProgress) -> Result:
        def show(doing: str, share: float) -> None:
            progress(f"scenario {self._scenario.number}: {doing}", share)

        simulation = Simulation(self._config, self._workload, seed=self._scenario.seed)
        simulation.prepare(progress=show)
        return simulation.run(verify=verify, log_requests=bool(self._logs), progress=show)

    def save(self, result: Result) -> None:
        is_wrong = bool(result.parts()[0].get("verify", {}).get("mismatches"))
        try:
            result.save(self._folder)
            xml = None if is_wrong else results_xml(result, queues_in_host=self._scenario.queues_in_host)
            write_together({**self._documents, self._xml: xml})
        finally:
            if is_wrong:
                raise DataMismatchError(result)
        self._write_logs(result)

    def _write_logs(self, result: Result) -> None:
        if (period_ns := self._scenario.log_period_ns) is None:
            return
        from kilnsim.mqsim.response_log import write_log

        requests = result.requests
        for index, path in enumerate(self._logs):
            write_log(
                path, requests.filter(flow=index), period_ns, queues_in_host=self._scenario.queues_in_host
            )

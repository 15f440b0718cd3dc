"""Runs MQSim's scenarios, and writes the files that MQSim would beside Kilnsim's own."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from kilnsim.config.device import DeviceConfig, DeviceLike, configure
from kilnsim.config.documents import to_toml
from kilnsim.config.workload import load_workload
from kilnsim.errors import InputError, UnsavedError, about
from kilnsim.mqsim.output import results_xml
from kilnsim.mqsim.scenario import Scenario, translate
from kilnsim.policies.plugins import Plugins, PluginsLike
from kilnsim.results.result import Result, result_outputs
from kilnsim.simulation.host_layer import for_workload
from kilnsim.simulation.record import recorded
from kilnsim.simulation.runner import DataMismatchError, Simulation
from kilnsim.support.outputs import Content, Output, kinds, prepare_outputs, write_together
from kilnsim.support.progress import ShowProgress, no_progress


def run(
    device_file: str | Path,
    workload_file: str | Path,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsLike = None,
    scenario: int | None = None,
    verify: bool = False,
    out: str | Path | None = None,
    progress: ShowProgress = no_progress,
) -> list[Result]:
    """One result for each scenario. The files go beside the workload file, or into the folder `out`."""
    workload_path, schemes = Path(workload_file), list(schemes)
    plugins = Plugins.of(plugins).paths
    stem = (workload_path.parent if out is None else Path(out)) / workload_path.stem
    jobs = [
        _Job(each, configure_scenario(each, device_file, schemes, overrides, plugins), workload_path, stem)
        for each in translate(device_file, workload_path, scenario)
    ]
    inputs = [Path(device_file), workload_path, *(path for job in jobs for path in job.inputs)]
    # As in MQSim, each scenario's logs replace those of the one before.
    prepare_outputs(dict.fromkeys(output for job in jobs for output in job.outputs), inputs)
    results: list[Result] = []
    unsaved = []
    for job in jobs:
        results.append(job.run(verify, progress))
        try:
            job.save(results[-1])
        except InputError as error:
            unsaved.append(f"{error}, so scenario {job.number} was not written")
    if unsaved:
        raise UnsavedError("; ".join(unsaved), results)
    return results


def configure_scenario(
    scenario: Scenario,
    name: str | Path,
    schemes: Iterable[DeviceLike],
    overrides: Mapping[str, Any] | None,
    plugins: PluginsLike = None,
) -> DeviceConfig:
    with about(name):
        return dataclasses.replace(
            configure(scenario.device, schemes, overrides, plugins=plugins), name=str(name)
        )


class _Job:
    def __init__(self, scenario: Scenario, config: DeviceConfig, workload_file: Path, stem: Path) -> None:
        self._scenario, self._config, self.number = scenario, config, scenario.number
        name = f"{workload_file}, scenario {scenario.number}"
        with about(name):
            self._workload = dataclasses.replace(load_workload(scenario.workload), name=name)
        self._config = config = for_workload(config, self._workload)
        self._folder = Path(f"{stem}_scenario_{scenario.number}")
        self._xml = Output(Path(f"{self._folder}.xml"), kinds.MQSIM_RESULT)
        self._documents = {
            Output(self._folder / "device.toml", kinds.MQSIM_TRANSLATION): to_toml(config.settings),
            Output(self._folder / "workload.toml", kinds.MQSIM_TRANSLATION): scenario.workload_toml(),
        }
        logged = [] if scenario.log_period_ns is None else self._workload.flows
        self._logs = [
            Output(Path(f"{stem}.IO_Flow.No_{index}.log"), kinds.MQSIM_LOG) for index in range(len(logged))
        ]
        self.inputs = [*config.files, *self._workload.files]
        self.outputs = [self._xml, *self._logs, *self._documents, *result_outputs(self._folder)]

    def run(self, verify: bool, progress: ShowProgress) -> Result:
        def show(doing: str, share: float) -> None:
            progress(f"scenario {self._scenario.number}: {doing}", share)

        simulation = Simulation(self._config, self._workload, seed=self._scenario.seed)
        simulation.prepare(progress=show)
        result = simulation.run(verify=verify, log_requests=bool(self._logs), progress=show)
        return recorded(result, self._config, self._workload)

    def save(self, result: Result) -> None:
        is_wrong = bool(result.parts()[0].get("verify", {}).get("mismatches"))
        files: dict[Output, Content] = {**result.files_in(self._folder), **self._documents}
        try:
            write_together(files | self._as_from_mqsim(None if is_wrong else result))
        finally:
            if is_wrong:
                raise DataMismatchError(result)

    def _as_from_mqsim(self, result: Result | None) -> dict[Output, Content]:
        if result is None:
            return dict.fromkeys([self._xml, *self._logs])
        queues_in_host = self._scenario.queues_in_host
        files: dict[Output, Content] = {self._xml: results_xml(result, queues_in_host=queues_in_host)}
        if (period_ns := self._scenario.log_period_ns) is not None:
            from kilnsim.mqsim.response_log import write_log

            requests = result.requests
            for index, log in enumerate(self._logs):
                own = requests.filter(flow=index)
                files[log] = partial(
                    write_log, requests=own, period_ns=period_ns, queues_in_host=queues_in_host
                )
        return files

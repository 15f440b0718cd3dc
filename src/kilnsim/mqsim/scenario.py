"""An MQSim scenario as an ordinary device and workload."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError, each_warning_once
from kilnsim.mqsim.device import DeviceFile
from kilnsim.mqsim.elements import Section, read_file
from kilnsim.mqsim.flows import translate_flows
from kilnsim.mqsim.names import DEVICE_ROOT, SCENARIO, SYNTHETIC, TRACE, WORKLOAD_ROOT


@dataclass(frozen=True)
class Scenario:
    """`kilnsim.run(scenario.device, scenario.workload, seed=scenario.seed)` simulates it."""

    number: int
    device: dict[str, Any]
    workload: dict[str, Any]
    seed: int
    log_period_ns: int | None
    """Of the response-time log, if the device file asks for one."""
    queues_in_host: bool
    """Requests that the device has not taken wait outside the queue at which MQSim's response time starts."""

    def workload_toml(self) -> str:
        def lines(table: dict[str, Any]) -> str:
            return "".join(
                f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items()
            )

        common = {key: value for key, value in self.workload.items() if key != "flow"}
        flows = (f"[[flow]]\n{lines(flow)}" for flow in self.workload["flow"])
        return "\n".join(
            [f"# Scenario {self.number}. Run it with --seed {self.seed}.\n{lines(common)}", *flows]
        )


def translate(
    device_file: str | Path, workload_file: str | Path, number: int | None = None
) -> list[Scenario]:
    """All scenarios, or the one with this number, from 1. Warns of each element that it cannot honour."""
    with each_warning_once():
        device = DeviceFile(read_file(Path(device_file), DEVICE_ROOT))
        sections = read_file(Path(workload_file), WORKLOAD_ROOT).sections
        if not sections:
            raise InputError(f"{workload_file} has no {SCENARIO}: add one")
        if number is not None and not 1 <= number <= len(sections):
            raise InputError(f"{workload_file} has no scenario {number}: choose from 1 to {len(sections)}")
        return [
            _scenario(each, section, device, Path(workload_file).parent)
            for each, section in enumerate(sections, 1)
            if number in (None, each)
        ]


def _scenario(number: int, section: Section, device: DeviceFile, folder: Path) -> Scenario:
    if not section.sections:
        raise InputError(f"{section.place()}: this {SCENARIO} has no flow: add an {SYNTHETIC} or an {TRACE}")
    flows = translate_flows(section.sections, device, folder)
    fill = [flow.occupancy for flow in flows]
    is_aged = device.is_preconditioned and any(fill)
    start = {"precondition": "steady", "fill": fill} if is_aged else {"precondition": "empty"}
    return Scenario(
        number,
        device.keys([flow.partition for flow in flows], max(fill)),
        {**start, "flow": [flow.keys for flow in flows]},
        device.seed,
        device.log_period_ns,
        queues_in_host=device.ring_size == device.commands_inside,
    )

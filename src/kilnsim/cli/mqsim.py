"""`kilnsim mqsim`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Option
from kilnsim.config.documents import to_toml
from kilnsim.errors import InputError
from kilnsim.support.progress import progress_bar


class Document(StrEnum):
    DEVICE = "device"
    WORKLOAD = "workload"


def mqsim(
    device: Annotated[Path, Option("-i", metavar="ssdconfig.xml", help="MQSim's device file.")],
    workload: Annotated[Path, Option("-w", metavar="workload.xml", help="MQSim's workload file.")],
    scenario: Annotated[
        int | None, Option(metavar="N", help="Run only this scenario, counted from 1.")
    ] = None,
    toml: Annotated[
        Document | None,
        Option(help="Print the device or the workload as TOML for `kilnsim run`, and run nothing."),
    ] = None,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    verify: options.Verify = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the results here, and not beside the workload.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Run MQSim's input files, and write its workload_scenario_N.xml."""
    from kilnsim.mqsim import runner, translate

    changes = options.scheme_names(schemes), options.overrides(assignments)
    if toml:
        if verify or out or as_json:
            raise InputError("--toml runs nothing: leave out --verify, --out and --json")
        chosen, *others = translate(device, workload, scenario)
        if others:
            raise InputError(f"{workload} has {len(others) + 1} scenarios: choose one with --scenario N")
        config = runner.configure_scenario(chosen, device, *changes, plugins)
        print(to_toml(config.settings) if toml == Document.DEVICE else chosen.workload_toml(), end="")
        return
    with progress_bar() as progress:
        results = runner.run(
            device,
            workload,
            *changes,
            plugins=plugins,
            scenario=scenario,
            verify=verify,
            out=out,
            progress=progress,
        )
    if as_json:
        print(json.dumps([result.to_dict() for result in results], indent=2))
    else:
        print(*results, sep="\n\n\n")

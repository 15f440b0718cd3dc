"""`kilnsim list` and `kilnsim describe`."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, get_args

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument
from kilnsim.config.declarations import Declared, declarations
from kilnsim.config.device import inspect_device
from kilnsim.config.documents import PresetKind, flows_to_toml, locate, presets, read_toml, to_toml
from kilnsim.config.fio.flows import read_job_file
from kilnsim.config.fio.recognition import is_job_file
from kilnsim.config.parameters import Parameter, parameters
from kilnsim.config.workload import TRACE_KEYS
from kilnsim.errors import InputError, suggestion
from kilnsim.policies.plugins import Plugins, shown
from kilnsim.results.summary import printable
from kilnsim.support.files import read_document
from kilnsim.traces import generators


def list_presets() -> None:
    """List the devices, schemes, workloads and sweeps that come with Kilnsim, and the groups of keys."""
    for kind in get_args(PresetKind):
        print(f"{kind.capitalize()}s")
        for name, path in presets(kind).items():
            print(f"  {name:18} {read_toml(path)['description']}")
        print()
    print(
        f"Groups of keys\n  {', '.join(_groups())}\n\n`kilnsim describe NAME` says more of each; `keys` names them all."
    )


def describe(
    name: Annotated[
        str, Argument(help="A preset, a device file, a fio job file, a key, or a group of keys.")
    ] = "",
    plugins: options.Plugins = None,
) -> None:
    """Show a device's resolved keys, a scheme's or a workload's file, what keys mean, or what a plug-in adds.

    It runs no Python.
    """
    named = Plugins.of(plugins)
    device_keys, flow_keys = parameters(libraries=named.libraries), parameters(of_flows=True)
    declared = declarations(named.libraries)
    figures = [each for each in declared if each.kind != "policy" and _is_about(name, each.key)]
    if not name:
        if not named.native:
            raise InputError("say what to describe: a name of `kilnsim list`, or --plugin FILE.cpp")
        _print_declared(each for each in declared if each.is_from_plugin and each.kind == "policy")
        built_in = parameters()
        _print_keys(each for key, each in device_keys.items() if key not in built_in)
        _print_declared(each for each in declared if each.is_from_plugin and each.kind != "policy")
        return
    if name in presets("device") or (
        name.lower().endswith(".toml") and not {"flow", "defaults"} & read_toml(locate(name, "device")).keys()
    ):
        _print_device(name, named)
        return
    files = presets("scheme") | presets("workload") | presets("sweep")
    if name in files or name.lower().endswith(".toml"):
        print(read_document(files.get(name) or locate(name, "workload")))
        _print_keys(each for key, each in device_keys.items() if key.startswith(f"{name}."))
        _print_declared(figures)
    elif name == "flow":
        _print_keys(flow_keys.values())
        for key, (_, help_text) in TRACE_KEYS.items():
            print(f"{key}  (with trace = PATH)\n    {help_text}")
        for generator in generators.NAMES:
            keys = ", ".join(f"{key} = {value}" for key, value in generators.defaults_of(generator).items())
            print(f"{generator}  (a table, in place of a trace)\n    {keys}")
    elif chosen := [
        each for key, each in device_keys.items() if name in (key, "keys", key.partition(".")[0])
    ]:
        _print_keys(chosen)
        _print_declared(figures)
    elif figures:
        _print_declared(figures)
    elif name.removeprefix("flow.") in flow_keys:
        _print_keys([flow_keys[name.removeprefix("flow.")]])
    elif is_job_file(Path(name).expanduser()):
        flows, _ = read_job_file(Path(name).expanduser())
        print(flows_to_toml(flows), end="")
    else:
        known = [*presets("device"), *files, *_groups(), *device_keys, *flow_keys]
        raise InputError(
            f"nothing is called {name}; {suggestion(name, known, otherwise='see `kilnsim list`')}"
        )


def _is_about(name: str, figure: str) -> bool:
    return figure == name or figure.startswith(f"schemes.{name}.")


def _print_declared(chosen: Iterable[Declared]) -> None:
    for each in chosen:
        print(each.heading)
        print(textwrap.fill(each.help, 100, initial_indent="    ", subsequent_indent="    "))


def _groups() -> list[str]:
    return sorted({key.partition(".")[0] for key in parameters()} | {"flow"})


def _print_device(name: str, plugins: Plugins) -> None:
    """As TOML, so that the output can start a device file."""
    keys, capacity, code = inspect_device(name, plugins)
    print(f"# {read_toml(locate(name, 'device')).get('description', name)}")
    print(f"# The host sees {capacity:,} bytes.")
    if keys.get("zns.host_layer") == "auto":
        print("# That is on its zones. Workloads that need the host layer see its capacity without zones.")
    for path in code:
        print(f"# It needs the plug-in {printable(shown(path))}, which is code, and has not been run.")
    print(f"\n{to_toml(keys)}", end="")


def _print_keys(chosen: Iterable[Parameter]) -> None:
    for parameter in chosen:
        print(f"{parameter.key} = {parameter.default or 'empty'}  ({parameter.values})")
        notes = [f"{parameter.help} {parameter.condition}"]
        notes += [f"{choice}: {meaning}" for choice, meaning in parameter.choices.items() if meaning]
        for note in notes:
            print(textwrap.fill(note, 100, initial_indent="    ", subsequent_indent="    "))

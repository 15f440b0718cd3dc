"""Turns a stored run back into a device and a workload, as files would give them, for the usual readers to check."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from kilnsim import _core
from kilnsim.config.following import following_keys
from kilnsim.config.parameters import parameters
from kilnsim.config.precondition import PRECONDITIONS
from kilnsim.config.workload import WORKLOAD_KEYS
from kilnsim.errors import InputError
from kilnsim.reruns.code import SIMULATORS, Code
from kilnsim.reruns.files import Files
from kilnsim.reruns.findings import Findings
from kilnsim.simulation.record import MEMORY_FILES, STATE
from kilnsim.traces import generators
from kilnsim.traces.options import FILE_KEYS, ReplayOptions

Stored = Mapping[str, Any]
"""A result's fields."""

ADAPTERS = ("dram.adapter", "nvm.adapter")
"""Programs, which each computer builds for itself."""
PLACES = (*ADAPTERS, *SIMULATORS, *MEMORY_FILES)
"""The keys whose values are paths."""

BEFORE_IT_WAS_A_KEY = {
    "sim.run_in": "false",
    "sim.steady_writes": "uniform",
    "host.arbitration": "round-robin",
    "cat.age_from": "filling",
    "energy.heating": "0J",
}
"""How release 0.1 behaved, where the default is another."""
_SELDOM_GIVEN = ("sim.untimed_step", "zns.max_open")
"""Naming their defaults changes a run. Only an older result leaves it open whether they were named."""
_WITH_UNITS = {
    "start_ns": ("start", "ns"),
    "end_ns": ("end", "ns"),
    "zone_size": ("zone_size", "B"),
    "power_cut_ns": ("power_cut", "ns"),
    "cold_extent_bytes": ("cold_extent", "B"),
}
_REPLAY_DEFAULTS = dataclasses.asdict(ReplayOptions())


class Setup(NamedTuple):
    device: dict[str, str]
    workload: dict[str, Any]
    seed: int
    verify: bool
    timed: bool
    state: str | None


def setup_of(stored: Stored, files: Files, code: Code, findings: Findings) -> Setup:
    """Not to be run while `findings` lacks a file."""
    try:
        _check_repeatable(stored)
        return _Reader(stored, files, code, findings).setup()
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, IndexError) as error:
        raise InputError(f"its record is damaged ({error!r}): restore the file that Kilnsim wrote") from error


def _check_repeatable(stored: Stored) -> None:
    workload = stored["workload"]
    if "flow" not in workload:
        host = {"qemu": "QEMU", "gem5": "gem5"}.get(stored.get("guest", {}).get("host"))
        source = f"a guest in {host}" if host else f"another program ({workload['name']})"
        raise InputError(
            f"its requests came from {source}, and no record holds those. Run the command that made it again"
        )
    if any(flow.get("trace") == "data frame" for flow in workload["flow"]):
        raise InputError(
            "its trace was a data frame, which no record holds. Run the program that made it again. "
            "A frame that is saved with write_parquet and run as a file can be repeated"
        )


@cache
def _defaults(libraries: tuple[str, ...]) -> dict[str, str]:
    return {key: each.default for key, each in parameters(libraries=libraries).items()}


class _Reader:
    def __init__(self, stored: Stored, files: Files, code: Code, findings: Findings) -> None:
        self._stored, self._files, self._code, self._findings = stored, files, code, findings
        self._record = stored.get("record", {})
        self._parts = defaultdict(list)
        for entry in self._record.get("files", []):
            self._parts[entry["use"]].append(entry)

    def setup(self) -> Setup:
        stored = self._stored
        start = stored["workload"]["precondition"]
        state = self._place(STATE, start) if STATE in self._parts or start not in PRECONDITIONS else None
        workload = {
            key: value for key, value in _with_units(stored["workload"]).items() if key in WORKLOAD_KEYS
        }
        if state or start == "empty":
            workload.pop("fill", None)
        if state:
            workload = {key: workload[key] for key in workload.keys() - {"hot_share", "cold_extent"}}
            workload["precondition"] = "empty"
        flows = zip(stored["workload"]["flow"], stored["flows"], strict=True)
        workload["flow"] = [self._flow(index, *flow) for index, flow in enumerate(flows)]
        if type(stored["seed"]) is not int:
            raise TypeError("the seed is no whole number")
        return Setup(
            self._device(), workload, stored["seed"], "verify" in stored, bool(stored["timed"]), state
        )

    def _place(self, use: str, recorded: str) -> str:
        return self._files.place_of(recorded, self._parts.get(use, []))

    def _device(self) -> dict[str, str]:
        config = {key: str(value) for key, value in self._stored["config"].items() if key not in ADAPTERS}
        self._code.match_native(self._record.get("plugins"))
        config |= self._code.settings_for(config, self._record.get("plugins", []))
        config |= {key: self._place(key, config[key]) for key in MEMORY_FILES if config.get(key)}
        if self._findings.lacking:
            return config
        libraries = self._code.plugins.libraries
        defaults = _defaults(tuple(libraries))
        known = {key: value for key, value in config.items() if key in defaults}
        for key in _core.inapplicable(known, libraries):
            del known[key]
        for key, old in BEFORE_IT_WAS_A_KEY.items():  # one of which may leave the next nothing to do
            if key not in known and key in _core.resolve(known, plugins=libraries):
                known[key] = old
        given = set(self._record.get("keys_given", known.keys() - set(_SELDOM_GIVEN)))
        device = {key: value for key, value in known.items() if key in given or value != defaults[key]}
        # One key's value may imply another default for a second.
        idle = _core.inapplicable(device, libraries)
        implied = _core.resolve({key: device[key] for key in device if key not in idle}, plugins=libraries)
        implied |= following_keys(implied, device)
        return device | {key: value for key, value in known.items() if implied.get(key) != value}

    def _flow(self, index: int, described: Stored, measured: Stored) -> dict[str, Any]:
        flow = {"name": measured["name"], **described}
        if not flow.keys() & {"trace", *generators.NAMES}:
            if _core.numbers_of("rate", flow["rate"])[0]:
                del flow["queue_depth"]  # the default, which an open loop does not take
            return flow
        today = _core.resolve({}, of_flows=True)
        flow = {
            **{
                key: old
                for key, old in self._record.get("flow_defaults", {}).items()
                if today.get(key, old) != old
            },
            **{key: value for key, value in flow.items() if value != _REPLAY_DEFAULTS.get(key, ...)},
        }
        # Before there was a choice, a trace with times was replayed by them.
        if "replay" not in described and "queue_depth" not in flow and "first_time_ns" in measured["trace"]:
            flow["replay"] = "timestamps"
        for key in flow.keys() & {"trace", *FILE_KEYS}:
            flow[key] = self._place(f"flow.{index}.{key}", flow[key])
        for name in (name for name in generators.NAMES if flow.get(name, {}).get("traces")):
            traces = enumerate(flow[name]["traces"])
            places = [self._place(f"flow.{index}.traces.{number}", path) for number, path in traces]
            flow[name] = flow[name] | {"traces": places}
        return _with_units(flow)


def _with_units(table: Stored) -> dict[str, Any]:
    plain = {key: value for key, value in table.items() if key not in _WITH_UNITS}
    return plain | {
        key: f"{table[field]}{unit}" for field, (key, unit) in _WITH_UNITS.items() if field in table
    }


def as_described(stored: Stored, repeated: Stored) -> dict[str, Any]:
    """The repeated run under the stored one's names and paths, in place of those that it was given here."""
    old, new = stored["workload"], repeated["workload"]
    paths = ("trace", *FILE_KEYS, *generators.NAMES)
    flows = [
        now | {key: before[key] for key in paths if key in before}
        for before, now in zip(old["flow"], new["flow"], strict=True)
    ]
    kept = {key: old[key] for key in ("name", "precondition", "power_cut_sets") if key in old}
    return {
        **repeated,
        "device": stored["device"],
        "with": stored["with"],
        "workload": new | kept | {"flow": flows},
    }

"""Workloads: flows that run together, and the state of the device that they start on."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim import _core
from kilnsim.config import workload_keys
from kilnsim.config.decimal_sizes import check_decimal_sizes
from kilnsim.config.documents import as_settings, contents, locate, read_toml
from kilnsim.config.fio.recognition import is_job_file
from kilnsim.config.precondition import Precondition
from kilnsim.errors import InputError, about
from kilnsim.traces import generators
from kilnsim.traces.options import FILE_KEYS, ReplayOptions
from kilnsim.traces.parts import parts_of

if TYPE_CHECKING:
    from kilnsim.config.lookup.hints import Place

WORKLOAD_KEYS, TRACE_KEYS = workload_keys.OF_WORKLOAD, workload_keys.OF_TRACE

_MOST_FLOWS = 65_536
_LIMITS = {"requests", "transfers", "bytes", "passes", "duration"}
_SOURCES = {"trace", *generators.NAMES}

_TYPES: dict[str, tuple[type, ...]] = {
    "whole number": (int,),
    "number": (int, float),
    "true or false": (bool,),
}


@dataclass(frozen=True)
class Flow:
    name: str
    app: str
    settings: dict[str, str]
    trace: Any = None
    """A path or a data frame; None for a synthetic flow."""
    replay: ReplayOptions = dataclasses.field(default_factory=ReplayOptions)
    generator: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The one that made the trace, with its keys."""
    generator_files: tuple[Path, ...] = ()
    """The traces that it read."""

    def describe(self) -> dict[str, Any]:
        if self.trace is None:
            return {"app": self.app, **_core.resolve(self.settings, of_flows=True)}
        source = self.generator or {
            "trace": str(self.trace) if isinstance(self.trace, Path) else "data frame"
        }
        return {"app": self.app, **source, **dataclasses.asdict(self.replay), **self.settings}


@dataclass(frozen=True)
class Workload:
    name: str
    flows: list[Flow]
    start: Precondition
    warmup_requests: int
    files: list[Path]
    until: str = ""
    """The goal of a lifetime run, which repeats the flows."""
    power_cut_ns: int | None = None
    """When the run ends with the loss of power."""
    is_job_file: bool = False
    slowdown: str = ""
    """Whose slowdown is measured, by running each alone: "flows", "apps", or nobody's."""

    def place_of(self, index: int) -> str:
        """For a message about a flow."""
        if self.is_job_file:
            return f"{self.name}: job {self.flows[index].name} (flow {index}, whose span is the job's size)"
        return f"{self.name}: flow {index}"


def load_workload(
    source: Any,
    overrides: Mapping[str, Any] | None = None,
    flow_overrides: Mapping[str, Any] | None = None,
    *,
    generate: bool = True,
) -> Workload:
    """From a preset's name, a TOML file or its content, a fio job file, a trace file, or a data frame.

    Without `generate`, a generator's flow has its `Recipe` in place of a trace.
    """
    folder, files, has_jobs = Path(), [], False
    if isinstance(source, Mapping):
        name, document = "workload", source
    elif not isinstance(source, str | Path):
        name, document = "data frame", {"flow": [{"trace": source}]}
    elif (path := locate(source, "workload")).suffix.lower() == ".toml":
        name, document, folder, files = str(source), read_toml(path), path.parent, [path]
    elif has_jobs := not {"format", "columns"} & set(flow_overrides or ()) and is_job_file(path):
        from kilnsim.config.fio.flows import read_job_file

        tables, files = read_job_file(path)
        name, document = str(source), {"flow": tables}
    else:
        name, document = str(source), {"flow": [{"trace": path}]}

    with about(name):
        table = contents(document) | dict(overrides or {})
        for key in sorted(table.keys() - {*WORKLOAD_KEYS, "flow"}):
            raise _unknown(key, table[key], "workload", ["flow"])
        flows = _flows(table.get("flow"), flow_overrides or {}, folder)
        until = " ".join(str(table.get("until", "")).lower().split())
        for flow in flows:
            if until and flow.trace is None and not _LIMITS & flow.settings.keys():
                flow.settings["requests"] = "1_000_000"  # any length of pass will do
        start = Precondition.of(contents(document), overrides)
        warmup = table.get("warmup_requests", 0)
        if type(warmup) not in (int, float) or not 0 <= warmup < 1 << 63 or warmup % 1:
            raise InputError(f"warmup_requests is {warmup!r}: give a whole number, 0 or more")
        power_cut = _power_cut(table.get("power_cut"), until)
        slowdown = _slowdown(table.get("slowdown", False), bool(until) or power_cut is not None)
        for index, flow in enumerate(flows):
            if isinstance(flow.trace, generators.Recipe):
                files += flow.trace.files
                with about(f"flow {index}"):
                    flows[index] = (
                        dataclasses.replace(flow, trace=flow.trace.requests()) if generate else flow
                    )
    files += [flow.trace for flow in flows if isinstance(flow.trace, Path)]
    files += [Path(path) for flow in flows for path in flow.replay.files().values()]
    files = [part for file in files for part in parts_of(file)]
    return Workload(name, flows, start, int(warmup), files, until, power_cut, has_jobs, slowdown)


def _slowdown(given: object, is_cut_short: bool) -> str:
    if given is False:
        return ""
    if given is not True and given not in ("flows", "apps"):
        raise InputError(f"slowdown is {given!r}: choose flows or apps")
    if is_cut_short:
        raise InputError("slowdown needs flows that run to their own end: remove it, or until and power_cut")
    return "flows" if given is True else str(given)


def _unknown(key: str, value: object, place: "Place", also: Iterable[str]) -> InputError:
    from kilnsim.config.lookup.hints import unknown_key

    if isinstance(value, Mapping) and value:  # such as a table of a device's keys
        key += f".{next(iter(value))}"
    return unknown_key(key, place, also=also)


def _power_cut(given: object, until: str) -> int | None:
    if given is None:
        return None
    if until:
        raise InputError("power_cut and until both end the run: keep one")
    with about(f"power_cut = {given!r}"):
        if (time := _core.nanoseconds(str(given))) >= 1 << 62:
            raise InputError("give a time within 146 years")
    return time


def _flows(tables: Any, overrides: Mapping[str, Any], folder: Path) -> list[Flow]:
    tables = [tables] if isinstance(tables, Mapping) else tables
    if not isinstance(tables, list) or not tables or not all(isinstance(table, Mapping) for table in tables):
        raise InputError("a workload needs at least one [[flow]] table")
    if len(tables) > _MOST_FLOWS:
        raise InputError(f"there are {len(tables):,} flows, and the limit is {_MOST_FLOWS:,}")
    has_traces = any(table.keys() & _SOURCES for table in tables)
    flows = []
    for index, table in enumerate(tables):
        # Replay options are meant for the traces, where there are any among the flows.
        skipped = TRACE_KEYS if has_traces and not table.keys() & _SOURCES else {}
        own = {key: value for key, value in overrides.items() if key not in skipped}
        with about(f"flow {index}"):
            flows.append(_flow(_overridden(table, own), index, folder))
    return flows


def _overridden(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(table)
    for key, value in overrides.items():
        generator, _, leaf = key.partition(".")
        if leaf and isinstance(merged.get(generator), Mapping):
            merged[generator] = {**merged[generator], leaf: value}
        else:
            merged[key] = str(Path(value).expanduser().absolute()) if key in FILE_KEYS else value
    return merged


@functools.cache
def _core_keys() -> frozenset[str]:
    return frozenset(parameter[0] for parameter in _core.parameters(of_flows=True))


def _flow(table: dict[str, Any], index: int, folder: Path) -> Flow:
    app = str(table.pop("app", ""))
    name = str(table.pop("name", app or f"flow {index}"))
    if len(sources := sorted(table.keys() & _SOURCES)) > 1:
        raise InputError(f"a flow has one source of requests, and this has {' and '.join(sources)}")
    trace = table.pop("trace", None)
    generator = {key: table.pop(key) for key in generators.NAMES if key in table}
    for key in FILE_KEYS:
        if isinstance(table.get(key), str | Path):
            table[key] = str(folder / Path(table[key]).expanduser())
    replay = {key: table.pop(key) for key in TRACE_KEYS if key in table}
    core_keys = _core_keys()
    for key in sorted(table.keys() - core_keys):
        if key in WORKLOAD_KEYS:
            raise InputError(f"{key} belongs to the whole workload: move it above the first [[flow]]")
        if (source := key.partition(".")[0]) in generators.NAMES:
            raise InputError(f"{key} does nothing in a flow without a table [flow.{source}]: remove it")
        raise _unknown(key, table[key], "flow", generators.NAMES)
    settings = as_settings(table)
    _core.resolve(settings, of_flows=True)
    check_decimal_sizes(settings)
    for key, keys in generator.items():
        trace = generators.recipe(key, keys, folder)
        generator[key] = trace.keys
    if trace is None:
        for key in replay:
            raise InputError(f"{key} does nothing in a flow without a trace: remove it")
        return Flow(name, app, settings)
    for key in ("time_scale", "replay"):
        if "queue_depth" in settings and key in replay:
            raise InputError(
                f"{key} does nothing with queue_depth, which replaces the trace's times: keep one"
            )
    if isinstance(trace, str | Path):
        trace = folder / Path(trace).expanduser()
    read = tuple(trace.files) if generator else ()
    return Flow(name, app, settings, trace, _replay_options(replay), generator, read)


def _replay_options(given: dict[str, Any]) -> ReplayOptions:
    options: dict[str, Any] = {}
    for key, value in given.items():
        types = (str, int) if key == "device" else _TYPES.get(TRACE_KEYS[key].type, (str,))
        with about(f"{key} = {value!r}"):
            if key in ("start", "end"):
                options[f"{key}_ns"] = _core.nanoseconds(str(value))
            elif key == "zone_size":
                options[key] = _core.bytes_of(str(value))
            elif type(value) not in types:
                wanted = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
                raise InputError(f"write {' or '.join(wanted[each] for each in types)}")
            else:
                options[key] = str(value) if key == "device" else value
    return ReplayOptions(**options)

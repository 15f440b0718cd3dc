"""Decides whether a zoned device runs a workload on its zones, or through the host layer."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kilnsim import _core
from kilnsim.config.device import DeviceConfig
from kilnsim.config.prerequisites import uses_spare
from kilnsim.config.workload import Flow, Workload
from kilnsim.errors import InputError, warn
from kilnsim.traces.options import ReplayOptions

KEY, _LOGS = "zns.host_layer", "zns.host_logs"
_MOST_LOGS = 256


class _Needs(NamedTuple):
    is_ordinary: bool
    """A trace that writes without regard to zones."""
    streams: frozenset[int]


def for_workload(
    config: DeviceConfig, workload: Workload, state: Path | None = None, named: Collection[str] = ()
) -> DeviceConfig:
    """`named` are the keys that the user has set for this run."""
    resolved = config.resolved()
    if KEY not in resolved:
        return config
    needs = [_needs_of(flow) for flow in workload.flows]
    hints = max(1, len(frozenset().union(*(each.streams for each in needs))))
    if state:
        config = _as_saved(config, state)
    else:
        most_active = int(_core.numbers_of("zns.max_active", resolved["zns.max_active"])[0])
        logs = max(1, min(hints, most_active - 1 if most_active else _MOST_LOGS))
        is_native = resolved[KEY] == "auto" and _runs_on_zones(config, workload, needs)
        config = with_layer(config, "none" if is_native else "log", logs)
    final = config.resolved()
    if (
        final[KEY] == "log"
        and _LOGS not in named
        and (logs := int(_core.numbers_of(_LOGS, final[_LOGS])[0])) < hints
    ):
        warn(
            f"the workload has {hints} placement hints, which share the host layer's {logs} log(s): see {_LOGS}"
        )
    idle = [key for key in named if key in resolved and key not in final]
    for key in idle + ["ftl.spare"] * ("ftl.spare" in named and not uses_spare(final)):
        warn(
            f'{key} does nothing here, since the workload runs straight on the zones; {KEY} = "log" changes that'
        )
    return config


def with_layer(config: DeviceConfig, choice: str, logs: int | str = 1) -> DeviceConfig:
    """Unless the device has no zones, or names a choice of its own."""
    chosen = config.resolved().get(KEY)
    if chosen is None:
        return config
    settings = {_LOGS: str(logs), **config.settings, KEY: choice if chosen == "auto" else chosen}
    for key in _core.inapplicable(settings, config.plugins.libraries):
        del settings[key]
    return replace(config, settings=settings)


def _as_saved(config: DeviceConfig, state: Path) -> DeviceConfig:
    from kilnsim.simulation.state import settings_in

    saved = settings_in(state)
    return with_layer(config, "log" if saved.get(KEY) == "log" else "none", saved.get(_LOGS, 1))


def _runs_on_zones(config: DeviceConfig, workload: Workload, needs: list[_Needs]) -> bool:
    """Also where a flow has a fault, which the run itself then names."""
    device = with_layer(config, "none").build()
    plans = [
        _core.FlowPlan(flow.settings, 0, None if flow.trace is None else [], False) for flow in workload.flows
    ]
    for plan, own in zip(plans, needs, strict=True):
        if not own.is_ordinary:
            plan.zones = _core.TracedZones()
    with suppress(InputError):
        return any(map(device.needs_zones, plans)) or not device.why_not_on_zones(plans)
    return True


def _needs_of(flow: Flow) -> _Needs:
    def number(key: str) -> float:
        return _core.numbers_of(key, flow.settings.get(key, "0"))[0]

    own = frozenset({int(number("stream"))})
    if flow.trace is None:
        writes = number("read_fraction") + number("discard_fraction") < 1
        return _Needs(False, own if writes else frozenset())
    if flow.generator or (isinstance(flow.trace, Path) and flow.trace.is_fifo()):
        return _Needs(flow.replay.zone_size is None, own)
    found = _needs_of_trace(flow.trace, flow.replay)
    return found._replace(streams=frozenset(stream or min(own) for stream in found.streams))


def _needs_of_trace(trace: object, options: ReplayOptions) -> _Needs:
    if isinstance(trace, Path) and trace.is_file():
        return _needs_of_file(trace, options, trace.stat().st_mtime_ns, trace.stat().st_size)
    return _read_needs(trace, options)


@lru_cache(maxsize=64)
def _needs_of_file(path: Path, options: ReplayOptions, *_version: int) -> _Needs:
    """Each point of a sweep asks."""
    return _read_needs(path, options)


def _read_needs(trace: object, options: ReplayOptions) -> _Needs:
    from kilnsim.traces.selection import Selection
    from kilnsim.traces.trace import Trace
    from kilnsim.traces.zones import signs_in

    readings = [(Path(options.age_with), options.of_ageing())] if options.age_with else []
    signs = signs_in(
        part
        for source, own in (*readings, (trace, options))
        for part in Selection(Trace(source, **own.reading()), own).requests()
    )
    return _Needs(
        bool(signs.changes and not signs.operations and not options.zone_size), frozenset(signs.streams)
    )

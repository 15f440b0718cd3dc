"""Points that share an aged device or a parsed trace prepare it once, and get the figures of a plain run."""

import contextlib
import io
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import python_twins
from exploring import SMALL, TRACE

import kilnsim
from kilnsim import _core
from kilnsim.config.device import configure
from kilnsim.config.parameters import parameters
from kilnsim.config.precondition import Precondition
from kilnsim.explore.execution import worker
from kilnsim.explore.execution.ageing import what_ages
from kilnsim.explore.execution.outcome import Outcome
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.execution.worker_cache import WorkerCache
from kilnsim.policies.plugins import Plugins
from kilnsim.simulation.runner import Simulation
from kilnsim.traces import formats, source

SCHEMES = ["plain", "dftl", "nftl", "bast+itex", "dheating", "slc-cache", "flexfs", "lfss", "ipl", "pram-log"]
BURSTS = {
    "pattern": "zipf",
    "read_fraction": 0.3,
    "rate": 300,
    "burst_requests": 99,
    "burst_gap": "2s",
    "requests": 1500,
}


def keys_of(schemes):
    return SMALL | ({"ram.size": "128KiB"} if "lfss" in schemes else {})


def simulated(tmp_path, resolver, point):
    caches = WorkerCache(tmp_path / "aged", 2), WorkerCache(tmp_path / "traces")
    outcome = Outcome.decoded(worker._outcome_of(resolver.job({"seed": 7} | point), {}, *caches))
    assert outcome.status == "ok", outcome.reason
    return outcome


@pytest.fixture
def ageings(monkeypatch):
    calls, prepare = [], Simulation.prepare
    monkeypatch.setattr(Simulation, "prepare", lambda *arguments: (calls.append(1), prepare(*arguments)))
    return calls


@pytest.mark.parametrize("precondition", ["full", "steady"])
@pytest.mark.parametrize("schemes", SCHEMES)
def test_a_shared_ageing_gives_a_plain_run_s_figures(tmp_path, ageings, schemes, precondition):
    workload = {"precondition": precondition, "fill": 0.9, "flow": [BURSTS]}
    resolver = Resolver(Path(), keys_of(schemes), verify=True)
    point = {"device": "ideal", "workload": workload, "with": schemes}
    other = {"nvm.size": "64KiB", "nand.program_latency": "300us"}
    simulated(tmp_path, resolver, point)
    shared = simulated(tmp_path, resolver, point | other)
    assert len(ageings) == 1
    names = [name for name in schemes.split("+") if name != "plain"]
    alone = kilnsim.run("ideal", workload, names, keys_of(schemes) | other, seed=7, verify=True)
    assert shared.figures == alone.to_dict()


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 8},
        {"ftl.cleaning": "fifo"},
        {"fill": 0.5},
        {"idle.policy": "timeout"},
        {"precondition": "used"},
    ],
)
def test_what_changes_ageing_is_aged_apart(tmp_path, ageings, change):
    workload = {"precondition": "steady", "flow": [{"requests": 10}]}
    for point in ({}, change):
        simulated(tmp_path, Resolver(Path(), SMALL), {"device": "ideal", "workload": workload} | point)
    assert len(ageings) == 2


def test_a_device_that_ages_under_its_workload_is_aged_for_each(tmp_path, ageings):
    keys = {"nand.blocks_per_plane": 128, "ftl.allocation": "superblock"}
    for flow in (
        {"pattern": "zipf", "zipf_exponent": 0.5},
        {"pattern": "zipf"},
        {"span": "50%"},
        {},
        {"seed": 2},
    ):
        point = {"device": "ideal", "workload": {"precondition": "steady", "flow": [flow | {"requests": 10}]}}
        simulated(tmp_path, Resolver(Path(), keys), point)
    assert len(ageings) == 4  # the last two are uniform


def other_values(parameter, value):
    if parameter.choices:
        return [choice for choice in parameter.choices if choice not in (value, "nvmain", "ramulator")]
    return [
        re.sub(r"\d+\.?\d*", lambda number, by=by: f"{float(number[0]) * by:g}", value) for by in (2, 0.5)
    ]


def aged(settings):
    device, state = _core.Device(settings, 1, True), io.BytesIO()
    Precondition("steady", [1.0]).apply(device)
    device.save_ageing(state.write)
    return state.getvalue()


@pytest.mark.parametrize(
    "schemes", ["dftl", "bast", "dheating", "slc-cache", "flexfs", "lfss", "ipl", "pram-log"]
)
def test_the_keys_that_are_said_to_have_no_bearing_leave_the_same_bytes(schemes):
    small = {
        "nand.blocks_per_plane": 64,
        "nand.pages_per_block": 12,
        "nand.channels": 1,
        "nand.planes_per_die": 1,
    }
    small |= {"ftl.spare": 0.5, "nvm.size": "1MiB"}
    first = _core.resolve(configure("phone-ufs", [schemes, "vflash", "itex"], small).settings)
    settings, declared = dict(first), parameters()
    for key in sorted(first.keys() - what_ages(first).keys()):
        for value in other_values(declared[key], first[key]) if key in settings else ():
            with contextlib.suppress(kilnsim.InputError):
                tried = settings | {key: value}
                tried = {name: tried[name] for name in tried.keys() - set(_core.inapplicable(tried))}
                if what_ages(_core.resolve(tried)) == what_ages(first):
                    _core.Device(tried, 1, True)
                    settings = tried
                    break
    assert sum(settings.get(key) != value for key, value in first.items()) > 40
    assert aged(settings) == aged(first)


@pytest.mark.parametrize("keys", [{}, {"limit": 70, "repeat": 2}, {"start": "1s", "end": "3s"}], ids=str)
def test_a_trace_is_parsed_once_with_its_repairs(tmp_path, monkeypatch, keys):
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    lines = TRACE.splitlines(keepends=True)
    trace = tmp_path / "trace.csv"
    trace.write_text("".join([*lines[:20], "1,write,x,1,a\n", *lines[20:250], "2,?,y,1,a\n", *lines[250:]]))
    readings, recognise = [], formats.recognise
    monkeypatch.setattr(formats, "recognise", lambda file: (readings.append(1), recognise(file))[1])
    flow = {f"flow.{key}": value for key, value in (keys | {"skip_damaged": True, "fit": "compact"}).items()}
    small = {key: value for key, value in SMALL.items() if key != "nand.cell"}
    resolver = Resolver(Path(), small | flow)
    for spare in (0.25, 0.3):
        shared = simulated(
            tmp_path, resolver, {"device": "ideal", "workload": str(trace), "ftl.spare": spare}
        )
    assert len(readings) == 1
    with pytest.warns(kilnsim.KilnsimWarning, match="damaged") as said:
        alone = kilnsim.run("ideal", str(trace), (), small | flow | {"ftl.spare": 0.3}, seed=7)
    assert shared.figures == alone.to_dict()
    assert shared.warnings == [str(each.message) for each in said]


def test_a_generated_trace_is_shared_too(tmp_path):
    keys = {"flow.month.days": 1, "flow.month.daily_requests": 200, "flow.fit": "fold"}
    shared = simulated(tmp_path, Resolver(Path(), keys), {"device": "ideal", "workload": "phone-month"})
    assert len(list(tmp_path.glob("traces/*.entry"))) == 1
    assert shared.figures == kilnsim.run("ideal", "phone-month", (), keys, seed=7).to_dict()


def test_without_room_each_point_prepares_its_own(tmp_path, monkeypatch, ageings):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 20))
    (tmp_path / "trace.csv").write_text(TRACE)
    point = {"device": "ideal", "workload": "trace.csv"}
    first, second = (simulated(tmp_path, Resolver(tmp_path, SMALL), point) for _ in range(2))
    assert (first.figures, len(ageings), list(tmp_path.glob("*/*.entry"))) == (second.figures, 2, [])


def test_only_the_newest_aged_devices_are_kept(tmp_path):
    for seed in range(4):
        point = {"device": "ideal", "workload": "random-read", "seed": seed, "flow.requests": 5}
        simulated(tmp_path, Resolver(Path(), SMALL), point)
    assert len(list(tmp_path.glob("aged/*.entry"))) == 2


def test_a_shared_ageing_holds_the_state_of_python_policies(tmp_path, ageings):
    """They draw random numbers while the device ages. A cache or an idle policy has no part in that."""
    classes = {key: f"{python_twins.__file__}:{name}" for key, name in python_twins.AT_RANDOM.items()}
    keys = (
        SMALL
        | classes
        | {"nand.cell": "slc", "ftl.mapping": "dftl", "dftl.cache_size": "1KiB", "cache.size": "64KiB"}
    )
    workload = {"precondition": "steady", "flow": [BURSTS | {"requests": 400}]}
    resolver = Resolver(Path(), keys, verify=True, plugins=Plugins.of([python_twins.__file__]))
    point = {"device": "ideal", "workload": workload}
    simulated(tmp_path, resolver, point | {"cache.policy": "fifo", "idle.policy": "timeout"})
    shared = simulated(tmp_path, resolver, point)
    assert len(ageings) == 1
    assert shared.figures == kilnsim.run("ideal", workload, overrides=keys, seed=7, verify=True).to_dict()

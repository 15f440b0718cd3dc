"""A key that is set on a shipped device moves a figure, or is refused with the keys that it needs."""

import re
import warnings

import pytest

import kilnsim
from kilnsim.config.device import configure
from kilnsim.config.documents import presets
from kilnsim.config.parameters import parameters

READ = {"flow": [{"read_fraction": 1, "requests": 3}]}
MIX = {
    "size": ["512B", "4KiB", "256KiB"],
    "size_weights": [3, 10, 1],
    "read_fraction": 0.4,
    "discard_fraction": 0.02,
    "fua_fraction": 0.1,
    "flush_every": 50,
}
BUSY_THEN_IDLE = {
    "precondition": "steady",
    "fill": 0.95,
    "flow": [
        MIX | {"queue_depth": 64, "requests": 250, "priority": "low"},
        {"size": "1MiB", "queue_depth": 8, "requests": 24},
        {"read_fraction": 1, "queue_depth": 4, "requests": 600},
        MIX | {"rate": 2000, "burst_requests": 10, "burst_gap": "10s", "requests": 80, "pattern": "zipf"},
    ],
}
SHRUNK = {"nand.blocks_per_plane": 40, "nand.pages_per_block": 18, "ftl.spare": 0.4, "nand.initial_wear": 0.9}
SHRUNK |= {"sim.precondition_limit": "0B"}  # for speed
OLD = {"nand.initial_data_age": "3000d"}
TRIALS = {
    "whole number": ["1", "3", "64"],
    "whole number list": ["0", "0,1"],
    "number": ["0.01", "0.05", "0.5", "1"],
    "size": ["512B", "8KiB", "16KiB", "1MiB"],
    "size or percentage": ["50%", "1%", "100%"],
    "time": ["10us", "5ms"],
    "bandwidth": ["10MB/s"],
    "frequency": ["1MHz"],
    "energy": ["1uJ"],
    "power": ["1W"],
    "text": ["all;all"],
}
# What each of these needs, which the run above lacks.
NOT_SHOWN_HERE = {
    "sim.memory_limit": "a device that is too large",
    "sim.precondition_limit": "a limit above the capacity",
    "sim.untimed_step": "an untimed run",
    "cache.read_fill": "a flow or a device that keeps reads",
    "ufs.pci_id": "a driver",
    "idle.order": "a host that returns between a die's jobs",
    "nand.paired_pages": "cells whose pages lie in different programs",
    "ftl.padding_timeout": "a program that neither a flush nor the cache closes first",
}
NOT_SHOWN_ON = {
    ("nexus5-emmc", "nand.reorder_programs"): "several planes, or a program that waits for a slow read"
}


def figures(device, overrides):
    result = kilnsim.run(device, BUSY_THEN_IDLE, overrides=overrides).to_dict()
    return {name: value for name, value in result.items() if name not in ("config", "record")}


def is_silent(device, key, values, plain):
    """Whether some value is accepted without a word, and none moves a figure."""
    accepted = False
    for value in values:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                if figures(device, {key: value}) != plain:
                    return False
            except kilnsim.InputError:
                continue
        accepted |= not any(key in str(each.message) for each in caught)
    return accepted


@pytest.mark.filterwarnings("ignore::kilnsim.KilnsimWarning")
@pytest.mark.parametrize(
    ("preset", "more"),
    [
        ("ideal", {}),
        ("nexus5-emmc", OLD),
        ("phone-ufs", OLD | {"nand.channels": 1}),
        ("nvme-tlc", OLD | {"nand.channels": 1}),
    ],
)
def test_no_key_is_accepted_and_ignored(preset, more):
    device = {"extends": preset} | SHRUNK | more
    plain, known = figures(device, {}), parameters()
    silent = []
    for key, present in kilnsim.run(device, READ)["config"].items():
        kind = known[key].type
        values = known[key].choices or TRIALS.get(kind) or TRIALS[kind.removesuffix(" list")]
        is_excused = key in NOT_SHOWN_HERE or (preset, key) in NOT_SHOWN_ON
        if not is_excused and is_silent(device, key, [each for each in values if each != present], plain):
            silent.append(key)
    assert not silent, " ".join(silent)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", presets("device"))
def test_a_preset_sets_nothing_without_effect(preset):
    assert configure(preset).settings


def test_another_cell_with_its_times_takes_them():
    times = {"read_latency": "100us", "program_latency": "2ms", "pages_per_program": 4}
    flow = {"pattern": "sequential", "size": "1MiB", "queue_depth": 8, "requests": 500}
    keys = {"nand": {"cell": "qlc", "blocks_per_plane": 200, **times}}
    result = kilnsim.run("nvme-tlc", {"precondition": "empty", "flow": [flow]}, overrides=keys)
    dies_rate = 32 * 32768 / (2e-3 + 32768 / 497e6)
    assert result["host.bytes_written"] / result["simulated_s"] == pytest.approx(dies_rate, rel=0.05)


def test_an_override_is_refused_a_file_still_loads_and_a_sweep_may_turn_the_prerequisite_off():
    age, message = (
        {"nand.initial_data_age": "30d"},
        re.escape("unless errors.per_year or refresh.period is above 0"),
    )
    with pytest.raises(kilnsim.InputError, match=message):
        configure("ideal", overrides=age)
    with pytest.warns(kilnsim.KilnsimWarning, match=message):
        configure({"extends": "ideal"} | age)
    with warnings.catch_warnings(action="error"):
        configure("phone-ufs", overrides=age | {"errors.per_year": 0})
        configure({"extends": "phone-ufs"} | age, overrides={"errors.per_year": 0})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", ["ideal", "nvme-tlc"])
def test_a_result_s_config_repeats_the_run(preset):
    first = kilnsim.run(preset, READ)
    assert kilnsim.run(preset, READ, overrides=first["config"])["latency"] == first["latency"]


def test_a_flow_s_wish_for_a_cache_that_is_not_there_is_named():
    with pytest.warns(kilnsim.KilnsimWarning, match=r"cache\.size"):
        kilnsim.run("ideal", {"flow": [{"cache": "reads", "requests": 3}]})

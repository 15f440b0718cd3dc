"""The log-structured host layer, through which ordinary workloads run on a zoned device."""

import math

import polars as pl
import pytest

import kilnsim
from kilnsim import _core
from kilnsim.errors import InputError, KilnsimWarning

UNIT = 4096
SMALL = {"nand.blocks_per_plane": 128}
# Zones of 4 x 64 x 4 units, behind a cache.
CACHED = {
    "nand.blocks_per_plane": 160,
    "nand.dies_per_channel": 4,
    "nand.page_size": "16KiB",
    "ftl.mapping_unit": "4KiB",
    "cache.size": "1MiB",
    "ftl.spare": 0.25,
}
WRITES = {"pattern": "random", "queue_depth": 16}


def run(*flows, keys=SMALL | {"ftl.spare": 0.25}, start="steady", **options):
    return kilnsim.run("ideal", {"precondition": start, "flow": list(flows)}, ["zns"], keys, **options)


def fifo_amplification(result):
    """At the layer's over-provisioning, less the room that it keeps. Greedy is the same with large zones."""
    layer = result["zones.host_layer"]
    used = result["capacity_bytes"] / (
        result["capacity_bytes"] / (1 - layer["spare"]) - layer["reserve_bytes"]
    )
    valid = 0.5
    for _ in range(10_000):
        valid = math.exp(-(1 - valid) / used)
    return 1 / (1 - valid)


def test_it_is_chosen_by_the_workload_and_has_the_conventional_capacity():
    result = run({**WRITES, "requests": 100})
    conventional = kilnsim.run("ideal", {"flow": [{"requests": 1}]}, [], SMALL | {"ftl.spare": 0.25})
    assert result["config"]["zns.host_layer"] == "log"
    assert result["capacity_bytes"] == conventional["capacity_bytes"]
    assert "Host layer:" in str(result)
    for flow in ({"pattern": "sequential"}, {"read_fraction": 1}):
        assert run({**flow, "requests": 9}, keys=SMALL, start="full")["config"]["zns.host_layer"] == "none"


def test_a_device_with_too_few_zones_says_so():
    with pytest.warns(KilnsimWarning, match="too few zones"):
        result = run({**WRITES, "requests": 100}, keys=SMALL | {"ftl.spare": 0.08})
    assert result["capacity_bytes"] < result["zones.host_layer.conventional_capacity_bytes"]


@pytest.mark.parametrize(
    ("start", "requests", "warmup", "untimed"),
    [("steady", 2000, 0, False), ("steady", 2000, 0, True), ("full", 40_000, 250_000, True)],
)
def test_write_amplification_is_that_of_the_closed_form(start, requests, warmup, untimed):
    result = run(
        {**WRITES, "requests": requests}, keys=CACHED, start=start, warmup_requests=warmup, untimed=untimed
    )
    assert result["zones.host_layer.write_amplification"] == pytest.approx(fifo_amplification(result), 0.03)
    assert result["write_amplification"] == pytest.approx(fifo_amplification(result), 0.04)


def test_small_zones_have_greedy_cleanings_mean_field_value():
    """64 pages a block at a spare of 0.20, as in validation/theory.py. The device keeps 7 blocks."""
    keys = {"nand.blocks_per_plane": 2000, "ftl.spare": 1 - 0.8 * (1993 - 2.5) / 2000}
    result = run({**WRITES, "requests": 5000}, keys=keys, untimed=True)
    assert result["write_amplification"] == pytest.approx(2.60, 0.02)


def test_the_figures_are_the_applications_and_the_copies_cross_the_link():
    result = run({**WRITES, "requests": 2000}, keys=SMALL | {"ftl.spare": 0.22, "energy.link_byte": "1nJ"})
    layer, causes = result["zones.host_layer"], result["write_amplification_by_cause"]
    assert (result["host.writes"], result["host.reads"]) == (2000, 0)
    assert layer["bytes_written"] == 2000 * UNIT + layer["bytes_copied"]
    assert layer["bytes_read"] >= layer["bytes_copied"] > 0
    assert result["energy.link_j"] == pytest.approx(1e-9 * (layer["bytes_read"] + layer["bytes_written"]))
    assert causes["host"] == pytest.approx(1)
    assert causes["host_cleaning"] == pytest.approx(result["write_amplification"] - 1)
    assert layer["device_write_amplification"] == pytest.approx(1)
    assert result["breakdown.write.cleaning_us"] > result["latency.write.mean_us"] / 2
    assert layer["table_bytes"] == result["capacity_bytes"] / 1024 + result["zones.count"] * 64 / 8


def test_a_part_of_a_block_is_read_and_written_whole():
    result = run({"pattern": "random", "size": "1KiB", "requests": 100}, start="full", verify=True)
    assert result["zones.host_layer.bytes_read"] == result["zones.host_layer.bytes_written"] == 100 * UNIT
    assert result["write_amplification_by_cause.read_modify_write"] == 3


def test_hints_keep_two_logs_of_unlike_speed_apart():
    def amplification(*streams):
        common = {"pattern": "sequential", "span": "50%", "arrivals": "even", "duration": "30s"}
        slow, fast = (
            {"rate": 100, "stream": streams[0]},
            {"rate": 1000, "offset": "50%", "stream": streams[1]},
        )
        keys = SMALL | {"ftl.spare": 0.25, "zns.host_layer": "log", "idle.policy": "none"}
        return run(common | slow, common | fast, keys=keys, start="full", untimed=True)["write_amplification"]

    assert amplification(1, 2) == 1
    assert amplification(0, 0) > 1.05


def test_discarded_data_is_not_copied():
    rows = [("discard", 0, 20 << 20)] + [
        ("write", (20 << 20) + index % 64 * UNIT, UNIT) for index in range(2000)
    ]
    trace = pl.DataFrame(rows, ["op", "offset", "size"], orient="row")
    assert (
        run({"trace": trace})["write_amplification"] < run({"trace": trace[1:]})["write_amplification"] / 1.5
    )


@pytest.mark.parametrize("start", ["empty", "full", "steady", "used"])
def test_reads_return_what_was_written(start):
    mix = {
        "read_fraction": 0.4,
        "discard_fraction": 0.01,
        "size": ["512B", "4KiB", "40KiB"],
        "requests": 4000,
    }
    result = run({**WRITES, **mix}, {**WRITES, **mix, "span": "64KiB", "stream": 1}, start=start, verify=True)
    assert result["verify.reads_checked"] == result["host.reads"] > 0


def test_a_used_phone_is_charged_for_reads_beyond_its_data():
    result = run({"read_fraction": 0.9, "offset": "50%", "requests": 100}, start="used")
    assert result["latency.read.p50_us"] >= 25


@pytest.mark.filterwarnings("ignore:ftl.spare does nothing")
def test_a_saved_device_keeps_its_layer(tmp_path):
    keys = SMALL | {"ftl.spare": 0.25}
    kilnsim.age("ideal", tmp_path / "aged.zip", ["zns"], keys)
    flow = {"pattern": "sequential", "read_fraction": 0.5, "requests": 500}
    loaded = kilnsim.run(
        "ideal", {"flow": [flow]}, ["zns"], keys, load_state=tmp_path / "aged.zip", verify=True
    )
    assert loaded["zones.host_layer.bytes_copied"] > 0
    with pytest.raises(InputError, match=r"saved with zns\.host_layer = log"):
        kilnsim.run(
            "ideal",
            {"flow": [flow]},
            ["zns"],
            keys | {"zns.host_layer": "none"},
            load_state=tmp_path / "aged.zip",
        )


@pytest.mark.parametrize("moment", ["130ms", "410ms"])
def test_a_power_cut_loses_no_flushed_data(moment):
    keys = CACHED | {"nand.blocks_per_plane": 64, "nand.pages_per_block": 16, "ftl.spare": 0.35}
    result = run({**WRITES, "flush_every": 300, "duration": "1s"}, keys=keys, power_cut=moment, verify=True)
    assert result["zones.host_layer.victims"] > 0
    assert result["power_loss.units_checked"] == result["capacity_bytes"] / UNIT
    assert result["power_loss.flushed_units_lost"] == result["power_loss.units_with_foreign_data"] == 0
    assert result["power_loss.mount.host_layer_bytes_read"] > result["capacity_bytes"]


def test_points_that_share_their_ageing_choose_for_themselves(tmp_path):
    keys = SMALL | {"ftl.spare": 0.25, "flow.requests": 300}
    variants = ["zns", "zns+host.link_latency=1us", "zns+flow.pattern=sequential"]
    with pytest.warns(KilnsimWarning, match=r"ftl\.spare does nothing here"):
        results = kilnsim.compare("ideal", "random-write", variants, keys, seeds=[1], jobs=1).results
    assert [results[name][0]["config"]["zns.host_layer"] for name in variants] == ["log", "log", "none"]
    alone = kilnsim.run("ideal", "random-write", ["zns"], keys | {"host.link_latency": "1us"})
    assert results[variants[1]][0]["zones"] == alone["zones"]


def test_random_devices_keep_the_properties():
    pinned = {"ftl.mapping": "zoned", "zns.host_layer": "log", "recovery.method": "scan"}
    assert [_core.check_seed(seed, pinned) for seed in range(24)] == [None] * 24


def test_copying_one_program_at_a_time_leaves_dies_idle():
    def iops(size, window):
        keys = CACHED | {"zns.host_copy_size": size, "zns.host_copy_window": window}
        return run({**WRITES, "requests": 5000}, keys=keys)["host.iops"]

    one_program = iops("16KiB", "16KiB")
    assert iops("16KiB", "1MiB") > one_program
    assert iops("256KiB", "16KiB") > one_program


def test_zones_emptied_at_rest_spare_a_burst_its_waits():
    def latency(zones):
        keys = CACHED | {"idle.policy": "timeout", "zns.host_idle_zones": zones}
        bursts = {
            "pattern": "random",
            "requests": 4000,
            "rate": 40_000,
            "burst_requests": 1000,
            "burst_gap": "10s",
        }
        return run(bursts, keys=keys)["latency.write.mean_us"]

    assert latency(4) < latency(0)


def test_each_log_keeps_a_zone_open():
    def open_zones(logs):
        flows = [{**WRITES, "requests": 5000, "stream": stream} for stream in (1, 2)]
        return run(*flows, keys=CACHED | {"zns.host_logs": logs})["zones"]["most_open"]

    assert open_zones(2) == open_zones(1) + 1

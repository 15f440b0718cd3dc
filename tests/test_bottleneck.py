"""Each verdict is tested by removing its cause: a change to a key that it names must speed the run up."""

import pytest

import kilnsim
from kilnsim.config.parameters import parameters
from kilnsim.results.bottleneck.causes import CAUSES, SLOT_KEYS

pytestmark = pytest.mark.filterwarnings("ignore:ftl.spare does nothing here:kilnsim.KilnsimWarning")

EIGHT_DIES = {"nand.channels": 2, "nand.dies_per_channel": 4, "nand.blocks_per_plane": 32, "ftl.spare": 0.3}
READS = {"read_fraction": 1, "queue_depth": 128, "requests": 2000}
WRITES = {"queue_depth": 128, "requests": 2000}
ONE_READER, SPARSE_READS = READS | {"queue_depth": 1}, {"read_fraction": 1, "rate": 100, "requests": 200}
NVME = {"host.interface": "nvme"}
ZONES = {"ftl.mapping": "zoned", "zns.dies": 1}


def case(name, state, flow, keys, fix, start="full"):
    return pytest.param(name, state, flow, keys, fix, start, id=f"{name}-{state}")


CASES = [
    case("flash_reads", "saturated", READS, {}, {"nand.read_latency": "12us"}),
    case("flash_programs", "saturated", WRITES, {}, {"nand.program_latency": "100us"}, "empty"),
    case("gc", "saturated", WRITES, {"ftl.spare": 0.25}, {"ftl.spare": 0.5}, "steady"),
    case(
        "channels",
        "saturated",
        READS,
        {"nand.channel_bandwidth": "100MB/s"},
        {"nand.channel_bandwidth": "1GB/s"},
    ),
    case(
        "link",
        "saturated",
        READS,
        NVME | {"nvme.lanes": 1, "nvme.lane_bandwidth": "400MB/s"},
        {"nvme.lanes": 4},
    ),
    case(
        "bandwidth_cap",
        "saturated",
        READS,
        {"host.sustained_bandwidth": "99MB/s"},
        {"host.sustained_bandwidth": "1GB/s"},
    ),
    case("firmware", "saturated", READS, {"firmware.read_command": "10us"}, {"firmware.cores": 4}),
    case("host_driver", "saturated", READS, {"host.submit_time": "10us"}, {"host.submit_time": "1us"}),
    case("ecc", "saturated", READS, {"ecc.decode_time": "3us"}, {"ecc.decode_time": "1us"}),
    case(
        "read_retry", "saturated", READS, {"errors.fresh": 0.03, "ecc.limit": 0.005}, {"errors.fresh": 0.001}
    ),
    case(
        "mapping_cache",
        "saturated",
        READS | {"read_fraction": 0.9},
        {"ftl.mapping": "dftl", "dftl.cache_size": "64B", "nand.blocks_per_plane": 512},
        {"dftl.cache_size": "4MiB", "dftl.line_entries": 1024},
    ),
    case("write_buffer", "saturated", WRITES, {"cache.size": "8KiB"}, {"cache.size": "256KiB"}, "empty"),
    case("uneven_dies", "unsaturated", WRITES | {"pattern": "sequential"}, ZONES, {"zns.dies": 8}, "empty"),
    case(
        "host_gc",
        "unsaturated",
        WRITES,
        ZONES | {"zns.host_layer": "log", "ftl.spare": 0.2},
        {"ftl.spare": 0.6},
        "steady",
    ),
    case(
        "throttling",
        "saturated",
        READS,
        {"thermal.model": "lumped", "thermal.ambient": 75},
        {"thermal.ambient": 30},
    ),
    case("power_cap", "saturated", READS, {"energy.read": "10uJ", "power.caps": "1W"}, {"power.caps": "9W"}),
    case("flash_reads", "shallow_queue", ONE_READER, {}, {"flow.queue_depth": 8}),
    case(
        "firmware",
        "shallow_queue",
        ONE_READER,
        {"firmware.read_command": "60us"},
        {"firmware.read_command": "9us"},
    ),
    case("flash_reads", "shallow_queue", READS, NVME | {"nvme.queue_depth": 2}, {"nvme.queue_depth": 32}),
    case("flash_reads", "unsaturated", ONE_READER | {"think_time": "8us"}, {}, {"nand.read_latency": "12us"}),
    case("flash_reads", "light_load", SPARSE_READS, {}, {"nand.read_latency": "12us"}),
    case(
        "wake_up",
        "light_load",
        SPARSE_READS,
        {"power.sleep_after": "1ms", "power.wake_time": "1ms"},
        {"power.sleep_after": "1s"},
    ),
    case(
        "memory",
        "unsaturated",
        WRITES,
        {"cache.size": "32MiB", "cache.latency": "9us"},
        {"cache.latency": "1us"},
    ),
]


def run(flow, keys, start="full", **options):
    return kilnsim.run("ideal", {"precondition": start, "flow": [flow]}, (), EIGHT_DIES | keys, **options)


@pytest.mark.parametrize(("name", "state", "flow", "keys", "fix", "start"), CASES)
def test_a_key_that_the_verdict_names_removes_its_cause(name, state, flow, keys, fix, start):
    before, after = run(flow, keys, start), run(flow, keys | fix, start)
    assert (before["bottleneck.name"], before["bottleneck.state"]) == (name, state)
    named = set(before["bottleneck.keys"].split(", "))
    assert fix.keys() <= named
    assert {key for key in named if not key.startswith("flow.")} <= before["config"].keys()
    if state == "light_load":
        assert after["latency.all.mean_us"] < before["latency.all.mean_us"] / 1.5
    else:
        assert after["host.iops"] > 1.5 * before["host.iops"]
    assert f"Bottleneck: {before['bottleneck.why']}" in " ".join(str(before).split())


def test_a_die_that_mostly_moves_data_is_held_by_its_channel():
    """Each read holds its die for 25 µs of sensing and 75 of transfer."""
    keys = {"nand.dies_per_channel": 1, "nand.channel_bandwidth": "54.6MB/s"}
    assert run(READS, keys)["bottleneck.name"] == "channels"


def test_a_second_saturated_resource_is_named_though_nothing_waits_there():
    """The dies can do 320,000 reads a second, and the firmware 333,000."""
    result = run(READS | {"pattern": "sequential"}, {"firmware.read_command": "3us"})
    assert (result["bottleneck.name"], result["bottleneck.state"]) == ("mixed", "saturated")


def test_busy_dies_with_unused_planes_name_the_queue_depth():
    keys = {
        "nand.planes_per_die": 8,
        "nand.multi_plane": "any-page",
        "nand.blocks_per_plane": 16,
        "ftl.spare": 0.4,
    }
    before, after = (run(READS | {"queue_depth": depth}, keys) for depth in (40, 400))
    assert before["bottleneck.state"] == "saturated"
    assert "flow.queue_depth" in before["bottleneck.keys"]
    assert after["host.iops"] > 1.5 * before["host.iops"]


def test_each_key_of_a_cause_exists():
    known = {*parameters(), *(f"flow.{key}" for key in parameters(of_flows=True))}
    assert {key for cause in CAUSES.values() for key in cause.keys.split()} | set(SLOT_KEYS) <= known


def test_utilisations_by_hand_leave_out_idle_time():
    """A read takes 10 µs of firmware, 25 on one of the 8 dies, and holds that for 5 more on one of 2 channels."""
    keys = {"firmware.read_command": "10us", "nand.channel_bandwidth": "819.2MB/s"}
    result = run({"read_fraction": 1, "pattern": "sequential", "think_time": "1ms", "requests": 80}, keys)
    expected = {"active_s": 80 * 40e-6, "firmware": 10 / 40, "dies": 30 / 40 / 8, "channel": 5 / 40 / 2}
    assert {key: result["utilisation"][key] for key in expected} == pytest.approx(expected)
    assert result["die_time.reads"] == 1


def test_a_burst_into_the_cache_is_not_blamed_on_the_dies_that_empty_it_afterwards():
    result = run(WRITES, {"cache.size": "32MiB", "firmware.write_command": "1us"})
    assert result["nand.die_utilisation"] > 0.9
    assert (result["bottleneck.name"], result["utilisation.dies"]) == ("firmware", 0)


def test_causes_of_like_size_are_no_single_bottleneck():
    result = run(SPARSE_READS, {"firmware.read_command": "25us", "host.link_latency": "25us"})
    assert result["bottleneck.name"] == "mixed"
    assert {"firmware.read_command", "host.link_latency", "nand.read_latency"} <= set(
        result["bottleneck.keys"].split(", ")
    )


def test_an_untimed_run_has_none():
    result = run(READS, {}, untimed=True)
    assert result["bottleneck.name"] is result["utilisation.dies"] is None
    assert "untimed" in result.why_null("bottleneck.name")
    assert "Bottleneck" not in str(result)

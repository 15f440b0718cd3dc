"""A zoned device against a real drive, and its size. tests/native/zones.cpp has the rules and the sums by hand."""

import polars as pl
import pytest

import kilnsim

MIB = 1 << 20
ZNS_A = {"nand.pages_per_block": 1077, "nand.blocks_per_plane": 40}
READ = {"flow": [{"read_fraction": 1, "requests": 1}]}


@pytest.mark.filterwarnings("ignore:.*finishing it programs the rest")
@pytest.mark.parametrize(("operation", "measured_us"), [("reset", 8144), ("finish", 681_053)])
def test_a_quarter_full_zone_takes_as_long_as_on_the_drive(operation, measured_us):
    rows = [(0, "write", at * MIB, MIB) for at in range(269)] + [(10**9, operation, 0, 0)]
    trace = pl.DataFrame(rows, schema=["time_ns", "op", "offset", "size"], orient="row")
    workload = {"precondition": "empty", "flow": [{"trace": trace, "zone_size": "2GiB"}]}
    result = kilnsim.run("nvme-tlc", workload, ["zns"], ZNS_A)
    assert result[f"zones.{operation}.mean_us"] == pytest.approx(measured_us, rel=0.15)


@pytest.mark.parametrize(("depth", "measured_iops"), [(1, 65_680), (2, 111_654), (4, 132_168)])
def test_appends_are_as_fast_as_on_the_drive(depth, measured_iops):
    flow = {"pattern": "sequential", "append": True, "queue_depth": depth, "requests": 5000}
    result = kilnsim.run("nvme-tlc", {"precondition": "empty", "flow": [flow]}, ["zns"], ZNS_A)
    assert result["host.write_iops"] == pytest.approx(measured_iops, rel=0.1)


def test_the_spare_comes_out_of_the_zones():
    few, many = (kilnsim.run("ideal", READ, ["zns"], {"zns.spare": share}) for share in (0.25, 0))
    assert many["zones.count"] - few["zones.count"] == 1024 / 4
    assert many["capacity_bytes"] == many["zones.count"] * 64 * 4096


def test_the_host_layer_has_most_of_the_conventional_device_s_spare():
    result = kilnsim.run("phone-ufs", READ, ["zns"], {"zns.host_layer": "log"})
    assert result["zones.host_layer.spare"] > 0.07 - 10 / 683  # the device keeps ten blocks of each plane


def test_the_host_layer_s_copies_go_past_writebooster():
    keys = {
        "nand.cell": "tlc",
        "nand.blocks_per_plane": 200,
        "ftl.spare": 0.2,
        "writebooster.user_space": "reduce",
    }
    workload = {"precondition": "steady", "flow": [{"rate": 5, "requests": 2000}]}
    result = kilnsim.run("ideal", workload, ["zns", "writebooster"], keys)
    assert result["zones.host_layer.bytes_copied"] > result["host.bytes_written"]
    assert result["schemes.writebooster.buffered_bytes"] == pytest.approx(
        result["host.bytes_written"], rel=0.1
    )


def test_copies_that_are_left_out_of_the_figures_take_no_migration_with_them():
    keys = {
        "nand.cell": "tlc",
        "nand.blocks_per_plane": 200,
        "ftl.spare": 0.2,
        "writebooster.user_space": "reduce",
    }
    burst = {"rate": 5000, "burst_requests": 300, "burst_gap": "10s", "requests": 350}
    workload = {"precondition": "steady", "warmup_requests": 250, "flow": [burst]}
    result = kilnsim.run("ideal", workload, ["zns", "writebooster"], keys)
    assert result["window.left_out_bytes_programmed"] > 0
    assert result["nand.bytes_programmed_by_cause.migration"] == result["migration.units_moved"] * 4096 > 0


@pytest.mark.parametrize(
    ("device", "keys", "words"),
    [
        ("phone-ufs", {"zns.dies": 3}, "divide the device's 8 dies"),
        ("phone-ufs4", {"zns.dies": 1}, 'ftl.allocation = "dynamic"'),
        ("ideal", {"zns.zone_capacity": "1GiB"}, "too small for a zone of 1GiB"),
        ("ideal", {"zns.max_open": 20}, "raise zns.max_active"),
        ("ideal", {"host.logical_units": ["50%", "rest"]}, "zns.conventional_unit"),
        ("phone-ufs", {"ftl.partitions": ["channels=0", "channels=1"]}, "do not combine"),
    ],
)
def test_an_impossible_shape_is_refused(device, keys, words):
    with pytest.raises(kilnsim.InputError, match=words):
        kilnsim.run(device, READ, ["zns"], keys)

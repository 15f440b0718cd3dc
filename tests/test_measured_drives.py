"""Some of the measurements that the presets were fitted to, on small devices. The study has all, at full size."""

import pytest

import kilnsim
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.fitting import compare, read_measurements
from kilnsim.calibrate.drive.reads_under_writes import Mix
from kilnsim.calibrate.drive.smaller import with_fewer_blocks
from kilnsim.config.device import configure
from kilnsim.support.files import bundled

pytestmark = pytest.mark.filterwarnings("ignore:WriteBooster has no buffer")

TABLES = {"nvme-tlc": "zns-a-under-writes"}


@pytest.mark.parametrize(
    ("preset", "kind", "chosen", "percent"),
    [
        ("nvme-tlc", "reads-under-writes", slice(0, None, 4), {"read_mean_us": 30, "write_iops": 5}),
        (
            "samsung-pm9a3",
            "reads-under-writes",
            slice(3),
            {"read_mean_us": 10, "read_p99_us": 25, "write_iops": 5},
        ),
        ("samsung-980-pro", "random-reads", slice(6, None, 6), {"iops": 10}),
        ("samsung-980-pro", "power", slice(8), {"power_w": 15, "mb_s": 15}),
        ("samsung-980-pro", "power-states", slice(1, None, 4), {"power_w": 15, "mb_s": 15}),
        (
            "samsung-980-pro",
            "slc-cache",
            slice(1),
            dict.fromkeys(("cache_share", "cache_mb_s", "after_cache_mb_s"), 15),
        ),
    ],
)
def test_a_preset_meets_its_measurements(preset, kind, chosen, percent):
    table = bundled("validation") / "devices" / f"{TABLES.get(preset, preset)}.csv"
    of_kind, rows = next(each for each in read_measurements([table]).items() if each[0].name == kind)
    bench = of_kind.stand_in(Bench(configure(preset).settings))
    points = [point for row in rows[chosen] for point in compare(of_kind, row, bench)]
    assert {point.figure for point in points} == percent.keys()
    assert [point for point in points if abs(point.error) > percent[point.figure]] == []


@pytest.mark.parametrize(("offered", "measured_us"), [(1000, 3447), (3000, 92_533)])
def test_deep_reads_beside_writes_to_zones(offered, measured_us):
    """Within 1.5 s, each writer resets a zone."""
    mix = Mix(1 << 20, 32, 4, "sequential", offered, read_depth=128)
    result = kilnsim.run("nvme-tlc", mix.workload(seconds=1.5), ["zns"], {"nand.blocks_per_plane": 100})
    assert result["latency.read.mean_us"] == pytest.approx(measured_us, rel=0.3)


def test_saturated_reads_do_not_depend_on_the_number_of_writers():
    bench = with_fewer_blocks(Bench(configure("samsung-pm9a3").settings))
    result = bench.run(Mix(4096, 384, probe_iops=5000).workload(seconds=0.5))
    assert result["latency.read.mean_us"] == pytest.approx(953, rel=0.1)


@pytest.mark.parametrize(
    ("preset", "size"), [("samsung-pm9a3", 960_197_124_096), ("samsung-980-pro", 1_000_204_886_016)]
)
def test_the_capacity_is_the_drive_s(preset, size):
    result = kilnsim.run(preset, {"precondition": "empty", "flow": [{"requests": 1}]})
    assert result["capacity_bytes"] == pytest.approx(size, rel=1e-5)

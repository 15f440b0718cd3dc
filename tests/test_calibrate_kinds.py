"""Fits of latency under writes, SLC caches and power to sums by hand, and the readers of their trials."""

import json

import numpy as np
import pytest

from kilnsim import InputError, KilnsimWarning, _core
from kilnsim.calibrate import calibrate_drive, write_jobs
from kilnsim.calibrate.drive.fitting import read_measurements
from kilnsim.calibrate.drive.slc_cache import phases

pytestmark = pytest.mark.filterwarnings("ignore:.*has no results of")


def fit(folder, text, start, **options):
    (folder / "drive.csv").write_text(text)
    return calibrate_drive("ideal", folder / "drive.csv", start, **options)


def number(calibration, key):
    return _core.numbers_of(key, calibration.device[key])


def test_reads_beside_writes_give_the_pulse(tmp_path):
    """A read finds its die programming for the writes' share of the time, and then waits half a pulse."""
    text = (
        "kind,request_bytes,queue_depth,distribution,offered_iops,poisson,probe_iops,read_mean_us,held_out\n"
    )
    for rate, held_out in ((50, "no"), (100, "yes"), (150, "no")):
        mean = 25 + rate * 0.005 * (250 / 2 + 5)
        text += f"reads-under-writes,4096,8,sequential,{rate},no,997,{mean},{held_out}\n"
    found = fit(tmp_path, text, {"nand.program_latency": "5ms"}, keep=["nand.program_resume_time"])
    assert number(found, "nand.program_pulse") == pytest.approx([250_000], rel=0.15)
    assert found.errors("held_out")["worst_percent"] < 5


def test_reads_behind_saturating_writes_give_the_backlog(tmp_path):
    text = "kind,request_bytes,queue_depth,distribution,read_mean_us,write_iops\n"
    text += f"reads-under-writes,4096,40,sequential,{30 * 2000},500\n"
    found = fit(tmp_path, text, {"nand.program_latency": "2ms"}, keep=["nand.read_latency"])
    assert number(found, "firmware.write_backlog") == pytest.approx([10.5 * 4096], rel=0.1)


@pytest.mark.parametrize(("mean", "suspends"), [(25 + 2000 / 2, "false"), (25 + 100 / 2 + 5, "true")])
def test_saturated_reads_tell_whether_programs_are_suspended(tmp_path, mean, suspends):
    """The die is always programming, so a read waits for half a program, or for half a pulse."""
    text = "kind,request_bytes,queue_depth,distribution,probe_iops,read_mean_us,write_iops\n"
    text += f"reads-under-writes,4096,32,sequential,97,{mean},498\n"
    start = {"nand.program_latency": "2ms", "nand.suspend_programs": True, "nand.program_pulse": "100us"}
    start |= {"nand.program_suspend_time": "5us", "nand.suspend_when_saturated": suspends == "false"}
    found = fit(tmp_path, text, start, keep=["nand.read_latency", "nand.program_pulse"])
    assert found.device["nand.suspend_when_saturated"] == suspends
    assert found.errors("fitted")["worst_percent"] < 10


def test_a_step_in_latency_gives_the_slow_path(tmp_path):
    text = "kind,request_bytes,queue_depth,iops\n"
    text += "".join(
        f"random-reads,{size},1,{1e6 / us}\n" for size, us in ((1024, 40), (2048, 40), (4096, 100))
    )
    found = fit(tmp_path, text, {}, hold_out=False)
    assert number(found, "firmware.long_read") == [4096]
    assert number(found, "firmware.long_read_delay") == pytest.approx([60_000], rel=0.02)
    assert number(found, "nand.read_latency") == pytest.approx([40_000], rel=0.02)


@pytest.mark.parametrize("start", [{}, {"energy.program": "10uJ", "power.caps": "9W,8W"}])
def test_power_gives_the_energies_and_a_state_s_rate_its_cap(tmp_path, start):
    """On two dies: 2 W, 1 nJ for a byte on the link, and 50 uJ for a program."""
    read, write = 4.096e-6, 54.096e-6
    text = (
        "kind,operation,request_bytes,queue_depth,power_state,power_w,mb_s,held_out\npower,idle,,,,0.5,,no\n"
    )
    for operation, size, rate, joules in (
        ("randread", 512, 40_000, read / 8),
        ("randread", 4096, 40_000, read),
        ("write", 4096, 5000, write),
    ):
        text += f"power,{operation},{size},1,,{2 + rate * joules},,no\n"
    text += "power-states,write,4096,4,2,,8.192,no\n"
    text += f"power-states,write,8192,1,2,{2 + 2000 * write},8.192,yes\n"
    found = fit(tmp_path, text, {"nand.channels": 2} | start)
    assert number(found, "power.idle") == [0.5]
    assert number(found, "energy.program") == pytest.approx([50e-6], rel=0.05)
    assert number(found, "power.caps") == pytest.approx([100, 100, 2 + 2000 * write], rel=0.005)
    assert found.errors("held_out")["worst_percent"] < 3


def test_a_fill_gives_the_cache_and_the_pace_of_its_flush(tmp_path):
    """On each of 8 dies a page takes 40 us, and then 200 and half a flush of 25 + 200 + 64 / 32."""
    text = "kind,request_bytes,queue_depth,fill,cache_share,cache_mb_s,after_cache_mb_s\n"
    text += f"slc-cache,4096,16,0.4,0.1,{8 * 4096 / 40},{8 * 4096 / (200 + 227 / 2)}\n"
    start = {
        "nand.cell": "tlc",
        "nand.channels": 8,
        "nand.pages_per_block": 96,
        "nand.blocks_per_plane": 100,
        "ftl.spare": 0.2,
    }
    start |= {"nand.read_latency": "25us", "nand.program_latency": "200us", "nand.erase_latency": "64us"}
    start |= {
        "ftl.cell_mode": "writebooster",
        "slc_mode.program_latency": "60us",
        "nand.pages_per_program": 1,
    }
    found = fit(tmp_path, text, start, keep=["nand.program_latency"])
    assert number(found, "writebooster.busy_flush") == pytest.approx([0.5], rel=0.1)
    assert number(found, "slc_mode.program_latency") == pytest.approx([40_000], rel=0.05)


def test_phases_of_a_fill():
    seconds = np.arange(1.0, 101)
    written = np.cumsum(np.select([seconds <= 10, seconds <= 70], [400e6, 100e6], 200e6))
    assert phases(seconds, written, 16e9) == pytest.approx(
        {"cache_share": 0.25, "cache_mb_s": 400, "after_cache_mb_s": 100, "mb_s": 160}
    )
    wavering = np.cumsum(100e6 + 5e6 * np.cos(seconds / 5))
    assert phases(seconds, wavering, 1e10).keys() == {"mb_s"}


BEGAN = 1_700_000_000


@pytest.fixture
def measured(tmp_path):
    """As the script leaves it, on a drive with the power states 0 and 1. The meter reads 1 W idle, and then 3."""
    moved = {"iops": 500.0, "bw_bytes": 2e6, "runtime": 20_000, "io_bytes": 16_000 << 20}
    moved |= {"lat_ns": {"mean": 90_000}, "clat_ns": {"percentile": {"99.000000": 300_000}}}
    write_jobs(tmp_path)
    for trial in ("random-reads", "reads-under-writes", "slc-cache", "power", "power-states"):
        (results := tmp_path / "results" / trial).mkdir(parents=True)
        for job in (job for job in (tmp_path / "jobs" / trial).iterdir() if not job.stem.endswith("-2")):
            jobs = [{"read": moved, "write": moved}] * (job.read_text().count("\n[") - 1)
            report = {"timestamp_ms": 1000 * (BEGAN + 60), "jobs": jobs}
            (results / f"{job.stem}.json").write_text(json.dumps(report))
    (tmp_path / "results/power/idle.txt").write_text(f"{BEGAN}\n")
    log = [f"{1000 * second}, {1024 * (400 if second <= 4 else 100)}, 1, 0, 0\n" for second in range(1, 149)]
    (tmp_path / "results/slc-cache/rate_bw.log").write_text("".join(log))
    samples = [f"{BEGAN + second};{'1,0' if second < 30 else '3,0'}\r\n" for second in range(70)]
    (tmp_path / "power.csv").write_text("Time_s;Power_W\r\n" + "".join(samples))
    return tmp_path


def figures_by_kind(folder):
    return {kind.name: [row.measured for row in rows] for kind, rows in read_measurements([folder]).items()}


def test_the_trials_are_read(measured):
    found = figures_by_kind(measured)
    assert found["random-reads"] == [{"iops": 500}] * 24
    assert found["reads-under-writes"] == [{"read_mean_us": 90, "read_p99_us": 300, "write_iops": 500}] * 6
    assert found["power"] == [{"power_w": 1}] + [{"mb_s": 2, "power_w": 3}] * 10
    assert found["power-states"] == [{"mb_s": 2, "power_w": 3}] * 3
    half, whole = found["slc-cache"]
    assert [half[name] for name in ("cache_share", "cache_mb_s", "after_cache_mb_s")] == pytest.approx(
        [0.1, 400 * 1.048576, 100 * 1.048576]
    )
    assert whole == pytest.approx({"mb_s": 16_000 * 1.048576 / 148})


def test_without_a_meter_there_are_only_rates(measured):
    (measured / "power.csv").unlink()
    found = figures_by_kind(measured)
    assert (found["power"], "power-states" in found) == ([{"mb_s": 2}] * 10, False)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("power.csv", "17000", "", "must be Unix time"),
        ("power.csv", ",0\r", "000\r", "give power_w in watts"),
        ("results/slc-cache/rate_bw.log", "102400", "51200", "adds up to"),
        ("results/random-reads/measure.json", "500.0", "0", "moved nothing"),
    ],
)
def test_logs_that_are_refused(measured, file, old, new, message):
    (measured / file).write_bytes((measured / file).read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=message):
        read_measurements([measured])


def test_a_meter_s_damaged_lines_can_be_skipped(measured):
    whole = read_measurements([measured])
    with (measured / "power.csv").open("a") as log:
        log.write(f"{BEGAN + 50};n/a\r\n")
    with pytest.raises(InputError, match="--skip-damaged"):
        read_measurements([measured])
    with pytest.warns(KilnsimWarning, match="left out 1 damaged"):
        assert read_measurements([measured], skip_damaged=True) == whole

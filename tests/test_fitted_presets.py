"""The fitted presets still meet their measurements. The study `devices` repeats the fits, which takes minutes."""

from statistics import fmean

import polars as pl
import pytest

import kilnsim
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.fitting import compare, read_measurements
from kilnsim.calibrate.fio_jobs import SimulatedJob
from kilnsim.calibrate.fio_results import Job, read_jobs
from kilnsim.config.device import configure
from kilnsim.support.files import bundled
from kilnsim.traces.trace import read_trace

JOBS = read_jobs(bundled("validation") / "devices" / "zns-a.csv")


def nvme_iops(job):
    return SimulatedJob(job).simulate(Bench(configure("nvme-tlc").settings)).simulated


def measured(size, depth):
    return next(job.iops for job in JOBS if (job.read_fraction, job.size, job.depth) == (1, size, depth))


@pytest.mark.parametrize("job", JOBS, ids=lambda job: SimulatedJob(job).name)
def test_nvme_tlc(job):
    assert nvme_iops(job) == pytest.approx(job.iops, rel=0.1 if job.read_fraction else 0.05)


def test_nvme_tlc_at_sizes_that_were_not_measured():
    """One read's time is a line in its size, and many share the bandwidth that reads of 16 KiB fill."""
    on_the_line = 2 / 3 / measured(4096, 1) + 1 / 3 / measured(16384, 1)
    assert 1 / nvme_iops(Job("random", 1, 8192, 1, 1)) == pytest.approx(on_the_line, rel=0.03)
    for size in (8192, 65536, 131072):
        rate = size * nvme_iops(Job("random", 1, size, 256, 1))
        assert rate == pytest.approx(16384 * measured(16384, 256), rel=0.05)


def test_nexus5_emmc_is_slower_after_50_ms_of_idleness():
    trace = pl.DataFrame({"time_ns": [0, 2 * 10**6, 53 * 10**6], "op": "read", "offset": 0, "size": 4096})
    log = kilnsim.run("nexus5-emmc", trace, log_requests=True).requests
    _, awake, asleep = log["completed_ns"] - log["taken_ns"]
    assert asleep > 1.5 * awake


@pytest.mark.filterwarnings("ignore::kilnsim.KilnsimWarning")
def test_nexus5_emmc(shared):
    errors, read_errors = [], []
    for path in sorted((shared / "traces/nexus5").glob("log*")):
        trace = pl.concat(read_trace(path))
        took_us = (trace["complete_ns"] - trace["issue_ns"]).mean() / 1000
        reads = trace.filter(op="read")
        read_us = (reads["complete_ns"] - reads["time_ns"]).mean() / 1000
        result = kilnsim.run("nexus5-emmc", path)
        errors.append(abs(result["service.mean_us"] / took_us - 1))
        read_errors.append(abs(result["latency.read.mean_us"] / read_us - 1))
    assert fmean(errors) < 0.1
    assert fmean(read_errors) < 0.2


def test_ufs21_measured_falls_with_the_range_unless_hpb_is_on():
    def mb_per_s(span, schemes):
        flow = {"read_fraction": 1, "queue_depth": 16, "span": span, "requests": 5000}
        return kilnsim.run("ufs21-measured", {"flow": [flow]}, schemes)["host.mb_per_s"]

    for schemes, narrow, wide in (([], 300.87, 153.25), (["hpb"], 294.8, 277.4)):
        rates = mb_per_s("1GiB", schemes), mb_per_s("32GiB", schemes)
        assert (*rates, rates[1] / rates[0]) == pytest.approx((narrow, wide, wide / narrow), rel=0.1)


UFS4_JOBS = [
    ("sequential", 1, "128KiB"),
    ("sequential", 0, "128KiB"),
    ("random", 1, "4KiB"),
    ("random", 0, "4KiB"),
]
UFS4_IOPS = {
    1: (8 * 542, 8 * 479, 6100, 11_000),
    2: (8 * 1358, 8 * 548, 13_000, 21_000),
    32: (8 * 1355, 8 * 553, 142_000, 120_000),
}


@pytest.mark.parametrize("depth", UFS4_IOPS)
def test_ufs4_measured(depth):
    for (pattern, read_fraction, size), iops in zip(UFS4_JOBS, UFS4_IOPS[depth], strict=True):
        flow = {"pattern": pattern, "read_fraction": read_fraction, "size": size, "span": "1GiB"}
        result = kilnsim.run("ufs4-measured", {"flow": [flow | {"queue_depth": depth, "requests": 3000}]})
        assert result["host.iops"] == pytest.approx(iops, rel=0.15)


@pytest.mark.parametrize(("schemes", "mib_s"), [([], 556), (["writebooster"], 1568), (["slc-cache"], 1568)])
def test_ufs4_measured_with_and_without_its_buffer(schemes, mib_s):
    flow = {"pattern": "sequential", "size": "1MiB", "queue_depth": 32, "requests": 1024}
    assert kilnsim.run("ufs4-measured", {"flow": [flow]}, schemes)["host.iops"] == pytest.approx(
        mib_s, rel=0.15
    )


@pytest.mark.parametrize(
    ("distribution", "fill", "bar"),
    [("random", 1, 0.05), ("random", 0.5, 0.05), ("zipf:1", 1, 0.15), ("zoned:0/60:100/40", 1, 0.15)],
)
def test_micron_7450_max_on_shorter_blocks(distribution, fill, bar):
    ((kind, rows),) = read_measurements([bundled("validation") / "devices" / "micron-7450-max.csv"]).items()
    row = next(
        row for row in rows if (row.conditions.distribution, row.conditions.fill) == (distribution, fill)
    )
    points = compare(kind, row, kind.stand_in(Bench(configure("micron-7450-max").settings)))
    assert [point.simulated for point in points] == pytest.approx(list(row.measured.values()), rel=bar)

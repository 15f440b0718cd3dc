"""A steady device under other than small uniform writes, against formulas and against one that was written for long."""

import pytest

import kilnsim
from kilnsim import KilnsimWarning

SMALL = {"nand.blocks_per_plane": 256, "nand.pages_per_block": 32, "ftl.spare": 0.15}
UNITS = round(256 * 32 * 0.85)
SKEWED = {"pattern": "hot-cold", "hot_space": 0.1, "hot_requests": 0.9, "scatter": "4KiB"}
BY_AGE = {"ftl.cleaning": "cost-benefit"}


def run(*flows, keys=None, schemes=(), requests=3000, **options):
    workload = {"precondition": "steady", "flow": [{"requests": requests, **flow} for flow in flows]}
    return kilnsim.run("ideal", workload, schemes, SMALL | (keys or {}), **options)


@pytest.mark.parametrize(
    ("schemes", "keys"),
    [([], BY_AGE), (["dac"], BY_AGE), (["zns"], {"zns.host_cleaning": "cost-benefit"})],
)
def test_a_short_run_gives_what_follows_a_long_warm_up(schemes, keys):
    def amplification(**options):
        return run(SKEWED, schemes=schemes, **{"keys": keys} | options)["write_amplification"]

    long_run = amplification(precondition="full", warmup_requests=20 * UNITS, requests=30_000, untimed=True)
    assert amplification() == pytest.approx(long_run, rel=0.07)
    assert amplification(keys=keys | {"sim.run_in": False}) > 1.2 * long_run


@pytest.mark.parametrize(
    "flow",
    [
        {"pattern": "sequential"},
        {"size": "32KiB"},
        {"sequential_fraction": 0.9},
        {"discard_fraction": 0.2},
        {"span": "2%"},
        {"next_pass": "repeats"},
    ],
    ids=str,
)
def test_so_does_one_whose_writes_are_not_skewed(flow):
    def amplification(**options):
        return run(flow, **options)["write_amplification"]

    long_run = amplification(warmup_requests=20 * UNITS, requests=30_000, untimed=True)
    assert amplification() == pytest.approx(long_run, rel=0.07)
    apart = 1.08 if "next_pass" in flow else 1.15  # a repeated pass is the nearest to uniform writes
    assert amplification(keys={"sim.steady_writes": "uniform"}, requests=300) > apart * long_run


def test_sequential_writes_stop_ageing_once_nothing_is_copied():
    result = run({"pattern": "sequential", "size": "16KiB"}, requests=100)
    assert result["write_amplification"] == 1
    assert 1 <= result["window.precondition_bytes"] / result["capacity_bytes"] <= 1.6


def test_hinted_logs_need_no_copies_and_their_baseline_has_the_same_history():
    log = {"pattern": "sequential", "span": "50%"}
    fast = log | {"rate": 800, "stream": 1, "requests": 16_000}
    slow = log | {"rate": 200, "stream": 2, "offset": "50%", "requests": 4000}
    hinted = run(fast, slow, schemes=["fdp"], keys={"fdp.handles": 3}, untimed=True)
    assert hinted["write_amplification"] == pytest.approx(1, abs=0.01)
    assert not hinted["schemes.fdp.still_sorting"]
    share = 0.2
    assert 1 < run(fast, slow, untimed=True)["write_amplification"] < 1 / (1 - share)


def test_flows_that_differ_only_in_their_place_are_uniform():
    halves = {"span": "50%"}, {"span": "50%", "offset": "50%"}
    assert run(*halves, requests=10)["window.precondition_bytes"] == 0


def test_it_wears_nothing_and_leaves_the_data_as_old_as_was_asked():
    keys = {"errors.per_year": 1e-3, "nand.initial_data_age": "365d", "nand.endurance": 2}
    result = run(SKEWED | {"rate": 0.001, "read_fraction": 0.5}, keys=keys, requests=6)
    assert result["window.precondition_bytes"] >= UNITS * 4096 / 2  # which takes it some eighty days
    assert result["wear.mean_erases"] < 0.02
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(1e-3, rel=0.01)


@pytest.mark.parametrize(
    ("schemes", "options"),
    [
        (["lfss"], {"power_cut": "50ms"}),
        (["lrfu", "dftl"], {}),
        (["zns"], {}),
        (["writebooster", "itex"], {"fill": 0.8}),
    ],
)
def test_the_data_is_all_there_afterwards(schemes, options):
    keys = {"cache.size": "64KiB", "ftl.spare": 0.3, "nand.cell": "mlc", "nand.read_latency": "25us,50us"}
    result = run(SKEWED | {"read_fraction": 0.5}, keys=keys, schemes=schemes, verify=True, **options)
    assert result["window.precondition_bytes"] > 0
    assert result["verify.reads_checked"] > 0 == result["verify.mismatches"]


@pytest.mark.parametrize(
    ("flow", "options"),
    [
        ({}, {}),
        (SKEWED | {"read_fraction": 1}, {}),
        (SKEWED, {"precondition": "used"}),
        (SKEWED, {"warmup_requests": UNITS + 100}),
        (SKEWED, {"keys": {"sim.steady_writes": "uniform"}}),
        (SKEWED | {"delay": "1ms"}, {}),
        ({"span": "40%"}, {"fill": 0.4}),
        ({"span": "90%"}, {}),
        ({"pattern": "sequential"}, {"fill": 0.5}),
        ({"pattern": "shuffled"}, {}),
        ({"discard_fraction": 1}, {}),
        ({"discard_first": True}, {}),
    ],
)
def test_other_runs_start_as_they_were_preconditioned(flow, options):
    window = run(flow, requests=10, untimed=True, **options)["window"]
    assert (window["precondition_bytes"], window["precondition_cut_short"]) == (0, False)


@pytest.mark.parametrize(("limit", "written"), [("1MiB", 0), ("28MiB", 28 << 20)])
def test_a_limit_that_is_too_low_is_named(limit, written):
    with pytest.warns(KilnsimWarning, match="sim.precondition_limit"):
        result = run(SKEWED, keys=BY_AGE | {"sim.precondition_limit": limit}, requests=10)
    assert result["window.precondition_bytes"] == written

"""The short cut to a skewed steady state on superblocks, against formulas and a device that was written for long."""

import math

import pytest
from replaying import replay, write

import kilnsim
from kilnsim import KilnsimWarning

BLOCKS, KEPT, SPARE = 100, 4, 0.3
DEVICE = {
    "nand.channels": 4,
    "nand.blocks_per_plane": BLOCKS,
    "nand.pages_per_block": 128,
    "ftl.allocation": "superblock",
    "ftl.spare": SPARE,
}
CACHE = {"cache.size": "1MiB", "cache.destage_level": 1}
ZIPF = {"pattern": "zipf", "zipf_exponent": 1}


def two_zones(space, share, **more):
    return {"pattern": "hot-cold", "hot_space": space, "hot_requests": share, "scatter": "4KiB", **more}


def run(*flows, keys=None, requests=8000, **options):
    workload = {"precondition": "steady", "flow": [{"requests": requests, **flow} for flow in flows]}
    return kilnsim.run("ideal", workload, overrides=DEVICE | (keys or {}), untimed=True, **options)


def of_uniform_writes(room_over_data):
    valid = 0
    for _ in range(500):
        valid = math.exp((valid - 1) * room_over_data)
    return 1 / (1 - valid)


@pytest.mark.parametrize(
    ("flow", "keys"),
    [
        (ZIPF, {}),
        (ZIPF, CACHE),
        (ZIPF | {"size": "8KiB", "offset": "20%"}, {"ftl.placement": "single-log"}),
        (two_zones(0.1, 0.9), {"ftl.parity_stripe": 15}),
        (
            {"pattern": "regions", "region_space": [0.1, 0.5], "region_requests": [3, 1]},
            {"ftl.cleaning": "fifo"},
        ),
    ],
)
def test_a_run_gives_what_follows_a_long_warm_up(flow, keys):
    aged = run(flow, keys=keys, requests=60_000)
    written = run(flow, keys=keys, requests=200_000, precondition="full", warmup_requests=900_000)
    assert aged["write_amplification"] == pytest.approx(written["write_amplification"], rel=0.06)


def test_data_that_is_never_rewritten_stays_where_the_fill_put_it():
    """The hot fifth lives in the over-provisioning alone, and no block of the fill is worth collecting."""
    expected = of_uniform_writes((SPARE - KEPT / BLOCKS) / (0.2 * (1 - SPARE)))
    result = run(two_zones(0.2, 1))
    assert result["write_amplification"] == pytest.approx(expected, rel=0.04)
    assert result["window.precondition_bytes"] == 0
    uniformly_aged = run(two_zones(0.2, 1), keys={"sim.steady_writes": "uniform"})
    assert uniformly_aged["write_amplification"] > 1.3 * expected


def test_a_span_within_the_fill_gains_the_room_that_it_has_left():
    expected = of_uniform_writes(1 + (SPARE - KEPT / BLOCKS) / (0.5 * (1 - SPARE)))
    assert run({"span": "50%"})["write_amplification"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"ftl.mapping": "dftl"},
        {"nand.bad_blocks": 0.02, "ftl.reserve_blocks": 2},
        CACHE | {"cache.overwrites": "append"},
    ],
)
def test_the_data_is_all_there_and_can_be_saved(keys, tmp_path):
    flow = ZIPF | {"read_fraction": 0.3, "span": "80%"}
    first = run(flow, keys=keys, fill=0.8, verify=True, save_state=tmp_path / "aged")
    reads = {"pattern": "sequential", "read_fraction": 1, "span": "80%", "passes": 1, "cache": "off"}
    again = kilnsim.run(
        "ideal", {"flow": [reads]}, overrides=DEVICE | keys, load_state=tmp_path / "aged", verify=True
    )
    assert first["verify.mismatches"] == again["verify.mismatches"] == 0
    assert (
        again["nand.reads_by_cause.host"]
        == again["host.reads"]
        == round(0.8 * (1 - SPARE) * BLOCKS * 4 * 128)
    )


@pytest.mark.parametrize(
    ("flows", "options"),
    [
        ([ZIPF, ZIPF], {}),
        ([ZIPF], {"fill": 0.5}),
        ([ZIPF, {"pattern": "sequential"}], {}),
        ([ZIPF], {"keys": {"ftl.cleaning": "cost-benefit"}}),
        ([ZIPF], {"keys": {"ftl.placement": "dac"}}),
    ],
)
def test_a_skew_that_cannot_be_worked_out_is_written(flows, options):
    result = run(*flows, requests=10, **options)
    assert result["window.precondition_bytes"] >= result["capacity_bytes"] / 2


@pytest.mark.parametrize(
    ("second", "keys"),
    [({}, {"sim.precondition_limit": "1MiB"}), ({"delay": "1ms"}, {"sim.steady_writes": "workload"})],
)
def test_a_skew_that_can_be_neither_is_named(second, keys):
    with pytest.warns(KilnsimWarning, match="has not reached the steady state"):
        run(ZIPF, ZIPF | second, keys=keys, requests=10)


@pytest.mark.parametrize(("overwrites", "programs"), [("merge", 2), ("append", 4)])
def test_a_buffer_that_is_appended_to_programs_every_write(overwrites, programs):
    cache = {"size": "64KiB", "destage_level": 1, "overwrites": overwrites}
    result = replay(write(0), write(1), write(0), write(0), cache=cache)
    assert result["nand.programs"] == programs


@pytest.mark.parametrize("allocation", ["dynamic", "static", "superblock"])
def test_a_nearly_empty_device_ages_with_all_its_data(allocation):
    """A unit at a time, this would take thousands of draws for each."""
    keys = {"nand.channels": 4, "nand.blocks_per_plane": 2000, "ftl.allocation": allocation}
    reads = {"pattern": "sequential", "read_fraction": 1, "span": "0.1%", "passes": 1}
    workload = {
        "precondition": "steady",
        "fill": 0.001,
        "flow": [reads, {"span": "0.1%", "requests": 3000, "after": [0]}],
    }
    result = kilnsim.run("ideal", workload, overrides=keys, verify=True)
    assert result["nand.reads_by_cause.host"] == result["host.reads"] > 400
    assert result["nand.erases"] > 0
    assert result["write_amplification"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("flow", [ZIPF, two_zones(0.1, 0.9)])
def test_a_run_too_short_for_a_heavy_skew_says_so(flow):
    with pytest.warns(KilnsimWarning, match="victims are by turns"):
        run(flow, requests=20)

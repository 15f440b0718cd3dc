"""Refresh and read reclaim, against counts by hand."""

import pytest
from replaying import PAGE, frame, read, replay, simulate, write

import kilnsim

pytestmark = pytest.mark.filterwarnings("ignore:nand.initial_data_age is beyond:kilnsim.KilnsimWarning")

S = 10**9
DAY = 86400 * S
NAND = {"blocks_per_plane": 64, "pages_per_block": 16}
SMALL = {"nand": NAND, "ftl": {"spare": 0.25}}  # 48 full blocks
SUPER = {
    "nand": NAND | {"channels": 2, "planes_per_die": 2},
    "ftl": {"spare": 0.25, "allocation": "superblock"},
}
IDLE = {"idle": {"policy": "timeout"}}
MONTHLY = {"refresh": {"period": "30d"}}


def weekly_reads(days):
    """A longer pause in a trace would be taken for a jump of its clock."""
    return [read(0, day * DAY) for day in (*range(1, days, 7), days)]


@pytest.mark.parametrize("idle", [{}, IDLE], ids=["forced", "in idle time"])
@pytest.mark.parametrize(("device", "planes"), [(SMALL, 1), (SUPER, 4)], ids=["blocks", "superblocks"])
def test_all_data_is_rewritten_once_a_period(device, planes, idle):
    result = replay(*weekly_reads(100), **device, **MONTHLY, **idle, errors={"per_year": 365.25e-6})
    assert (result["refresh.victims"], result["refresh.idle_victims"]) == (3 * 48, 3 * 48 * bool(idle))
    assert result["nand.bytes_programmed_by_cause.refresh"] == 3 * 48 * 16 * planes * PAGE
    assert result["nand.bytes_programmed"] == result["refresh.units_moved"] * PAGE
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(30e-6, rel=0.02)  # as refresh finds it
    assert "Refresh: " in str(result)


def test_an_idle_month_within_the_period_costs_nothing():
    requests = weekly_reads(29)
    plain, refreshed = (
        replay(*requests, **SMALL, **IDLE, **more, power={"idle": "1mW"}) for more in ({}, MONTHLY)
    )
    assert refreshed["nand"] == plain["nand"]
    assert refreshed["energy"] == pytest.approx(plain["energy"])


def test_warm_data_is_refreshed_sooner():
    warm = {"model": "lumped", "ambient": 55}  # a day counts as 24.7
    assert replay(read(0), read(1, 2 * DAY), **SMALL, **MONTHLY, thermal=warm)["refresh.victims"] == 48


def test_write_amplification_counts_it_and_an_open_block_is_not_left_out():
    result = replay(write(0, pages=20), *weekly_reads(70), precondition="empty", **SMALL, **MONTHLY)
    assert result["write_amplification_by_cause.refresh"] == 2
    assert result["write_amplification"] == 3


def test_a_block_in_slc_mode_migrates():
    nand = NAND | {"cell": "mlc"}
    keys = {"nand": nand, "ftl": {"spare": 0.4}, "slc_cache": {"size": "128KiB"}, "idle": {"policy": "none"}}
    requests = (write(0, pages=11), *weekly_reads(31))  # a full block, and an open one
    result = replay(*requests, precondition="empty", schemes=["slc-cache"], **keys, **MONTHLY)
    assert (result["refresh.migrations"], result["migration.units_moved"]) == (2, 11)


@pytest.mark.parametrize("untimed", [False, True])
@pytest.mark.parametrize("read_fraction", [1, 0.9, 0])
@pytest.mark.parametrize("device", [SMALL, SUPER], ids=["blocks", "superblocks"])
def test_a_device_that_is_never_idle_gets_it_done(device, read_fraction, untimed):
    """The host stays in its first 16 pages, on a device whose garbage collection is in the middle of a victim."""
    keys = device | IDLE | {"refresh.period": "3s"} | ({"sim.untimed_step": "500us"} if untimed else {})
    flow = {"read_fraction": read_fraction, "span": "64KiB", "queue_depth": 2, "duration": "5.9s"}
    result = simulate(
        "steady",
        untimed=untimed,
        device=keys
        | {"nand.read_latency": "100us", "nand.overtake_limit": 4, "sim.steady_writes": "uniform"},
        **flow,
    )
    units = result["capacity_bytes"] // PAGE
    assert result["refresh.idle_victims"] == 0
    assert result["refresh.units_moved"] <= units * 49 / 48  # an open block is as old as its first page
    assert result["refresh.units_moved"] + result["cleaning.units_moved"] >= units - 16
    assert result["refresh.units_moved"] > 0


def test_data_from_a_drawer_waits_for_idle_time_and_the_run_does_not_pay_for_it():
    old = SMALL | MONTHLY | {"nand": NAND | {"initial_data_age": "40d"}}
    assert replay(read(0), read(1, S), **old, **IDLE)["refresh.idle_victims"] == 48
    assert replay(read(0), read(1), **old, **IDLE)["refresh.victims"] == 0
    assert replay(read(0), read(1), **old)["refresh.victims"] == 1


@pytest.mark.parametrize("untimed", [False, True])
@pytest.mark.parametrize(("device", "planes"), [(SMALL, 1), (SUPER, 4)], ids=["blocks", "superblocks"])
def test_a_block_is_reclaimed_every_so_many_reads(device, planes, untimed):
    keys = device | {"read_reclaim.reads": 1000, "errors.per_100k_reads": 0.1}
    pace = {} if untimed else {"rate": 1000}
    result = simulate(untimed=untimed, device=keys, read_fraction=1, span="4KiB", requests=5500, **pace)
    assert (result["read_reclaim.victims"], result["read_reclaim.units_moved"]) == (5, 5 * 16 * planes)
    assert result["nand.bytes_programmed_by_cause.read_reclaim"] == result["nand.bytes_programmed"]
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(500e-6, rel=0.1)


def test_an_open_block_is_reclaimed_too():
    reads = [read(0, (1 + turn) * 10**7) for turn in range(25)]
    result = replay(write(0, pages=3), *reads, precondition="empty", **SMALL, read_reclaim={"reads": 12})
    assert (result["read_reclaim.victims"], result["write_amplification"]) == (2, 3)


def test_reclaim_finishes_a_victim_that_garbage_collection_has_left_half_done():
    """The writes leave one. A page is then read 40 times, and would need a retry from the 30th read of its block."""
    # Each block loses its first pages, and block 0 is the victim.
    writes = [write(turn % 48 * 16 + turn // 48, turn * 10**7) for turn in range(209)]
    reads = [read(15, 20 * S + turn * 10**7) for turn in range(40)]
    keys = {"errors": {"per_100k_reads": 0.5, "fresh": 0.005 - 30 * 5e-6}, "read_reclaim": {"reads": 10}}
    result = replay(*writes, *reads, nand=NAND, ftl={"spare": 0.25, "cleaning": "fifo"}, **keys)
    assert (result["errors.read_retries"], result["cleaning.victims"]) == (0, 1)


def test_a_loaded_device_finds_its_work_again(tmp_path):
    first = {"flow": [{"trace": frame([read(0, turn * DAY) for turn in range(21)])}]}
    kilnsim.run("ideal", first, overrides=SMALL, save_state=tmp_path / "worn.zip")
    second = {"flow": [{"trace": frame([read(100), read(100, 11 * DAY)])}]}
    keys = SMALL | MONTHLY | {"read_reclaim.reads": 20}
    result = kilnsim.run("ideal", second, overrides=keys, load_state=tmp_path / "worn.zip", verify=True)
    assert (result["read_reclaim.victims"], result["refresh.victims"]) == (1, 47)


@pytest.mark.parametrize(("celsius", "has_lifetime"), [(30, True), (70, False)])
def test_a_run_that_is_too_short_to_see_refresh_has_no_lifetime_where_refresh_matters(celsius, has_lifetime):
    """768 pages a month are 1.1 an hour, and at 70 C 136 times that, beside about 2,000 programs."""
    keys = SMALL | MONTHLY | {"thermal": {"model": "lumped", "ambient": celsius, "throttling": "none"}}
    flow = {"span": "25%", "arrivals": "even", "rate": 1000 / 3600, "requests": 1000}
    result = simulate("steady", device=keys, **flow)
    assert result["refresh.units_at_most"] == pytest.approx(
        1.07 * (1 if has_lifetime else 135.5), abs=1, rel=0.03
    )
    assert (result["lifetime.host_bytes_left"] is not None) == has_lifetime
    assert has_lifetime or "refresh is not in balance" in result.why_null("lifetime.host_bytes_left")

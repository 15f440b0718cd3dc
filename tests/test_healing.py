"""Self-healing flash, its heat manager, SWL and DHeating."""

import pytest
from replaying import US, latencies, read, replay, write

import kilnsim

MS = 1000 * US
SECOND = 1000 * MS
SMALL = {"nand.blocks_per_plane": 128, "nand.pages_per_block": 16, "ftl.spare": 0.2}
HEALING = SMALL | {"nand.self_healing": True, "nand.endurance": 40}
HOT_AND_COLD = {
    "pattern": "hot-cold",
    "hot_space": 0.02,
    "hot_requests": 0.9,
    "cold_order": "sequential",
    "span": "50%",
}


def wear_out(keys, until, schemes=(), **flow):
    return kilnsim.run("ideal", {"flow": [flow]}, schemes, keys, until=until, untimed=True, verify=True)


def after_switch_merges(count, *then, **healing):
    """Each merge, 100 ms after the last, erases a block whose first life is that one erase."""
    updates = [write(64 * block, 100 * MS * block, pages=64) for block in range(count + 1)]
    keys = {"nand": {"self_healing": True, "endurance": 1}, "healing": {"life_step": 0, **healing}}
    return replay(*updates, *then, schemes=["bast"], bast={"log_blocks": 1}, energy={"heating": "2J"}, **keys)


@pytest.mark.parametrize(
    ("keys", "erases", "heatings"),
    [
        ({}, 40 + 30 + 20 + 10, 3),
        ({"healing.life_step": 15}, 40 + 25 + 10, 2),
        ({"healing.max_heatings": 1}, 40 + 30, 1),
        ({"healing.heat_at": 0.5}, 20 + 15 + 10 + 10, 3),
    ],
)
def test_lives_shrink_and_the_block_retires_after_the_last(keys, erases, heatings):
    result = wear_out(HEALING | keys, "retired-block")
    assert result.series["max_erases"][-1] == erases
    assert result.heatings["block"].value_counts()["count"].max() == heatings


def test_heating_holds_the_die_and_costs_energy():
    result = after_switch_merges(1, read(9000, SECOND), time="2s")
    ends = 100 * MS + 1500 * US + 2 * SECOND
    assert latencies(result)[-1] == ends - SECOND + 25 * US
    assert result["breakdown.read.heating_us"] == (ends - SECOND) / US
    assert result["energy.heating_j"] == result["energy.total_j"] == 2


def test_lazy_heating_waits_for_idle_time_and_heats_one_block_at_a_time():
    result = after_switch_merges(2, read(0, 20 * SECOND), policy="lazy", idle_after="2s")
    idle_from = 0.2 + 0.0015 + 64 * 0.0002
    assert result.heatings["time_s"].to_list() == pytest.approx([idle_from + 2, idle_from + 5])
    assert result["breakdown.all.heating_us"] == 0


def test_without_idle_time_lazy_heating_goes_by_its_period():
    result = after_switch_merges(
        2, read(0, 30 * SECOND), policy="lazy", idle_after="never", period="10s", adaptive_period=False
    )
    assert result.heatings["time_s"].to_list() == pytest.approx([10.1015, 20.1015])
    assert result["healing.heatings_by_reason.period"] == 2


@pytest.mark.parametrize(("adapts", "first"), [(True, 10 * (5 - 3) / (5 + 3)), (False, 10)])
def test_the_period_shrinks_as_the_list_grows(adapts, first):
    # Beside the reserve and one log block, 8 blocks are spare. 3 of them get listed.
    updates = [write(64 * block, 100 * MS * block, pages=64) for block in range(8)]
    healing = {
        "life_step": 0,
        "policy": "lazy",
        "idle_after": "never",
        "period": "10s",
        "adaptive_period": adapts,
    }
    nand = {"self_healing": True, "endurance": 1, "blocks_per_plane": 100}
    result = replay(
        *updates, read(0, 12 * SECOND), schemes=["bast"], bast={"log_blocks": 5}, nand=nand, healing=healing
    )
    assert result.heatings["time_s"][0] == pytest.approx(0.5015 + first)


@pytest.mark.parametrize("mapping", [[], ["nftl"], ["bast"]])
def test_a_list_that_is_never_served_does_not_starve_the_device(mapping):
    lazy = {
        "healing.policy": "lazy",
        "healing.idle_after": "never",
        "healing.period": "3650d",
        "healing.adaptive_period": False,
    }
    result = wear_out(HEALING | lazy, "200 heatings", mapping)
    assert result["healing.heatings_by_reason.needed"] >= 200
    assert not result["lifetime.worn_out"]


def test_the_figures_of_the_heatings_agree_with_their_table():
    result = wear_out(HEALING | {"healing.window": "50ms"}, "150 heatings")
    times = result.heatings["time_s"]
    assert result["healing.mean_interval_s"] == pytest.approx(times.diff().mean())
    assert result["healing.shortest_interval_s"] == pytest.approx(times.diff().min())
    in_window = [((times >= start) & (times < start + 0.04999)).sum() for start in times]
    assert result["healing.most_in_window"] == max(in_window)


def test_early_heating_lowers_the_error_rate_and_so_the_retries():
    keys = HEALING | {
        "healing.life_step": 0,
        "errors.worn": 0.01,
        "errors.wear_exponent": 4.2,
        "ecc.limit": 0.004,
    }
    late, early = (
        wear_out(keys | {"healing.heat_at": at}, "1280 heatings", read_fraction=0.5) for at in (1, 0.75)
    )
    assert early["errors.mean_raw_bit_error_rate"] / late["errors.mean_raw_bit_error_rate"] == pytest.approx(
        0.75**4.2, rel=0.1
    )
    assert early["errors.read_retries"] == 0 < late["errors.read_retries"]


@pytest.mark.parametrize("mapping", [[], ["nftl"], ["bast"]])
def test_swl_erases_the_blocks_that_hold_cold_data(mapping):
    flow = {"span": "10%", "requests": 100_000}
    plain = wear_out(SMALL, None, mapping, **flow)
    levelled = wear_out(SMALL | {"swl.threshold": 4}, None, [*mapping, "swl"], **flow)
    assert plain["wear.min_erases"] == 0 < levelled["wear.min_erases"]
    assert levelled["wear.stddev_erases"] < plain["wear.stddev_erases"] / 2


@pytest.mark.parametrize("blocks_per_flag", [1, 4])
def test_swl_clears_its_table_once_erases_reach_the_threshold_for_every_flag(blocks_per_flag):
    keys = SMALL | {"swl.threshold": 20, "swl.blocks_per_flag": blocks_per_flag}
    result = wear_out(keys, None, ["nftl", "swl"], span="10%", requests=200_000)
    by_hand = result["nand.erases"] / (20 * 128 / blocks_per_flag)
    assert by_hand - 1.5 < result["schemes.swl.table_resets"] <= by_hand


@pytest.mark.parametrize(("bits", "runs"), [(8, 1), (4, 20)])
def test_the_filter_runs_when_a_counter_saturates(bits, runs):
    result = wear_out({"dheating.counter_bits": bits}, None, ["nftl", "dheating"], span="4KiB", requests=300)
    assert (result["schemes.dheating.filter_runs"], result["schemes.dheating.hot_blocks_found"]) == (runs, 1)


@pytest.mark.parametrize("mapping", [[], ["nftl"]])
def test_dheating_disperses_heatings_round_after_round(mapping):
    keys = HEALING | {"healing.life_step": 0, "healing.policy": "immediate", "healing.window": "200ms"}
    swl = wear_out(keys | {"swl.threshold": 4}, "500 heatings", [*mapping, "swl"], **HOT_AND_COLD)
    dispersed = wear_out(keys, "500 heatings", [*mapping, "dheating"], **HOT_AND_COLD)
    assert dispersed["schemes.dheating.rounds"] >= 2
    assert dispersed.heatings["block"].n_unique() == 128
    assert dispersed["healing.most_in_window"] < swl["healing.most_in_window"]


def test_dheating_needs_self_healing_flash():
    with pytest.raises(kilnsim.InputError, match=r"nand\.self_healing = true"):
        wear_out({"ftl.wear_levelling": "dheating"}, None, requests=1)


def test_heatings_that_queue_at_a_die_are_timed_from_their_start():
    keys = HEALING | {"nand.endurance": 3, "healing.life_step": 0}
    flow = {"flow": [{"queue_depth": 8}]}
    result = kilnsim.run("ideal", flow, ["nftl"], keys, until="100 heatings")
    assert result["healing.shortest_interval_s"] >= 3


def test_wear_figures_include_the_retired_blocks():
    result = wear_out(HEALING, "retired-block")
    assert result["wear.max_erases"] == result.wear["erases"].max() == 40 + 30 + 20 + 10
    assert result["wear.mean_erases"] * 128 == result["nand.erases"]
    assert result.wear["blocks"].sum() == 128

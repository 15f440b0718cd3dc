"""The drift model, tracked voltages, soft decoding and the ages of data, against sums by hand."""

import math
from itertools import pairwise

import pytest
from replaying import PAGE, US, frame, latencies, read, replay, simulate, write

import kilnsim

DAY = 86400 * 10**9
TLC = {"cell": "tlc", "pages_per_block": 48, "read_latency": "25us", "program_latency": "200us"}
DRIFT = {"model": "drift"}
ALIKE = {"block_spread": 0, "layer_spread": 0, "page_type_spread": 0}


def rate_of(drift):
    return 2e-4 + (1.25e-4 + 1.41e-3) * drift


def reads(wear, days, count=3000, **more):
    nand = TLC | {"initial_wear": wear, "initial_data_age": f"{days}d"}
    return simulate(device={"nand": nand, "errors": DRIFT} | more, read_fraction=1, requests=count)


def test_drift_adds_wear_retention_and_reads():
    nand = TLC | {"initial_wear": 0.5, "initial_data_age": "60d"}
    own = {"wear": 4, "retention": 3, "retention_time": "20d", "read_disturb": 50_000, "wear_gain": 1}
    own |= {"rber_per_step": 1e-3, "residual_rber": 2e-4}
    result = replay(read(0), read(1), read(2), nand=nand, errors=DRIFT, drift=ALIKE | own)
    drifts = [4 * 0.5 + 1.5 * (3 * math.log(4) + 0.5 * earlier) for earlier in range(3)]  # 8.24, 8.99, 9.74
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(2e-4 + 1.2e-3 * drifts[1], rel=1e-5)
    # Step s decodes once 2e-4 + 1.2e-3 x drift - 1e-3 x s is down to 0.0085: s is 1.59, 2.49 and 3.39.
    assert latencies(result)[-1] == (3 + 4 + 5) * 25 * US
    assert (result["errors.retried_reads"], result["errors.most_retries"]) == (3, 4)


@pytest.mark.parametrize(("cell", "scale"), [("slc", 1 / 7), ("mlc", 3 / 7), ("qlc", 1.5)])
def test_drift_goes_by_the_bits_in_a_cell(cell, scale):
    result = replay(read(0), nand=TLC | {"cell": cell, "initial_wear": 0.5}, errors=DRIFT, drift=ALIKE)
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(rate_of(5.1 * scale))


def test_a_block_in_slc_mode_drifts_as_slc():
    keys = {"nand": TLC | {"initial_wear": 0.5}, "errors": DRIFT, "drift": ALIKE, "idle": {"policy": "none"}}
    result = replay(write(0), read(0, 10**6), schemes=["slc-cache"], **keys)
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(rate_of(5.1 / 7))


def test_page_types_layers_and_blocks_each_differ():
    def retries(pages, **drift):
        # A step is then a hundredth of the mean drift, and only the right one decodes.
        own = {"wear": 200, "read_disturb": 0, "residual_rber": 0, "rber_per_step": 0.0166}
        keys = {"nand": TLC | {"initial_wear": 0.5}, "errors": DRIFT, "ecc": {"max_retries": 255}}
        result = replay(
            *(read(page, n * 10**7) for n, page in enumerate(pages)), drift=ALIKE | own | drift, **keys
        )
        return [each // (25 * US) - 1 for each in latencies(result)]

    assert retries(range(6), page_type_spread=0.1) == [90, 100, 110] * 2
    by_layer = retries(range(96), layer_spread=0.6, layers=8)
    assert by_layer == [each for each in by_layer[:48:6] for _ in range(6)] * 2
    assert len(set(by_layer)) > 4
    by_block = retries(range(0, 900 * 48, 48), block_spread=0.6)
    assert (min(by_block), sum(by_block) / 900, max(by_block)) == pytest.approx((80, 100, 160), abs=2)


def test_the_mean_of_retries_rises_smoothly():
    means = [reads(0.2, days)["errors.read_retries"] / 3000 for days in range(60, 121, 10)]
    assert all(0.2 < later - earlier < 0.7 for earlier, later in pairwise(means))  # 4.04 x 10 / (10 + days)


def test_tracking_starts_at_the_typical_drift_and_searches_both_ways():
    tracked = {"ecc": {"retry": "tracked", "tracking_lag": 0}}
    assert reads(0.9, 365, 300, drift=ALIKE, **tracked)["errors.read_retries"] == 0
    # The typical drift is 10 steps, the page types' are 8, 10 and 12, and only the right step decodes.
    drift = ALIKE | {"wear": 20, "page_type_spread": 0.2, "residual_rber": 0, "rber_per_step": 0.01}
    requests = [read(page, page * 10**7) for page in range(3)]
    result = replay(*requests, nand=TLC | {"initial_wear": 0.5}, errors=DRIFT, drift=drift, **tracked)
    assert latencies(result) == [5 * 25 * US, 25 * US, 4 * 25 * US]  # 10, 11, 9, 12, 8


@pytest.mark.parametrize("lag", [0, 8, 40])
def test_tracking_decodes_whatever_a_search_from_the_default_does(lag):
    short = {"max_retries": 24}
    with pytest.warns(kilnsim.KilnsimWarning, match="beyond the code"):
        plain, tracked = (
            reads(0.9, 365, 500, ecc=short | more) for more in ({}, {"retry": "tracked", "tracking_lag": lag})
        )
    assert 0 < plain["errors.lost_pages"] == tracked["errors.lost_pages"] < 500


def test_tracking_works_with_the_formula_too():
    result = replay(
        read(0),
        errors={"worn": 0.128},
        nand={"initial_wear": 0.5},
        ecc={"retry": "tracked", "tracking_lag": 0},
    )
    assert latencies(result) == [25 * US]  # 0.032 would need three retries


SOFT = {"codeword": "2KiB", "decode_time": "1us", "correction_time": "4us", "limit": 0.004, "max_retries": 1}
SOFT |= {"soft_limit": 0.007, "soft_reads": 3, "soft_decode_time": "30us"}


def test_soft_decoding_senses_and_moves_the_page_again_and_decodes_once():
    keys = {"nand": {"channel_bandwidth": "409.6MB/s"}, "energy": {"read": "1uJ", "channel_byte": "1nJ"}}
    result = replay(read(0), ecc=SOFT, errors={"fresh": 0.0125}, **keys)  # 0.00625 after its one retry
    assert latencies(result) == [(5 * (25 + 10) + 2 * 2 * 5 + 2 * 30) * US]
    assert [result[f"breakdown.read.{part}_us"] for part in ("array", "transfer", "ecc")] == [125, 50, 80]
    counts = ("read_retries", "soft_decodes", "soft_reads", "uncorrectable_reads")
    assert [result[f"errors.{count}"] for count in counts] == [1, 1, 3, 0]
    assert (result["energy.read_j"], result["energy.channel_j"]) == pytest.approx((5e-6, 5 * PAGE * 1e-9))
    assert "1 decoded softly" in str(result)


def test_soft_decoding_has_a_limit_too():
    with pytest.warns(kilnsim.KilnsimWarning, match="beyond the code"):
        assert replay(read(0), ecc=SOFT, errors={"fresh": 0.0142})["errors.uncorrectable_reads"] == 1
    with pytest.raises(kilnsim.InputError, match=r"more than ecc\.limit"):
        replay(read(0), ecc=SOFT | {"soft_limit": 0.004}, errors={"fresh": 0.001})


def mean_age_days(result):
    return result["errors.mean_raw_bit_error_rate"] / 1e-6


PER_DAY = {"per_year": 365.25e-6}


def test_new_data_is_new_in_a_block_that_preconditioning_left_open():
    result = replay(
        write(0), read(0, DAY), errors=PER_DAY, nand={"initial_data_age": "1000d"}, ftl={"spare": 0.1}
    )
    assert mean_age_days(result) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    "keys",
    [{}, {"ftl": {"mapping": "bast"}, "nand": {"program_order": "any"}}],
    ids=["in order", "any order"],
)
def test_each_page_of_a_slowly_filled_block_has_its_own_age(keys):
    writes = [write(2), write(0, 3 * DAY), write(1, 8 * DAY)]
    for page, days in ((2, 10), (0, 7), (1, 2)):
        result = replay(*writes, read(page, 10 * DAY), precondition="empty", errors=PER_DAY, **keys)
        assert mean_age_days(result) == pytest.approx(days, rel=1e-4)


def test_a_saved_device_keeps_each_page_s_age(tmp_path):
    keys, path = {"errors": PER_DAY}, tmp_path / "slow.zip"
    writes = {"precondition": "empty", "flow": [{"trace": frame([write(0), write(1, 5 * DAY)])}]}
    kilnsim.run("ideal", writes, overrides=keys, save_state=path)
    both = {"flow": [{"read_fraction": 1, "pattern": "sequential", "requests": 2}]}
    assert mean_age_days(kilnsim.run("ideal", both, overrides=keys, load_state=path)) == pytest.approx(
        2.5, rel=1e-4
    )


@pytest.mark.parametrize(
    ("more", "days"),
    [
        ({}, 500),
        ({"nand.initial_data_age": "100d"}, 600),
        ({"refresh.period": "200d"}, 100),
        ({"refresh.period": "200d", "thermal.model": "lumped", "thermal.ambient": 55}, 100),
    ],
)
def test_time_in_use_spreads_the_ages_up_to_the_period_of_refresh(more, days):
    device = {"errors": PER_DAY, "nand.time_in_use": "1000d"} | more
    result = simulate(device=device, read_fraction=1, requests=20_000)
    assert mean_age_days(result) == pytest.approx(days, rel=0.03)
    assert result["nand.programs"] == 0

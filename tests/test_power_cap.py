"""A cap leaves the work a budget, and the rate is that over the energy of a request."""

import pytest
from replaying import US, latencies, replay, simulate, write

import kilnsim

FOUR_DIES = {"nand.channels": 4, "energy.program": "100uJ", "power.active": "1W", "power.caps": "5W,2W,1.5W"}


def rate_and_watts(device, **flow):
    result = simulate(device=FOUR_DIES | device, warmup=200, queue_depth=16, requests=2000, **flow)
    return result["host.iops"], result["energy.total_j"] / (result["simulated_s"] + result["drain_s"])


@pytest.mark.parametrize("cache", ["0B", "256KiB"])
@pytest.mark.parametrize(("state", "iops", "watts"), [(0, 20_000, 3), (1, 10_000, 2), (2, 5000, 1.5)])
def test_each_state_keeps_to_its_cap(state, iops, watts, cache):
    device = {"power.state": state, "cache.size": cache}
    assert rate_and_watts(device, pattern="sequential") == pytest.approx((iops, watts), rel=0.02)


def test_reads_and_the_link_count_too():
    device = {"power.state": 2, "energy.read": "9.04uJ", "energy.link_byte": "10nJ"}  # 50 uJ a request
    assert rate_and_watts(device, read_fraction=1) == pytest.approx((10_000, 1.5), rel=0.02)


def test_a_pause_saves_up_one_millisecond_of_the_budget():
    """500 uJ are left after the first program. Each takes 400, and the budget gives 100 in its 200 us."""
    writes = [write(page, 10**9) for page in range(4)]
    result = replay(*writes, energy={"program": "400uJ"}, power={"active": "1W", "caps": "1.5W"})
    assert latencies(result) == [200 * US, 400 * US, 800 * US, 1600 * US]
    assert result["power.delayed_commands"] == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"power.caps": "1W"}, "the controller alone draws 1 W"),
        ({"power.caps": "2W,3W"}, "must fall"),
        ({"power.state": 3}, "has only 3"),
        ({"power.caps": "", "power.state": 1}, "power.caps"),
    ],
)
def test_caps_that_cannot_be_kept_are_refused(keys, message):
    with pytest.raises(kilnsim.InputError, match=message):
        simulate(device=FOUR_DIES | keys, requests=1)

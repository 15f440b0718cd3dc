"""Keys that follow other keys unless they are named, against sums by hand."""

import pytest
from replaying import PAGE, read, replay, write

import kilnsim
from kilnsim.config.device import configure


def resolved(device, schemes=(), **keys):
    return configure(device, schemes, keys).resolved()


@pytest.mark.parametrize(
    ("nvm", "joules"),
    [
        ({}, PAGE * (6e-9 + 1e-9)),
        ({"word_bytes": 32}, PAGE * (6e-9 + 1e-9)),
        ({"word_write_energy": "1nJ"}, PAGE / 64 * 1e-9),
    ],
)
def test_banked_nvm_costs_what_flat_nvm_does_unless_it_has_energies(nvm, joules):
    result = replay(write(0), read(0, 10**6), schemes=["lrfu"], nvm={"timing": "banked"} | nvm)
    assert result["energy.nvm_j"] == pytest.approx(joules)


def test_banked_nvm_takes_the_devices_own_energies():
    keys = resolved("pram-log-paper", ["pram-log"], nvm={"timing": "banked"})
    assert float(keys["nvm.word_write_energy"].removesuffix("J")) == pytest.approx(64 * 23.5e-12)


def test_a_heating_costs_its_time_at_one_power():
    assert resolved("dheating-paper")["energy.heating"] == "2.6J"
    assert resolved("dheating-paper", healing={"time": "1.5s"})["energy.heating"] == "1.3J"
    own = resolved("dheating-paper", healing={"time": "1.5s"}, energy={"heating": "1J"})
    assert own["energy.heating"] == "1J"


def test_swl_acts_within_a_short_life():
    assert resolved("phone-ufs", ["swl"])["swl.threshold"] == "100"
    keys = {"nand.blocks_per_plane": 64, "nand.pages_per_block": 8, "nand.endurance": 40, "ftl.spare": 0.25}
    workload = {"flow": [{"span": "10%", "requests": 500}], "until": "retired-block"}
    result = kilnsim.run("ideal", workload, ["swl"], keys, untimed=True)
    # Without it, the 43 blocks of cold data would never be erased.
    assert result["wear.min_erases"] > 0


def test_the_drift_model_brings_the_code_that_it_was_fitted_with():
    def code(*schemes, **keys):
        device = resolved("phone-ufs", schemes, errors={"model": "drift"}, **keys)
        return float(device["ecc.limit"]), float(device["errors.fresh"])

    assert code() == (0.0085, 2e-4)
    assert code(ecc={"limit": 0.004}) == code({"ecc": {"limit": 0.004}}) == (0.004, 2e-4)


def test_a_restriction_of_less_than_a_block_is_refused():
    with pytest.raises(kilnsim.InputError, match=r"idle\.restriction does nothing"):
        resolved("phone-ufs", idle={"restriction": 0.3})
    assert resolved("phone-ufs", idle={"restriction": 0.5})["idle.restriction"] == "0.5"
    assert resolved("itex-paper", ["itex"], idle={"restriction": 0.3})["idle.restriction"] == "0.3"

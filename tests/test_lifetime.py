"""Runs that repeat a workload until the device has worn so far."""

import json

import pytest
from replaying import PAGE, frame, write

import kilnsim
from kilnsim.errors import KilnsimWarning
from kilnsim.traces import passes

SMALL = {"nand.blocks_per_plane": 64, "nand.pages_per_block": 8, "nand.endurance": 20, "ftl.spare": 0.25}


def run_until(until, *flows, schemes=(), keys=None, **options):
    return kilnsim.run(
        "ideal", {"flow": list(flows)}, schemes, SMALL | (keys or {}), until=until, verify=True, **options
    )


def test_sequential_writes_last_for_the_blocks_times_their_endurance():
    result = run_until("retired-block", {"pattern": "sequential"})
    # Each block takes 21 fillings, less preconditioning's 48 blocks and the 2 or 3 that are kept free.
    blocks = result["host.bytes_written"] / (8 * PAGE)
    assert 64 * 21 - 48 - 4 <= blocks <= 64 * 21 - 48
    assert result["wear.retired_blocks"] > 0 and result["lifetime.reached"]


@pytest.mark.parametrize("untimed", [False, True])
@pytest.mark.parametrize(
    "schemes", [[], ["dftl"], ["bast", "itex"], ["nftl", "swl"], ["dheating"], ["nftl", "dheating"]]
)
def test_death_is_a_result(schemes, untimed):
    result = run_until("death", {"queue_depth": 4, "read_fraction": 0.2}, schemes=schemes, untimed=untimed)
    assert result["lifetime.worn_out"] and result["lifetime.reached"]
    assert "Lifetime: death after" in str(result)


@pytest.mark.parametrize("rows_kept", [1, 1000])
def test_a_trace_is_repeated_with_its_times(rows_kept, monkeypatch):
    monkeypatch.setattr(passes, "_ROWS_KEPT", rows_kept)
    trace = frame([write(page, page * 1_000_000) for page in range(101)])
    result = run_until("retired-block", {"trace": trace}, untimed=True)
    whole, rest = divmod(result["host.writes"] - 1, 101)
    assert result["lifetime.passes"] == whole + 1 > 10
    assert result["simulated_s"] == pytest.approx(whole * 0.1 + rest * 0.001)


def test_each_pass_keeps_the_mix_of_its_flows():
    result = run_until("retired-block", {"requests": 10}, {"requests": 30, "read_fraction": 1})
    assert result["host.reads"] == pytest.approx(3 * result["host.writes"], abs=30)


def test_heatings_that_the_device_does_not_live_to_see_are_reported_as_not_reached():
    with pytest.warns(KilnsimWarning, match="wore out"):
        result = run_until("1000 heatings", {}, keys={"nand.self_healing": True}, untimed=True)
    assert (result["lifetime.reached"], result["healing.heatings"]) == (False, 64)


def test_a_workload_too_slow_to_get_there_ends_with_a_result():
    with pytest.warns(KilnsimWarning, match="73 years"):
        result = run_until("death", {"rate": 1e-7, "arrivals": "even", "requests": 2}, untimed=True)
    assert not result["lifetime.reached"]


@pytest.mark.parametrize(
    ("until", "flow", "message"),
    [
        ("death", {"read_fraction": 1, "requests": 10}, "programs no flash"),
        ("5 heatings", {}, "self_healing = true"),
        ("for ever", {}, "retired-block"),
    ],
)
def test_a_goal_that_cannot_come_is_refused(until, flow, message):
    with pytest.raises(kilnsim.InputError, match=message):
        run_until(until, flow)


def test_the_command_stores_the_heatings(command, tmp_path):
    options = ["--with", "dheating", "--until", "3 Heatings", "--untimed", "--out", "out", "--json"]
    finished = command("run", "dheating-paper", "dheating-sensor", *options)
    heatings = json.loads(finished.stdout)["healing"]["heatings"]
    # A merge erases two blocks.
    assert kilnsim.Result.load(tmp_path / "out").heatings.height == heatings in (3, 4)

"""The published ideas under examples/ have their effect, and give what can be worked out by hand."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kilnsim
from kilnsim import _core
from kilnsim.policies.compiling import compiled

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(example, workload, keys, **options):
    """On `ideal`: one die, which reads a page in 25 us and programs one in 200."""
    if example is None:
        return kilnsim.run("ideal", workload, overrides=keys, **options)
    stem = EXAMPLES / example / example
    return kilnsim.run("ideal", workload, [f"{stem}.toml"], keys, plugins=[f"{stem}.cpp"], **options)


@pytest.mark.parametrize(
    ("example", "pinned"),
    [
        ("sepbit", {"ftl.placement": "sepbit"}),
        ("flin", {"nand.scheduler": "flin"}),
        ("last_good", {"ecc.retry": "last-good"}),
    ],
)
def test_random_devices(example, pinned):
    library = str(compiled(EXAMPLES / example / f"{example}.cpp").library)
    assert {
        seed: fault for seed in range(1, 16) if (fault := _core.check_seed(seed, pinned, [library]))
    } == {}


# SepBIT

BLOCKS, PAGES, UNITS = 256, 16, 3072
SMALL = {
    "nand.blocks_per_plane": BLOCKS,
    "nand.pages_per_block": PAGES,
    "ftl.spare": 0.25,
    "ftl.cleaning_trigger": "blocks",
}


def zipf(exponent, count=40_000):
    weights = np.arange(1.0, UNITS + 1) ** -exponent
    return np.random.default_rng(1).choice(UNITS, count, p=weights / weights.sum())


def write(example, units, keys=None, **options):
    trace = pl.DataFrame({"op": "write", "offset": np.asarray(units) * 4096, "size": 4096})
    return run(example, trace, SMALL | (keys or {}), untimed=True, **options)


def copies_by_the_paper_s_rules(writes):
    """A full log with greedy GC, which shares no code with the simulator."""
    block_of = {unit: unit // PAGES for unit in range(UNITS)}
    valid = {block: set(range(block * PAGES, (block + 1) * PAGES)) for block in range(UNITS // PAGES)}
    filling, short_lived_since, written_at, lifespans = {}, {}, {}, []
    threshold, copies = math.inf, 0

    def append(unit, group, now):
        block, room = filling.pop(group, ((now, unit), PAGES))
        valid.setdefault(block, set()).add(unit)
        block_of[unit] = block
        if group == 1:
            short_lived_since.setdefault(block, now)
        if room > 1:
            filling[group] = block, room - 1

    for now, unit in enumerate(writes):
        valid[block_of[unit]].remove(unit)
        append(unit, 1 if now - written_at.get(unit, -math.inf) < threshold else 2, now)
        written_at[unit] = now
        while BLOCKS - len(valid) < 3:
            still_open = {block for block, _ in filling.values()}
            victim = min(
                (each for each in valid if each not in still_open), key=lambda each: len(valid[each])
            )
            if victim in short_lived_since:
                lifespans.append(now - short_lived_since[victim])
                if len(lifespans) == 16:
                    threshold, lifespans = sum(lifespans) / 16, []
            for moved in valid.pop(victim):
                age = now - written_at.get(moved, -math.inf)
                by_age = 4 + (age >= 4 * threshold) + (age >= 16 * threshold)
                copies += 1
                append(moved, 3 if victim in short_lived_since else by_age, now + copies / 1e9)
    return copies


def test_sepbit_copies_as_much_as_a_separate_model_of_it():
    writes = zipf(1.0)
    expected = copies_by_the_paper_s_rules(writes.tolist())
    assert write("sepbit", writes)["cleaning.units_moved"] == pytest.approx(expected, rel=0.03)
    assert write("sepbit", writes, {"sepbit.age_limits": []})["cleaning.units_moved"] > 1.03 * expected


def test_copies_are_sorted_where_the_victim_cannot_pay_for_padding_in_every_stream():
    # Programs of 8 units in blocks of 64: padding in six streams could take 42, and a victim wins about 25.
    keys = {"nand.blocks_per_plane": 128, "nand.pages_per_block": 8, "nand.page_size": "32KiB"}
    keys |= {"ftl.mapping_unit": "4KiB", "ftl.spare": 0.3, "cache.size": "64KiB"}
    workload = {"flow": [{"pattern": "zipf", "requests": 40_000}]}
    result = run("sepbit", workload, keys, untimed=True, verify=True)
    copies = [result[f"schemes.sepbit.{each}_copies"] for each in ("survivor", "aged", "misplaced")]
    assert sum(copies) == result["cleaning.units_moved"]
    assert copies[-1] < 0.1 * sum(copies)


ONLY_HOST_DATA = """
#include "ftl/placement/placement.h"
using namespace kilnsim;
struct Strict : Placement {
    explicit Strict(const Context& context) : units(context.layout.units()) {}
    Plan plan() const override { return {.streams = {{1}, {1}}, .sorts_copies = true}; }
    void copied(Unit unit, StreamId, StreamId) override { if (unit >= units) breach("not the host's"); }
    StreamId choose_for_copy(Unit unit, StreamId from) override { return copied(unit, from, 1), 1; }
    uint64_t units;
};
const Register<Placement, Strict> registered{"strict", "Fails on a unit that the host does not have."};
"""


def test_a_placement_is_not_shown_the_pages_of_a_mounted_mapping_table(tmp_path):
    (tmp_path / "strict.cpp").write_text(ONLY_HOST_DATA)
    library = str(compiled(tmp_path / "strict.cpp").library)
    pinned = {"ftl.placement": "strict", "ftl.mapping": "dftl", "recovery.method": "scan"}
    assert [fault[0] for seed in range(1, 7) if (fault := _core.check_seed(seed, pinned, [library]))] == []


def test_sepbit_gains_by_skew_and_only_by_skew():
    def gain(writes):
        return write(None, writes)["write_amplification"] / write("sepbit", writes)["write_amplification"]

    assert gain(zipf(1.0)) > 1.05
    assert 0.9 < gain(zipf(0.0)) < 1


def test_sepbit_s_threshold_is_the_time_that_the_log_takes_to_come_round():
    # GC takes the oldest block when the 254th is opened and only two are free: 253 blocks after that one was.
    writes = [*range(100)] * 100
    figures = write("sepbit", writes, {"ftl.cleaning": "fifo"}, precondition="empty")["schemes.sepbit"]
    assert figures["threshold_units"] == pytest.approx(252 * PAGES, abs=PAGES)
    assert (figures["long_lived_writes"], figures["short_lived_writes"]) == (100, 9900)


def test_sepbit_has_no_threshold_until_its_window_is_full():
    result = write("sepbit", [*range(100)] * 100, {"sepbit.window": 1000}, precondition="empty")
    assert result["nand.erases"] > 100
    assert result["schemes.sepbit.threshold_units"] is None


def test_sepbit_remembers_ages_in_a_saved_device(tmp_path):
    write("sepbit", range(100), precondition="empty", save_state=tmp_path / "saved")
    assert (
        write("sepbit", range(150), load_state=tmp_path / "saved")["schemes.sepbit.short_lived_writes"] == 100
    )


# FLIN

DEEP_READER = {"read_fraction": 1, "queue_depth": 32}
LIGHT_READER = {"read_fraction": 1, "rate": 1000}


def latencies(example, flows, keys=None):
    workload = {"flow": [{**flow, "duration": "1s", "ramp": "50ms"} for flow in flows]}
    return [flow["latency"]["all"]["mean_us"] for flow in run(example, workload, keys)["flows"]]


def test_flin_lets_a_light_flow_wait_only_for_the_read_under_way():
    # Half a read is left on average, and the flow's own reads take 2.5% of the die.
    light, deep = latencies("flin", [LIGHT_READER, DEEP_READER])
    assert light == pytest.approx(25 + 12.5 / 0.975, rel=0.03)
    assert deep == pytest.approx(32 * 25 / 0.975, rel=0.01)
    assert latencies(None, [LIGHT_READER, DEEP_READER])[0] > 32 * 25


@pytest.mark.parametrize("keys", [{"flin.light_reads": "1kB/s"}, {"flin.epoch": "1us"}])
def test_flin_s_gain_needs_the_light_flow_to_be_told_from_the_other(keys):
    assert latencies("flin", [LIGHT_READER, DEEP_READER], keys)[0] > 100


def test_flin_lets_a_light_writer_pass_only_where_programs_can():
    flows = [{"rate": 200, "span": "50%"}, {"queue_depth": 32, "offset": "50%"}]
    keys = {"nand.blocks_per_plane": 2048, "nand.queued_programs": 64, "flin.light_writes": "8MB/s"}
    assert latencies("flin", flows, keys)[0] > 31 * 200
    keys["nand.reorder_programs"] = True
    assert latencies("flin", flows, keys)[0] == pytest.approx(200 + 100 / 0.96, rel=0.05)
    assert latencies("flin", flows, keys | {"flin.light_writes": "1kB/s"})[0] > 1000


def test_flin_s_fairness_threshold_takes_effect():
    flows = [{"read_fraction": 1, "rate": 10_000}, {"read_fraction": 1, "rate": 28_000}]
    alone = [latencies(None, [flow])[0] for flow in flows]

    def fairness(example, keys=None):
        slowdowns = np.divide(latencies(example, flows, keys), alone)
        return min(slowdowns) / max(slowdowns)

    assert fairness(None) < fairness("flin", {"flin.fairness_threshold": 0})
    assert fairness("flin", {"flin.fairness_threshold": 0}) != fairness(
        "flin", {"flin.fairness_threshold": 1}
    )
    assert fairness("flin") > 0.8


def test_flin_gives_each_priority_twice_the_turns_of_the_next():
    flows = [DEEP_READER | {"priority": each} for each in ("low", "medium", "high", "urgent")]
    assert latencies("flin", flows) == pytest.approx(
        [32 * 25 * 15 / turns for turns in (1, 2, 4, 8)], rel=0.02
    )


def test_flin_runs_a_write_once_it_has_waited_as_long_for_its_size_as_a_read():
    # A read has waited 25 us: (wait + 25) / 200 > (25 + 200) / 25 first holds after 72 reads.
    flows = [{"read_fraction": 1, "queue_depth": 2}, {"queue_depth": 1}]
    assert latencies("flin", flows)[1] == pytest.approx(72 * 25 + 200, rel=0.005)


# Read retry

# Year-old data has a rate of 0.0301, which the third halving brings below the limit of 0.005.
OLD = {"nand.blocks_per_plane": 100, "errors.fresh": 1e-4, "errors.per_year": 0.03}
OLD |= {"nand.initial_data_age": "365d"}
FILLED_BLOCKS, FILLED_PAGES = 90, 90 * 64
SCAN = {"read_fraction": 1, "pattern": "sequential", "passes": 1}


def test_only_a_block_s_first_read_retries():
    assert run(None, {"flow": [SCAN]}, OLD)["latency.read.mean_us"] == 4 * 25
    result = run("last_good", {"flow": [SCAN]}, OLD)
    assert result["errors.read_retries"] == 3 * FILLED_BLOCKS
    assert result["latency.read.mean_us"] == pytest.approx(25 * (1 + 3 / 64))
    expected = {"hits": FILLED_PAGES - FILLED_BLOCKS, "stale": 0, "misses": FILLED_BLOCKS}
    assert result["schemes.last_good"] == expected


def test_a_small_table_hits_in_proportion_to_its_size():
    workload = {"flow": [{"read_fraction": 1, "requests": 20_000}]}
    result = run("last_good", workload, OLD | {"last_good.entries": 30})
    assert result["schemes.last_good.hits"] == pytest.approx(20_000 * 30 / FILLED_BLOCKS, rel=0.03)


def test_an_erase_makes_the_voltage_be_forgotten():
    flows = [SCAN, {"pattern": "sequential", "passes": 2, "after": [0]}, SCAN | {"after": [1]}]
    result = run("last_good", {"flow": flows}, OLD | {"errors.fresh": 0.004, "errors.per_year": 0.026})
    assert (result["errors.read_retries"], result["schemes.last_good.stale"]) == (3 * FILLED_BLOCKS, 0)


@pytest.mark.parametrize(
    ("change", "retries_a_block"),
    [
        ({}, 0),
        ({"errors.per_year": 0.06}, 1),  # step 4
        ({"errors.per_year": 0.001, "errors.fresh": 0.003}, 6),  # 0.004 at steps 0 and 2, and twice that at 3
    ],
)
def test_a_saved_device_searches_from_the_steps_that_it_knew(tmp_path, change, retries_a_block):
    run("last_good", {"flow": [SCAN]}, OLD, save_state=tmp_path / "saved")
    result = run("last_good", {"flow": [SCAN]}, OLD | change, load_state=tmp_path / "saved")
    assert result["errors.read_retries"] == retries_a_block * FILLED_BLOCKS
    assert result["errors.uncorrectable_reads"] == 0

"""Runs that cannot tell designs apart give no ratio of 1."""

import pytest
from exploring import SMALL
from invented import case, sweep, words

import kilnsim
from kilnsim.explore.comparisons.method import workloads_table
from kilnsim.explore.comparisons.metrics import default_metrics
from kilnsim.explore.comparisons.tables import sensitivity_tables

FIFO, SLOW, READS = "ftl.cleaning=fifo", "nand.program_latency=400us", "nand.read_latency=50us"
WORKLOADS = {
    "fresh": {"fill": 0.5, "warmup_requests": 10, "flow": [{"requests": 100}]},
    "aged": {"precondition": "steady", "flow": [{"requests": 300}]},
    "paced": {"flow": [{"requests": 100, "rate": 50}]},
}


@pytest.fixture(scope="module")
def compared():
    keys = SMALL | {"nand.cell": "slc"}
    return kilnsim.compare("ideal", WORKLOADS, [FIFO, SLOW, READS], keys, jobs=1)


def ratios(comparison, metric, variant):
    return dict(comparison.normalised.filter(metric=metric, variant=variant)["workload", "ratio"].rows())


def test_a_gc_policy_has_no_ratio_where_gc_never_ran(compared):
    found = ratios(compared, "write_amplification", FIFO)
    assert found["fresh"] is found["paced"] is None
    assert found["geomean"] == found["aged"] > 1
    assert "never ran under fresh, paced, so" in words(compared)
    assert "no GC" in words(compared["fresh"])
    assert ratios(compared, "latency.write.mean_us", SLOW)["fresh"] == pytest.approx(2)


def test_a_variant_that_changes_nothing_is_named(compared):
    assert "Every result of nand.read_latency=50us is that of plain" in words(compared["fresh"])
    assert "Every result of" not in words(compared)


def test_an_open_loop_has_no_ratio_of_rates(compared):
    found = ratios(compared, "host.iops", SLOW)
    assert (found["fresh"], found["paced"]) == (pytest.approx(0.5), None)
    assert "open loop (value " in words(compared)
    assert "host.iops" not in default_metrics(compared["paced"].cases)


def test_the_table_of_workloads_says_how_they_ran(compared):
    notes = ["fresh: 50% full, a warm-up of 10 requests, GC never ran.", "paced: GC never ran."]
    assert workloads_table(compared).notes == notes


def test_a_sensitivity_table_says_where_gc_never_ran():
    def cases(swept=None, value=None):
        for name, victims in (("idle", 0), ("busy", 3)):
            runs = [{"cleaning.victims": victims}]
            yield case(name, {"plain": runs, "new": runs}, swept, value)

    every = [*cases(), *cases("ftl.spare", 0.1), *cases("ftl.spare", 0.2)]
    (table,) = sensitivity_tables(kilnsim.Comparison("ideal", [1], every, ["write_amplification"]))
    assert table.notes == ["GC never ran under idle, at some or all of the values."]


def test_a_sweep_counts_such_designs(tmp_path):
    designs = [
        [{"cleaning.victims": victims, "host.iops": 100.0, "host.offered_iops": offered}]
        for victims, offered in ((0, 100.5), (0, None), (3, 200.0))
    ]
    said = words(sweep(tmp_path, designs, {"write_amplification": "min", "host.iops": "max"}))
    assert "never ran in 2 of 3 designs" in said
    assert "sets host.iops in 1 of 3 designs" in said

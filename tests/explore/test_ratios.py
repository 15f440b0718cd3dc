"""Ratios to the baseline and their geometric means, against sums by hand."""

import math

import pytest
from invented import OVERLOAD, case, result, withheld, words

import kilnsim
from kilnsim.explore.comparisons.labels import variant_labels, workload_labels

MEAN = "latency.read.mean_us"


def runs(*values):
    return [{MEAN: value} for value in values]


def compared(workloads, *more, metric=MEAN):
    cases = [case(name, variants) for name, variants in workloads.items()]
    seeds = range(len(cases[0].results["plain"]))
    return kilnsim.Comparison("ideal", list(seeds), [*cases, *more], [metric])


def ratio(comparison, workload, variant="new", **more):
    rows = comparison.normalised.filter(workload=workload, variant=variant, **more)
    return rows.row(0, named=True)


def interval(row):
    return [row[name] for name in ("ratio", "ratio_low", "ratio_high")]


def test_ratios_are_paired_by_seed_and_averaged_as_logarithms():
    found = compared(
        {
            "a": {"plain": runs(10, 100, 1000), "new": runs(10, 200, 4000)},  # 2^0, 2^1 and 2^2
            "b": {"plain": runs(8, 8, 8), "new": runs(1, 4, 16)},  # 2^-3, 2^-1 and 2^1
        }
    )
    margin = 4.30265 / math.sqrt(3)  # of three exponents that are 1 apart
    assert interval(ratio(found, "a")) == pytest.approx([2, 2 ** (1 - margin), 2 ** (1 + margin)], rel=1e-4)
    # The seeds' own means have the exponents -1.5, 0 and 1.5.
    expected = [1, 2 ** (-1.5 * margin), 2 ** (1.5 * margin)]
    assert interval(ratio(found, "geomean")) == pytest.approx(expected, rel=1e-4)
    assert interval(ratio(found, "geomean", "plain")) == [1, None, None]


@pytest.mark.parametrize(
    ("before", "after"), [([10], [5]), ([10, 10], [5, 5]), ([0.3, 0.6], [0.15, 0.1 + 0.2])]
)
def test_there_is_no_interval_unless_seeds_differ(before, after):
    found = compared({name: {"plain": runs(*before), "new": runs(*after)} for name in "ab"})
    assert (
        interval(ratio(found, "a")) == interval(ratio(found, "geomean")) == [pytest.approx(0.5), None, None]
    )


@pytest.mark.parametrize(
    ("variant", "odd", "said"),
    [
        ("other", [], "other: failed"),
        ("other", [{MEAN: 1}, {MEAN: 1} | OVERLOAD], "other: overloaded"),
        ("other", [{MEAN: 1}, withheld(MEAN, "too few")], "other: no value"),
        ("other", runs(0, 0), "other: 0"),
        ("other", runs(0, 1), "other: 0 in some seeds"),
        ("plain", runs(0, 0), "baseline: 0"),
        ("plain", [], "baseline: failed"),
    ],
)
def test_a_workload_that_one_variant_lacks_leaves_every_mean_and_is_named(variant, odd, said):
    def usual(new):
        return {"plain": runs(100, 100), "new": runs(new, new), "other": runs(50, 50)}

    found = compared({"a": usual(200), "b": usual(800), "c": usual(1) | {variant: odd}})
    assert ratio(found, "geomean")["ratio"] == pytest.approx(4)
    assert [ratio(found, name)["in_geomean"] for name in "abc"] == [True, True, False]
    assert ratio(found, "c")["ratio"] == (None if variant == "plain" else pytest.approx(0.01))
    note = f"Every geometric mean is over the same 2 of 3 workloads, and leaves out c ({said})."
    assert note in words(found) and ratio(found, "geomean")["note"] == note


def test_a_variant_that_always_fails_takes_no_workload_from_the_others():
    found = compared({name: {"plain": runs(4), "new": runs(2), "broken": []} for name in "ab"})
    assert [ratio(found, "geomean", name)["ratio"] for name in ("new", "broken")] == [
        pytest.approx(0.5),
        None,
    ]
    assert "There is no geometric mean for broken" in words(found)
    assert "broken failed under a: it broke." in found.caveats()


def test_a_swept_key_keeps_one_baseline_and_one_set_of_workloads():
    def both(plain, new):
        return {"plain": runs(plain), "new": runs(new) if new else []}

    values = {"a": [(10, 5), (40, 20)], "b": [(10, 5), (10, 5)], "c": [(1, 1), (1, None)]}
    swept = [case(name, both(*own[at]), "size", at) for name, own in values.items() for at in (0, 1)]
    found = compared(dict.fromkeys(values, both(10, 5)), *swept)
    means = found.normalised.filter(workload="geomean", swept="size")
    assert means["ratio"].to_list() == pytest.approx([1, 0.5, 2, 1])
    assert "leaves out c (new at 1: failed)" in means["note"][0]


def test_a_pattern_has_a_row_for_each_app():
    def timed(seconds):
        return [result({}, app={"total_time_s": seconds})]

    workloads = {"a": {"plain": timed(8.0), "new": timed(2.0)}, "b": {"plain": timed(3.0), "new": timed(3.0)}}
    text = words(compared(workloads, metric="apps.*.total_time_s"))
    assert "App baseline new a: mail 8 0.250 b: mail 3 1.000 geomean 0.500" in text


def test_labels_are_short_and_distinct():
    sources = ["x/mon/trace.csv.gz", "x/tue/trace.csv", "hm_0.csv", "hm_0.txt", "phone-mix", {"flow": []}]
    assert workload_labels([(each, None) for each in sources]) == [
        *("mon/trace", "tue/trace", "hm_0.csv", "hm_0.txt", "phone-mix", "workload 6")
    ]
    policies = ["plain", "ftl.cleaning=fifo", "ftl.cleaning=lab/mine.py:Mine"]
    assert [*variant_labels(policies, {}, {"ftl.cleaning": "greedy"}).values()] == ["greedy", "fifo", "Mine"]
    mixed = ["plain", "a/x.toml", "b/x.toml", "lab/y.toml+ftl.spare=0.2", "dac"]
    assert [*variant_labels(mixed, {"dac": "DAC"}, {}).values()] == [
        *("baseline", "a/x.toml", "b/x.toml", "y+ftl.spare=0.2", "DAC")
    ]

import json
import statistics

import pytest
from exploring import SMALL

import kilnsim
from kilnsim.explore.intervals import critical_t


@pytest.mark.parametrize(
    ("freedom", "tabulated"),
    [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262), (30, 2.042), (1000, 1.962)],
)
def test_student_s_t(freedom, tabulated):
    assert critical_t(freedom) == pytest.approx(tabulated, abs=5e-4)


def test_intervals_are_those_of_plain_runs_paired_by_seed(tmp_path):
    keys = SMALL | {"flow.requests": 400}
    comparison = kilnsim.compare(
        "ideal", "random-write", ["dftl+ftl.spare=0.3"], keys, seeds=[3, 5, 8], out=tmp_path, jobs=1
    )
    plain, variant = (
        [kilnsim.run("ideal", "random-write", schemes, keys | more, seed=seed) for seed in (3, 5, 8)]
        for schemes, more in (([], {}), (["dftl"], {"ftl.spare": 0.3}))
    )
    loaded = kilnsim.Comparison.load(tmp_path)
    for mine, alone in zip(loaded.results["dftl+ftl.spare=0.3"], variant, strict=True):
        assert (mine.to_dict(), mine.series.rows()) == (alone.to_dict(), alone.series.rows())

    before, after = ([run["write_amplification"] for run in runs] for runs in (plain, variant))
    paired = [new - old for new, old in zip(after, before, strict=True)]
    row = loaded.table.filter(figure="write_amplification").row(1, named=True)
    for values, names in (
        (after, ("mean", "low", "high")),
        (paired, ("difference", "difference_low", "difference_high")),
    ):
        mean, margin = statistics.mean(values), 4.30265 * statistics.stdev(values) / 3**0.5
        assert margin > 0
        assert [row[name] for name in names] == pytest.approx([mean, mean - margin, mean + margin], rel=1e-4)
    assert row["change"] == pytest.approx(sum(after) / sum(before) - 1)
    assert f"{row['change']:+.1%} ± " in str(comparison)


def test_the_command_with_one_seed(command):
    done = command(
        "compare",
        "ideal",
        "random-read",
        "--with",
        "nand.read_latency=50us",
        "--set",
        "flow.requests=99",
        "--json",
        "--jobs",
        1,
    )
    plain, slower = (
        each["figures"]["breakdown.read.array_us"] for each in json.loads(done.stdout)["variants"]
    )
    assert (plain["mean"], plain["low"], plain["change"]) == (25, None, None)
    assert (slower["difference"], slower["change"]) == (25, 1)


@pytest.mark.parametrize(
    ("variants", "words"),
    [([], "nothing to compare"), (["lfss+pram-log"], r"lfss\+pram-log: .* do not combine")],
)
def test_a_bad_variant_is_refused(variants, words):
    with pytest.raises(kilnsim.InputError, match=words):
        kilnsim.compare("ideal", "random-read", variants)


def test_seeds_that_change_nothing_are_pointed_out():
    def caveats(pattern):
        workload = {
            "flow": [{"pattern": pattern, "requests": 20, "read_fraction": 0.5 * (pattern == "random")}]
        }
        return " ".join(kilnsim.compare("ideal", workload, ["itex"], seeds=2, jobs=1).caveats())

    assert "changed nothing in plain, itex" in caveats("sequential")
    assert "changed nothing" not in caveats("random")

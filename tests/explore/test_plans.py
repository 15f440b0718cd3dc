"""Sweep files, and the keys of their points."""

import tomllib
from pathlib import Path

import pytest
from exploring import TRACE

import kilnsim
from kilnsim.explore.execution import resolver
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.sweeps.plan import read_plan

HEAD = 'devices = "ideal"\nworkloads = ["random-write"]\n'


def designs(text):
    return read_plan(tomllib.loads(HEAD + text), Path()).designs


def values(text, key):
    return [design.get(key) for design in designs(text)]


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ("ftl.spare = {from = 0.1, to = 0.3, step = 0.1}", [0.1, 0.2, 0.3]),
        ('"nand.channels" = {from = 1, to = 6, step = 2}', [1, 3, 5]),
        ('cache.size = {from = "512KiB", to = "1MiB", step = "256KiB"}', ["512KiB", "768KiB", "1024KiB"]),
        ('idle.timeout = {from = "0.5s", to = "1s", step = "500ms"}', ["500ms", "1000ms"]),
        ('nand.read_latency = [["1us", "2us"], "3us"]', [["1us", "2us"], "3us"]),
        ("flow.queue_depth = [4, 8, 4]", [4, 8]),
    ],
)
def test_an_axis(axis, expected):
    assert values(f"[grid]\n{axis}", axis.split()[0].strip('"')) == expected


def test_grids_add_up_and_each_is_crossed_with_the_schemes():
    text = 'schemes.a = ["plain", "itex"]\n[[grid]]\n[[grid]]\nschemes.b = [["vflash", "dftl"]]\nnvm.size = ["1MiB", "2MiB"]'
    assert values(text, "with.a") == ["plain", "itex", "plain", "plain", "itex", "itex"]
    assert values(text, "with.b") == [None] * 2 + ["vflash+dftl"] * 4


def test_a_sample_is_seeded_and_can_be_extended():
    keys = "flow.rate = {from = 1, to = 10000, log = true}\nflow.read_fraction = {from = 0, to = 1}\n"
    keys += "nand.channels = {from = 1, to = 4}"
    many = designs(f"[sample]\npoints = 400\n{keys}")
    assert (
        designs(f"[sample]\npoints = 9\n{keys}")
        == many[:9]
        != designs(f"[sample]\npoints = 9\nseed = 2\n{keys}")
    )
    # Half of a logarithmic range lies below the geometric mean. The bounds are three standard deviations.
    assert 170 < sum(design["flow.rate"] < 100 for design in many) < 230
    assert 74 < sum(0.25 < design["flow.read_fraction"] < 0.5 for design in many) < 126
    assert all(74 < sum(design["nand.channels"] == count for design in many) < 126 for count in (1, 2, 3, 4))


def test_a_sample_of_a_small_space_has_each_point_once():
    assert sorted(values("[sample]\npoints = 50\nnand.channels = [1, 2, 4]", "nand.channels")) == [1, 2, 4]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seed = 3", "unknown key seed; the nearest is seeds"),
        ("[grid]\nftl.sparre = [0.1]", "the nearest is ftl.spare"),
        ("[grid]\nftl.spare = []", "ftl.spare: the list is empty"),
        ("[grid]\nftl.spare = [0.1]\nseeds = 3", "move it above the first table"),
        ("[grid]\nftl.spare = {from = 0.1, to = 0.2}", "needs a step"),
        ('[grid]\ncache.size = {from = "1MiB", to = "2s", step = 1}', "one unit"),
        (
            "[grid]\nnand.channels = {from = 1, to = 2000, step = 1}\nflow.rate = {from = 1, to = 2000, step = 1}",
            "over 1,000,000",
        ),
        ('[grid]\nftl.spare = [0.1]\n"ftl.spare" = [0.2]', "given twice"),
        ("[sample]\nftl.spare = {from = 0, to = 0.2, log = true}\npoints = 3", "starts above 0"),
        ("[sample]\nftl.spare = [0.1]", "needs points"),
        ('schemes = ["flexfz"]', "the nearest is flexfs"),
        ("seeds = [1, 1]", "seed is given twice"),
        ("timeout = 5", "timeout = 5"),
        ('[objectives]\nhost.iops = "high"', '"min" or "max"'),
        ('[constraints]\nlifetime.host_bytes_left = ">= 40 TB"', "metric's own unit"),
        ("[search]\ntrials = 5", r"needs \[objectives\]"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(tmp_path, text, words):
    (tmp_path / "sweep.toml").write_text(HEAD + text)
    with pytest.raises(kilnsim.InputError, match=f"sweep.toml: .*{words}"):
        kilnsim.sweep(tmp_path / "sweep.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_key_follows_content_and_not_names(tmp_path, monkeypatch):
    def key(options=None, **point):
        base = {"device": "ideal", "workload": "a.csv", "seed": 1}
        return Resolver(tmp_path, {}, **options or {}).job(base | point).key

    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(TRACE)
    (tmp_path / "mine.toml").write_text('extends = "ideal"\nftl.cleaning = "greedy"')
    first = key()
    assert key(workload="b.csv") == key(device="mine.toml") == first
    others = [key(seed=2), key({"verify": True}), key({"timed": False}), key(**{"with": "dftl"})]
    changes = {
        "ftl.spare": 0.2,
        "flow.limit": 5,
        "flow.app": "a",
        "flow.queue_depth": 2,
        "precondition": "steady",
    }
    changes |= {"fill": 0.5, "warmup_requests": 1, "until": "death", "power_cut": "1s"}
    others += [key(**{name: value}) for name, value in changes.items()]
    (tmp_path / "b.csv").write_text(TRACE.replace("mail", "maps"))
    others.append(key(workload="b.csv"))
    for name, value in (("__version__", "99"), ("core_digest", lambda: "rebuilt")):
        monkeypatch.setattr(resolver, name, value)
        others.append(key())
    assert len({first, *others}) == len(others) + 1


def test_a_trace_that_changes_under_a_sweep_is_noticed(tmp_path):
    (tmp_path / "a.csv").write_text(TRACE)
    job = (resolving := Resolver(tmp_path, {})).job({"device": "ideal", "workload": "a.csv", "seed": 1})
    (tmp_path / "a.csv").write_text(TRACE + "\n")
    with pytest.raises(kilnsim.InputError, match=r"a\.csv changed"):
        resolving.check_unchanged(job)

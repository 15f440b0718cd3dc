"""`compare` over several workloads, from the command to the files for a paper."""

import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from exploring import SMALL, TRACE
from invented import words

import kilnsim
from kilnsim import cli
from kilnsim.config.documents import as_settings, to_toml

pytestmark = pytest.mark.filterwarnings("ignore::kilnsim.KilnsimWarning")

P98 = "latency.write.p98_us"
POLICY = """
import kilnsim

class Broken(kilnsim.CleaningPolicy):
    def pick(self, blocks):
        raise ValueError("no victim")
"""
COMMAND = (
    "compare device.toml mon/trace.csv tue/trace.csv 'work.toml as Random' --baseline 'ftl.cleaning=fifo as FIFO' "
    f"--with plain --with dac --seeds 2 --limit 200 --precondition steady --metric write_amplification --metric {P98} "
    "--sweep ftl.spare=0.25,0.4 --jobs 1 --figures none --out out"
)


def call(line):
    cli.application("compare")(shlex.split(line), standalone_mode=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("evaluation")):
        Path("device.toml").write_text(
            'extends = "ideal"\n' + to_toml(as_settings(SMALL | {"nand.cell": "slc"}))
        )
        Path("work.toml").write_text("[[flow]]\nrequests = 300\n")
        Path("mine.py").write_text(POLICY)
        for day, text in (("mon", TRACE), ("tue", TRACE.replace(",4096,", ",8192,"))):
            Path(day).mkdir()
            Path(day, "trace.csv").write_text(text)
        call(COMMAND)
    return folder


@pytest.fixture(autouse=True)
def there(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_the_ratios_are_those_of_plain_runs():
    def amplification(workload, seed, keys):
        limit = {} if workload == "work.toml" else {"flow.limit": 200}
        return kilnsim.run("device.toml", workload, [], keys | limit, seed=seed, precondition="steady")[
            "write_amplification"
        ]

    product = 1
    for workload in ("mon/trace.csv", "tue/trace.csv", "work.toml"):
        for seed in (1, 2):
            product *= amplification(workload, seed, {"ftl.spare": 0.4})
            product /= amplification(workload, seed, {"ftl.cleaning": "fifo"})
    comparison = kilnsim.Comparison.load("out")
    assert comparison.workloads == ["mon/trace", "tue/trace", "Random"]
    assert list(comparison.labels.values()) == ["FIFO", "plain", "dac"]
    row = comparison.normalised.filter(
        metric="write_amplification", workload="geomean", variant="plain", value="0.4"
    )
    assert row["ratio"].item() == pytest.approx(product ** (1 / 6)) and product < 0.5
    part = comparison["work.toml"]
    percentiles = [run.percentile(98, "write") for run in part.results["dac"]]
    assert part.statistics["dac"][P98]["mean"] == pytest.approx(sum(percentiles) / 2)


def test_a_stored_comparison_writes_the_same_files(tmp_path):
    comparison = kilnsim.Comparison.load("out")
    comparison.write_tables(tmp_path)
    kilnsim.write_paper(comparison, tmp_path / "paper", figures=[])
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 12
    assert all(path.read_bytes() == Path("out", path.relative_to(tmp_path)).read_bytes() for path in files)
    text = (tmp_path / "paper/configuration.md").read_text(encoding="utf-8")
    for row in ("Page program (tPROG) | 200 µs", "GC policy | fifo", "plain | ftl.cleaning = greedy"):
        assert f"| {row} |" in text


def test_an_edited_table_is_kept_and_an_outdated_one_goes(tmp_path):
    paper = shutil.copytree("out", tmp_path / "out") / "paper"
    with (paper / "results.tex").open("a") as table:
        table.write("% mine\n")
    part = kilnsim.Comparison.load("out")["Random"]
    part.write_tables(paper.parent)
    assert [path.name for path in paper.iterdir()] == ["results.tex"]
    with pytest.raises(kilnsim.InputError, match=r"results\.tex exists, and is not as Kilnsim wrote it"):
        kilnsim.write_paper(part, paper, figures=[])


def test_a_failed_variant_loses_nothing_else(tmp_path, capsys):
    with pytest.raises(kilnsim.RunError, match="some runs failed"):
        call(
            "compare device.toml work.toml --precondition steady --with ftl.cleaning=mine.py:Broken --with dac "
            f"--sweep dac.regions=2,3 --jobs 1 --figures none --out {tmp_path}"
        )
    comparison = kilnsim.Comparison.load(tmp_path)
    assert "no victim" in comparison.failures[0] and comparison.failures[0] in words(capsys.readouterr().out)
    assert comparison.statistics["dac"]["write_amplification"]["change"] is not None
    assert "dac.regions does not apply to baseline, Broken." in words(comparison)


def test_naming_a_slowdown_runs_each_flow_alone():
    flows = [{"name": name, "read_fraction": 1, "queue_depth": 1, "requests": 200} for name in "ab"]
    comparison = kilnsim.compare(
        "device.toml", {"flow": flows}, ["nand.read_latency=50us"], metrics=["flows.*.slowdown"], jobs=1
    )
    # Two readers take turns on one die, however quick it is.
    rows = comparison.normalised.filter(variant="nand.read_latency=50us")
    assert rows["metric"].to_list() == ["flows.a.slowdown", "flows.b.slowdown", "flows.*.slowdown"]
    assert [*rows["mean"][:2], *rows["ratio"]] == pytest.approx([2, 2, 1, 1, 1], rel=0.01)


def test_zones_and_fdp_show_their_over_provisioning():
    keys = {"flow.requests": 10, "nand.blocks_per_plane": 500}
    handles = "fdp+fdp.handles=4"
    comparison = kilnsim.compare(
        "ideal", "random-write", [handles, "zns"], keys, precondition="empty", jobs=1
    )
    zones = comparison.results["zns"][0]["zones.count"]
    # Four handles and GC's copies each keep one of the 500 blocks open. A zone is one block.
    assert f"plain 10%; {handles} 9% (10% less the open reclaim units); zns {1 - 450 / zones:.2%}" in words(
        comparison
    )


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("./work.toml", "are the same workload"),
        ("'mon/trace.csv as A' 'tue/trace.csv as A'", "2 workloads have the label A"),
        ("--with 'itex as dac'", "2 variants have the label dac"),
        ("--baseline dac", "nothing to compare dac with"),
        ("--sweep ftl.spare=0.2", "two or more values"),
        ("--sweep ftl.spear=0.2,0.3", r"ftl\.spare"),
        ("--sweep seed=1,2", "no key to sweep"),
        ("--limit 5", "limit does nothing in a flow without a trace"),
        ("--out unused --metric write_amplificaton", "the nearest is write_amplification"),
        ("--out unused --metric latency.raed.p99.5_us", r"the nearest is latency\.read\.p99"),
        ("--figures pdf", "need --out"),
        ("--out unused --width 85", "give inches"),
    ],
)
def test_bad_input_is_refused_before_any_run(more, said):
    with pytest.raises(kilnsim.InputError, match=said):
        call(f"compare device.toml work.toml --with dac {more}")
    assert not Path("unused").exists()


def test_a_pattern_that_matches_nothing_is_named_and_the_runs_are_kept():
    with pytest.raises(
        kilnsim.InputError, match=r"no run has the metric nand\.\*\.x; .* runs are kept in out"
    ):
        call(f"{COMMAND} --metric nand.*.x")

"""A stored run is repeated from its own record, as an artifact's reviewer would."""

import hashlib
import json
import shutil
import sys
import warnings
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from exploring import SMALL, TRACE
from mqsim_running import READS
from mqsim_running import SMALL as MQSIM_DEVICE

import kilnsim
from kilnsim import _core, cli, mqsim
from kilnsim.mqsim.samples import write_inputs
from kilnsim.reruns.points import Choice
from kilnsim.simulation import record
from kilnsim.support import digests

pytestmark = pytest.mark.filterwarnings("ignore::kilnsim.KilnsimWarning")

STORED = Path(__file__).parent / "stored"
MIX = {"read_fraction": 0.5, "requests": 200}
POLICY = """
import kilnsim
from pathlib import Path
Path(__file__).with_suffix(".ran").touch()
class Nth(kilnsim.CleaningPolicy):
    def __init__(self, n=0):
        self.n = n
    def pick(self, blocks):
        return blocks.valid.argsort(kind="stable")[self.n]
"""
WRITES = {"precondition": "steady", "flow": [{"requests": 200}]}
NO_RUN_IN = SMALL | {"sim.run_in": False}


@pytest.fixture(autouse=True)
def author(tmp_path, monkeypatch):
    (tmp_path / "author/paper/traces").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "author/paper")
    Path("traces/a.csv").write_text(TRACE)


def unpack(monkeypatch):
    """Elsewhere, under another name, and with nothing left where it was made."""
    made = Path.cwd()
    (home := made.parents[1] / "reviewer").mkdir()
    monkeypatch.chdir(home)
    return made.rename(home / "artifact")


def store(workload="traces/a.csv", keys=SMALL, schemes=(), **options):
    return kilnsim.run("ideal", workload, schemes, keys, out="out", **options)


def edit(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def status_of(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["kilnsim", "rerun", *arguments])
    monkeypatch.setattr("warnings.showwarning", None)
    monkeypatch.setattr(cli, "_imported_application", partial(cli.application, "rerun"))
    with pytest.raises(SystemExit) as end:
        cli.main()
    return end.value.code


RUNS = {
    "seed": ({"flow": [MIX]}, {"seed": 7, "precondition": "steady", "fill": 0.7, "warmup_requests": 50}),
    "used": ({"precondition": "used", "hot_share": 0.4, "cold_extent": "64KiB", "flow": [MIX]}, {}),
    "empty": ({"precondition": "empty", "flow": [MIX | {"name": "x"}, MIX | {"after": [0]}]}, {}),
    "open loop": ({"flow": [MIX | {"rate": 500, "pattern": "zipf"}]}, {}),
    "slowdown": ({"flow": [MIX, MIX | {"queue_depth": 4}]}, {"slowdown": "flows"}),
    "untimed": ({"flow": [MIX]}, {"untimed": True, "verify": True}),
    "paced": (WRITES, {"untimed": True, "keys": SMALL | {"sim.untimed_step": "100us"}}),
    "until": ({"flow": [MIX]}, {"until": "death", "untimed": True, "keys": SMALL | {"nand.endurance": 2}}),
    "power cut": ({"flow": [MIX]}, {"power_cut": "10ms", "verify": True}),
    "window": ("traces/a.csv", {"start": "1s", "end": "4s", "limit": 70, "repeat": 2, "time_scale": 0.5}),
    "closed loop": ("traces/a.csv", {"queue_depth": 1, "fit": "compact", "log_requests": True}),
    "columns": ("traces/a.csv", {"columns": "time=1:us,op=2,offset=3,size=4", "age_with": "traces/a.csv"}),
    "zones": ({"flow": [MIX]}, {"schemes": ["zns"], "keys": {"nand.blocks_per_plane": 128}}),
    "month": ({"flow": [{"month": {"days": 1, "traces": ["traces/a.csv"]}, "fit": "fold"}]}, {}),
}


@pytest.mark.parametrize(("workload", "options"), RUNS.values(), ids=RUNS)
def test_each_option_of_a_run_is_repeated(monkeypatch, workload, options):
    first = store(workload, **options).to_dict()
    verdict = kilnsim.rerun(unpack(monkeypatch) / "out", out="again")
    assert (verdict.differences, verdict.changed, verdict.unknown) == ([], [], [])
    again = kilnsim.Result.load("again").to_dict()
    assert again | {"record": None} == first | {"record": None}


def test_the_device_file_the_job_file_and_the_saved_device_need_not_stay(monkeypatch):
    Path("d.toml").write_text('extends = "ideal"\n[nand]\nblocks_per_plane = 64\n[ftl]\nspare = 0.3')
    Path("jobs.fio").write_text("[a]\ndirect=1\nrw=randrw\nsize=256k\nnumjobs=2\n")
    kilnsim.age("d.toml", "steady")  # a file that has a precondition's name
    kilnsim.run("d.toml", "jobs.fio", load_state="steady", out="out")
    artifact = unpack(monkeypatch)
    (artifact / "d.toml").write_text("spoilt")
    (artifact / "jobs.fio").unlink()
    (artifact / "steady").rename(artifact / "traces/aged.zip")
    before = contents(artifact)
    verdict = kilnsim.rerun(artifact / "out")
    assert (verdict.agrees, verdict.inputs) == (True, {"artifact/traces/aged.zip": True})
    assert contents(artifact) == before


def test_further_percentiles_are_repeated():
    kilnsim.run("ideal", {"flow": [MIX]}, (), SMALL).with_percentiles([90, 99.99999]).save("out")
    assert kilnsim.rerun("out").differences == []


def test_a_scenario_of_mqsim_is_repeated():
    write_inputs(Path(), MQSIM_DEVICE, [READS])
    mqsim.run("ssdconfig.xml", "workload.xml")
    assert kilnsim.rerun("workload_scenario_1").agrees


def test_the_record_has_sha256sum_s_digest_and_no_folder():
    entry = {"use": "flow.0.trace", "name": "a.csv", "bytes": len(TRACE)}
    own = store(Path("traces/a.csv").absolute())["record"]
    assert own["files"] == [entry | {"sha256": hashlib.sha256(TRACE.encode()).hexdigest()}]
    assert "/" not in json.dumps(own)


def test_the_core_s_digest_is_of_the_library_that_holds_the_model():
    library = Path(_core.__file__).with_name("libkilnsim.so")
    assert hashlib.sha256(library.read_bytes()).hexdigest().startswith(digests.core_digest())


def test_a_long_file_that_a_run_hardly_reads_is_sampled(monkeypatch):
    monkeypatch.setattr(record, "_WHOLE_BYTES", 0)
    assert "sha256" in store()["record.files"][0]
    sampled = hashlib.sha256(TRACE.encode() * 64).hexdigest()
    assert store(limit=3)["record.files"][0]["sampled_sha256"] == sampled
    verdict = kilnsim.rerun("out")
    assert (verdict.agrees, verdict.unknown) == (True, ["Only the size and samples were recorded of: a.csv"])


def test_a_trace_is_found_by_content_and_a_changed_or_missing_one_is_named(monkeypatch, tmp_path, capsys):
    store(Path("traces/a.csv").absolute())
    trace = unpack(monkeypatch) / "traces/a.csv"
    assert status_of(monkeypatch, "artifact/out") == 0
    assert "artifact/traces/a.csv (as recorded)" in capsys.readouterr().out

    trace.write_text(TRACE.replace("read", "write", 1))
    assert status_of(monkeypatch, "artifact/out", "--json") == 1
    verdict = json.loads(capsys.readouterr().out)
    assert verdict["changed"][0].startswith("artifact/traces/a.csv is not the a.csv that the run read")
    reads = next(each for each in verdict["differences"] if each["field"] == "host.reads")
    assert (reads["stored"], reads["now"], reads["change"]) == (100, 99, -0.01)

    trace.unlink()
    assert status_of(monkeypatch, "artifact/out") == 2
    assert f"a.csv ({len(TRACE):,} bytes, sha256 " in capsys.readouterr().err

    (far := tmp_path / "far/away").mkdir(parents=True)
    (far / "a.csv").write_text("another trace of that name")
    (far / "renamed").write_text(TRACE)
    assert kilnsim.rerun("artifact/out", inputs=far.parent).inputs == {str(far / "renamed"): True}


def test_other_line_endings_agree_and_a_trace_with_them_is_named():
    store()
    Path("out/series.csv").write_text(Path("out/series.csv").read_text() + " \n", newline="\r")
    Path("traces/a.csv").write_text(TRACE, newline="\r\n")
    verdict = kilnsim.rerun("out")
    assert (verdict.agrees, verdict.inputs) == (True, {"traces/a.csv": False})


FORGERIES = {
    "host.iops": lambda run: run["host"].update(iops=run["host"]["iops"] * 1.000001),
    "apps[1].host.reads": lambda run: run["apps"][1]["host"].update(reads=0),
    "slowest[9].offset": lambda run: run["slowest"][9].update(offset=1),
    "write_amplification": lambda run: run.pop("write_amplification"),
    "latency.read.p9999_us": lambda run: run["latency"]["read"].update(p9999_us=float("nan")),
    "invented": lambda run: run.update(invented=3),
}


def test_each_falsified_field_is_caught():
    store()
    edit("out/result.json", lambda run: [forge(run) for forge in FORGERIES.values()])
    verdict = kilnsim.rerun("out")
    assert {each["field"] for each in json.loads(verdict.to_json())["differences"]} == FORGERIES.keys()
    assert "the stored files were changed" in str(verdict)


def test_each_falsified_table_is_caught():
    store(log_requests=True)
    columns = {"series": "reads", "latencies": "requests", "wear": "blocks", "blocks": "erases"}
    for name, column in columns.items():
        pl.read_csv(f"out/{name}.csv").with_columns(pl.col(column) + 1).write_csv(f"out/{name}.csv")
    Path("out/heatings.csv").write_text("time_s,block\n1,1\n")
    pl.read_parquet("out/requests.parquet").with_columns(latency_ns=1).write_parquet("out/requests.parquet")
    assert {(each.place, each.field) for each in kilnsim.rerun("out").differences} == {
        *((f"{name}.csv", f"{column}, row 1") for name, column in columns.items()),
        ("heatings.csv", "rows"),
        ("requests.parquet", "latency_ns, row 1"),
    }


def test_a_falsified_device_gives_other_figures():
    store()
    edit("out/result.json", lambda run: run["config"].update({"nand.read_latency": "1us"}))
    assert "latency.read.mean_us" in [each.field for each in kilnsim.rerun("out").differences]


def test_another_version_and_another_core_are_named():
    store()
    edit("out/result.json", lambda run: run["record"].update(core="0"))
    assert (
        kilnsim.rerun("out").changed[0].startswith(f"The compiled core is {digests.core_digest()}, and was 0")
    )
    edit(
        "out/result.json", lambda run: (run.update(version="0.0.9"), run["config"].update({"nand.gone": "1"}))
    )
    assert kilnsim.rerun("out").changed == [
        f"Kilnsim is version {kilnsim.__version__}, and was 0.0.9",
        "Keys that no longer exist or apply: nand.gone",
    ]


def test_defaults_that_have_changed_keep_their_recorded_values():
    def as_if_they_were_defaults(run):
        run["record"]["keys_given"].remove("nand.queued_programs")
        run["record"]["flow_defaults"]["delay"] = run["workload"]["flow"][0].pop("delay")

    store(keys=SMALL | {"nand.queued_programs": 1}, delay="1s")
    edit("out/result.json", as_if_they_were_defaults)
    assert kilnsim.rerun("out").agrees


def test_a_policy_runs_only_when_it_is_given_and_a_changed_one_is_named(monkeypatch):
    Path("mine.py").write_text(POLICY)
    store(WRITES, NO_RUN_IN | {"ftl.cleaning": "mine.py:Nth(n=3)"})
    artifact = unpack(monkeypatch)
    (artifact / "mine.ran").unlink()
    with pytest.raises(kilnsim.InputError, match=r"add --plugin mine\.py"):
        kilnsim.rerun(artifact / "out")
    assert not (artifact / "mine.ran").exists()
    shutil.copy(artifact / "mine.py", "renamed.py")
    assert kilnsim.rerun(artifact / "out", plugins="renamed.py").agrees
    (artifact / "mine.py").write_text(POLICY.replace("[self.n]", "[0]"))
    verdict = kilnsim.rerun(artifact / "out", plugins=artifact / "mine.py")
    assert (verdict.agrees, verdict.changed) == (
        False,
        ["artifact/mine.py is not the plug-in that the run had"],
    )


def test_a_class_is_repeated_from_its_module_and_a_changed_import_is_named(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("rerun_helper.py").write_text("")
    Path("rerun_policy.py").write_text(f"import rerun_helper\n{POLICY}")
    store(WRITES, NO_RUN_IN | {"ftl.cleaning": partial(__import__("rerun_policy").Nth, n=2)})
    del sys.modules["rerun_policy"]
    Path("rerun_helper.py").write_text("# edited")
    verdict = kilnsim.rerun("out", plugins="rerun_policy.py")
    del sys.modules["rerun_helper"]
    assert verdict.agrees
    assert verdict.changed == ["The module rerun_helper, which rerun_policy.py imports, has other content"]


def test_a_memory_simulator_that_a_record_names_is_not_run():
    store()
    live = {"dram.timing": "nvmain", "dram.simulator": "/bin", "dram.adapter": "/bin/true"}
    edit("out/result.json", lambda run: run["config"].update(live))
    with pytest.raises(kilnsim.InputError, match="add --plugin bin"):
        kilnsim.rerun("out")


def test_what_no_record_holds_is_said():
    class Local(kilnsim.CleaningPolicy):
        def pick(self, blocks):
            return 0

    store(keys=SMALL | {"ftl.cleaning": Local})
    with pytest.raises(kilnsim.InputError, match=r"ftl\.cleaning was a Python object"):
        kilnsim.rerun("out")
    store(pl.read_csv("traces/a.csv"))
    with pytest.raises(kilnsim.InputError, match="was a data frame"):
        kilnsim.rerun("out")
    edit("out/result.json", lambda run: run.update(workload={"name": "NBD"}))
    with pytest.raises(kilnsim.InputError, match=r"another program \(NBD\)"):
        kilnsim.rerun("out")
    edit("out/result.json", lambda run: run.update(guest={"host": "qemu"}))
    with pytest.raises(kilnsim.InputError, match="a guest in QEMU"):
        kilnsim.rerun("out")


def test_bad_input():
    store()
    Path("link").mkdir()
    Path("link/result.json").symlink_to("../out/result.json")
    for words, folder, options in (
        ("give one of link, out", ".", {}),
        ("is no folder", "nowhere", {}),
        ("would change out", "out", {"out": "out/again"}),
        ("would change out", "out", {"out": "link"}),
        ("holds one run", "out", {"sample": 2}),
        ("no such file or folder", "out", {"inputs": "nowhere"}),
    ):
        with pytest.raises(kilnsim.InputError, match=words):
            kilnsim.rerun(folder, **options)
    edit("out/result.json", lambda run: run["record"]["files"][0].update(name="../a.csv"))
    with pytest.raises(kilnsim.InputError, match="record is damaged"):
        kilnsim.rerun("out")


def test_a_sweep_is_simulated_again_and_its_tables_are_checked(monkeypatch):
    plan = {
        "devices": "ideal",
        "workloads": "traces/a.csv",
        "set": {key: SMALL[key] for key in SMALL if key != "ftl.spare"},
        "grid": {"ftl.spare": [0.2, 0.3, 7], "flow.repeat": [2]},
        "objectives": {"capacity_bytes": "max"},
        "columns": ["apps.*.latency.all.mean_us", "latency.write.p90_us"],
    }
    best, other, _ = kilnsim.sweep(plan, "out", jobs=1).table["point"]
    out = unpack(monkeypatch) / "out"
    before = contents(out)
    verdict = kilnsim.rerun(out, out="again", jobs=1)
    assert (verdict.differences, verdict.changed, verdict.runs, verdict.runs_repeated) == ([], [], 3, 2)
    assert contents(out) == before
    old, new = (kilnsim.Sweep.load(each).table.drop("wall_s").head(2) for each in (out, "again"))
    assert new.equals(old)

    # One point and both tables tell the same lie, so only simulating it again can show that.
    point = out / f"points/{best}.jsonl"
    point.write_text(point.read_text().replace('"reads":200', '"reads":9', 1))
    swept = kilnsim.Sweep.load(out)
    swept.table[0, "host.reads"] = 9
    swept.table[1, "ftl.spare"] = 0.1
    swept.write_tables()
    table = pl.read_csv(out / "results.csv", infer_schema=False)
    table[1, "host.iops"] = "1e6"
    table.write_csv(out / "results.csv")
    Path("of_other_points.py").touch()
    with warnings.catch_warnings(action="error", category=kilnsim.KilnsimWarning):
        verdict = kilnsim.rerun(out, points="pareto", plugins="of_other_points.py", jobs=1)
    assert verdict.runs_repeated == 1
    assert [each[:2] for each in verdict.differences] == [
        ("results.parquet", f"ftl.spare of point {other[:8]}"),
        (f"point {best[:8]} (ftl.spare 0.2, seed 1)", "host.reads"),
        ("results.csv", "host.iops, row 2"),
    ]


def test_a_sample_comes_on_top_of_the_named_points():
    keys = [f"{number:02}" for number in range(50)]
    first, second = (Choice(["07"], 3, seed, None, None).among(keys) for seed in (1, 2))
    assert (len(first), "07" in first, first != second) == (4, True, True)
    with pytest.raises(kilnsim.InputError, match="10 finished points"):
        Choice(["1"], None, 1, None, None).among(keys)


def test_a_comparison_is_simulated_again_and_its_tables_are_checked(monkeypatch):
    workloads, swept = {"mix": {"flow": [MIX]}, "mail": "traces/a.csv"}, {"ftl.spare": [0.25, 0.3]}
    compared = kilnsim.compare(
        "ideal",
        workloads,
        ["nand.read_latency=1us"],
        SMALL,
        sweep=swept,
        metrics=["host.iops"],
        out="out",
        jobs=1,
    )
    kilnsim.write_paper(compared, "out/paper", figures=(), width=1.5)
    out = unpack(monkeypatch) / "out"
    honest = {name: (out / name).read_text() for name in ("comparison.csv", "paper/results.md")}
    table = pl.read_csv(out / "comparison.csv", infer_schema=False)
    table[0, "mean"] = "-1"
    table.write_csv(out / "comparison.csv")
    latex = out / "paper/results.tex"
    latex.write_text(latex.read_text().replace("mail & ", "mail & 9").replace("caption{", "caption{Ours. "))
    verdict = kilnsim.rerun(out, out="again", jobs=1)
    assert verdict.values_differing == {"comparison.csv": 1, "paper/results.tex": 1}
    assert verdict.runs_repeated == 8
    assert {name: Path("again", name).read_text() for name in honest} == honest


@pytest.mark.parametrize("kind", ["result", "comparison", "sweep"])
def test_the_first_release_s_results_are_repeated_as_far_as_they_were_recorded(kind):
    verdict = kilnsim.rerun(STORED / "1" / kind, **({} if kind == "result" else {"sample": 1, "jobs": 1}))
    assert "recorded no digest" in verdict.unknown[0]
    assert any("sim.run_in = false" in sentence for sentence in verdict.changed)
    # Its runs of 40 requests gave percentiles and lifetimes, which are now withheld.
    assert {each.now for each in verdict.differences} == {None}

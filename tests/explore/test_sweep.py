import csv
import errno
import sys
import threading
import time
from pathlib import Path

import polars as pl
import pytest
from exploring import SMALL, TRACE, plan, stored

import kilnsim
from kilnsim.explore.execution import machine
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.explore.spreadsheet import as_csv
from kilnsim.explore.sweeps.designs import judged_designs
from kilnsim.explore.sweeps.goals import Constraint, Goals


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_grid_with_a_refused_point_and_a_front(tmp_path):
    grid = plan(
        seeds=[1, 2],
        grid={"ftl.spare": [0.2, 0.3, 0.4, 7], "nand.program_latency": ["200us", "400us"]},
        objectives={"latency.write.mean_us": "min", "capacity_bytes": "max"},
        constraints={"capacity_bytes": ">= 5.5e6"},
    )
    kilnsim.sweep(grid, tmp_path, jobs=2)
    swept = kilnsim.Sweep.load(tmp_path)
    assert swept.varied == ["ftl.spare", "nand.program_latency", "seed"]
    assert swept.table["status"].to_list() == ["ok"] * 12 + ["refused"] * 4
    assert "ftl.spare" in swept.table["reason"][-1]
    # Spare buys speed with capacity, a slower program buys nothing, and 60% of 8 MiB is too little.
    assert swept.pareto["ftl.spare", "nand.program_latency"].rows() == [(0.3, "200us"), (0.2, "200us")]
    assert swept.table["pareto"].sum() == 4
    row = swept.table.row(7, named=True)
    alone = kilnsim.run(
        "ideal", "random-write", (), grid["set"] | {"ftl.spare": 0.3, "nand.program_latency": "400us"}, seed=2
    )
    assert swept.result(row["point"]).to_dict() == alone.to_dict()
    assert row["latency.write.p99_us"] == alone["latency.write.p99_us"]
    assert pl.read_csv(tmp_path / "results.csv")["nand.programs"].equals(swept.table["nand.programs"])

    before = stored(tmp_path)
    damaged = tmp_path / "points" / f"{row['point']}.jsonl"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    again = kilnsim.sweep(grid, tmp_path)
    assert [name for name, time in stored(tmp_path).items() if before[name] != time] == [damaged.name]
    assert again.table.drop("wall_s").equals(swept.table.drop("wall_s"))
    with pytest.raises(kilnsim.InputError, match=r"the nearest is host\.iops"):
        kilnsim.sweep(grid | {"objectives": {"host.iop": "max"}}, tmp_path)
    with pytest.raises(kilnsim.InputError, match="holds a sweep"):
        kilnsim.compare("ideal", "random-write", ["dftl"], out=tmp_path)


def test_designs_are_judged_by_their_means_and_each_workload_apart():
    points = [
        (0, "a", 1, 9),
        (0, "a", 5, 9),
        (1, "a", 2, 9),
        (2, "a", 4, 3),
        (3, "a", 0, 11),
        (4, "b", 8, 10),
        (5, "a", None, 1),
    ]
    rows = [dict(zip(("design", "workload", "x", "y"), point, strict=True), status="ok") for point in points]
    goals = Goals({"x": "min", "y": "min"}, [Constraint("y", "<=", 10)])
    assert [design["design"] for design in judged_designs(rows, [], goals) if design["pareto"]] == [1, 2, 4]


def test_a_point_that_times_out_stops_nothing_and_waits_for_a_longer_timeout(tmp_path):
    slow = plan(timeout="500ms", grid={"flow.requests": [10**12, 10]})
    swept = kilnsim.sweep(slow, tmp_path, jobs=1)
    assert swept.table["status", "host.writes"].rows() == [("timed-out", None), ("ok", 10)]
    assert kilnsim.sweep(slow, tmp_path).reused == 2
    assert kilnsim.sweep(slow | {"timeout": "501ms"}, tmp_path).reused == 1


def test_names_stay_text_in_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("@a;=b.csv").write_text(TRACE)
    swept = kilnsim.sweep(plan(workloads="@a;=b.csv", set=SMALL, columns="apps.*.host.reads"), "out")
    assert swept.table["workload", "apps.=1+1.host.reads"].rows() == [("@a;=b.csv", 50)]
    with Path("out/results.csv").open() as stream:
        assert next(csv.DictReader(stream))["workload"] == "'@a;'=b.csv"
    Path("names.csv").write_text(as_csv(pl.DataFrame({"=x": ["\t+1", "a\n-2"], "y": [-1, 2]})))
    assert Path("names.csv").read_text() == "'=x,y\n' +1,-1\na -2,2\n"


def test_a_full_disk_loses_no_finished_point(tmp_path, monkeypatch):
    write, out = Path.write_bytes, tmp_path / "out"

    def until_full(path, content):
        if out in path.parents and len(stored(out)) >= 2:
            write(path, content[:9])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(kilnsim.InputError, match=r"No space left.*goes on"):
        patch.setattr(Path, "write_bytes", until_full)
        kilnsim.sweep(plan(seeds=8), out, jobs=1)
    assert len([path for path in out.rglob("*") if path.is_file() and path.stat().st_size]) == 2
    # The one that did not fit and the one that had been started after it are kept too.
    swept = kilnsim.sweep(plan(seeds=8), out, jobs=1)
    assert (swept.reused, swept.table["status"].to_list()) == (4, ["ok"] * 8)


def test_outputs_that_cannot_be_written_are_refused_first(tmp_path):
    (tmp_path / "results.csv").write_text(TRACE)
    with pytest.raises(kilnsim.InputError, match="cannot make the folder"):
        kilnsim.sweep(plan(), tmp_path / "results.csv" / "out")
    with pytest.raises(kilnsim.InputError, match="is not an earlier sweep's table"):
        kilnsim.sweep(plan(workloads=str(tmp_path / "results.csv"), set={}), tmp_path)
    assert (tmp_path / "results.csv").read_text() == TRACE


@pytest.mark.parametrize(("room_for", "at_once"), [(0.5, 1), (2.5, 2), (9, 4)])
def test_only_as_many_points_run_as_the_memory_holds(tmp_path, monkeypatch, room_for, at_once):
    running, most, company = [], [], threading.Barrier(at_once, timeout=60)

    class Worker:
        is_alive = True

        def __init__(self, *_):
            pass

        def suits(self, _job):
            return True

        def simulate(self, *_):
            running.append(1)
            company.wait()
            time.sleep(0.02)
            most.append(len(running))
            running.pop()
            return b"done"

    monkeypatch.setattr(machine, "_Worker", Worker)
    job = Resolver(Path(), {}).job({"device": "phone-ufs", "workload": "phone-mix", "seed": 1})
    assert job.memory > 8 * 128e9 / 4096
    computer = machine.Machine(tmp_path / "scratch", 4, room_for * job.memory)
    threads = [threading.Thread(target=computer.simulate, args=(job, None)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(most), max(most)) == (4, at_once)


SEARCH = {
    "search": {
        "trials": 24,
        "batch": 6,
        "ftl.spare": {"from": 0.15, "to": 0.6},
        "ftl.cleaning": ["greedy", "fifo"],
    },
    "objectives": {"write_amplification": "min", "capacity_bytes": "max"},
    "constraints": {"write_amplification": "<= 2"},
}


@pytest.mark.parametrize("sampler", ["tpe", "nsga-ii"])
def test_a_search_resumes_and_does_not_depend_on_the_cores(tmp_path, sampler):
    search = plan(**SEARCH | {"search": SEARCH["search"] | {"sampler": sampler}})
    whole = kilnsim.sweep(search, tmp_path / "whole", jobs=2)
    begun = kilnsim.sweep(search | {"search": search["search"] | {"trials": 12}}, tmp_path / "parts", jobs=1)
    resumed = kilnsim.sweep(search, tmp_path / "parts", jobs=1)
    assert resumed.reused == begun.table.height < resumed.table.height
    assert resumed.table.drop("wall_s").equals(whole.table.drop("wall_s"))
    front = whole.pareto
    assert front.height > 3
    assert front["write_amplification"].max() <= 2 < whole.table["write_amplification"].max()
    assert front["capacity_bytes"].is_sorted()


def test_a_search_closes_in_on_its_constraint(tmp_path):
    # A read takes just its latency, so the best is 300 us.
    keys = {"trials": 60, "batch": 2, "nand.read_latency": {"from": "1us", "to": "1000us"}}
    figure = "breakdown.read.array_us"
    search = plan(
        workloads="random-read", search=keys, objectives={figure: "max"}, constraints={figure: "<= 300"}
    )
    found = kilnsim.sweep(search, tmp_path, jobs=1).table[figure]
    assert found.is_between(250, 300).sum() > 9  # three times its share of the range


@pytest.mark.parametrize(
    ("library", "module", "more", "extra"),
    [("optuna", "sweeps.search", SEARCH, "search"), ("distributed", "execution.cluster", {}, "cluster")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, library, module, more, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"kilnsim.explore.{module}", raising=False)
    with pytest.raises(kilnsim.InputError, match=rf"pip install '.\[{extra}\]'"):
        kilnsim.sweep(plan(**more), tmp_path, scheduler="never-asked")


def test_a_python_policy_is_found_beside_the_sweep_and_a_change_to_it_is_noticed(tmp_path):
    (tmp_path / "sweep.toml").write_text(
        'devices = "ideal"\nworkloads = "random-write"\nset.flow.requests = 500\n'
        'grid.ftl.cleaning = ["greedy", "mine.py:Mine"]\n'
    )
    source = "import kilnsim\nclass Mine(kilnsim.CleaningPolicy):\n    def pick(self, blocks): return {}\n"
    found = []
    for choice in ("blocks.stale.argmax()", "0"):
        (tmp_path / "mine.py").write_text(source.format(choice))
        swept = kilnsim.sweep(
            tmp_path / "sweep.toml", tmp_path / "out", plugins=[tmp_path / "mine.py"], jobs=1
        )
        built_in, mine = swept.table["write_amplification"]
        found.append((swept.reused, mine == built_in))
    assert found == [(0, True), (1, False)]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"columns": ["flows.*.host.read"]}, r"host\.read; the nearest is flows.+host\.reads"),
        ({"columns": ["config.ftl.spar"]}, r"the nearest is config\.ftl\.spare"),
        ({"constraints": {"latency.write.p42": "<= 1"}}, r"the nearest is latency\.write\.p\d+_us"),
    ],
)
def test_a_column_or_a_goal_that_matches_no_figure_is_refused(tmp_path, more, words):
    with pytest.raises(kilnsim.InputError, match=words):
        kilnsim.sweep(plan(**more), tmp_path, jobs=1)
    assert kilnsim.sweep(plan(), tmp_path).reused == 1


def test_a_search_does_not_choose_an_overloaded_design(tmp_path):
    # The one die is offered 10,000 reads a second, so it keeps up with reads of up to 100 us.
    search = plan(
        workloads=str(tmp_path / "open.toml"),
        set={},
        search={"trials": 12, "nand.read_latency": ["20us", "50us", "200us", "400us"]},
        objectives={"latency.read.mean_us": "max"},
    )
    (tmp_path / "open.toml").write_text("[[flow]]\nrate = 10_000\nread_fraction = 1\nrequests = 2000\n")
    swept = kilnsim.sweep(search, tmp_path / "out", jobs=1)
    assert swept.pareto["nand.read_latency"].to_list() == ["50us"]
    slowest = swept.table.filter(pl.col("nand.read_latency") == "400us").row(0, named=True)
    assert (slowest["host.overloaded"], slowest["host.served_iops"]) == (True, pytest.approx(2500, rel=0.01))


def test_a_goal_that_every_point_withholds_is_explained(tmp_path):
    swept = kilnsim.sweep(plan(objectives={"latency.write.p999_us": "min"}), tmp_path, jobs=1)
    assert swept.pareto.height == 0
    assert swept.table["why_unranked"][0].startswith("latency.write.p999_us: too few requests")

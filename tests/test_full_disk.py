"""An output that cannot be written loses no finished work, and leaves no part of a file."""

import json
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest
from mqsim_running import READS, SMALL

import kilnsim
from kilnsim import mqsim
from kilnsim.mqsim.samples import write_inputs
from kilnsim.traces.convert import convert

ROOM, BLOCKS = 30_000, 4096
"""For each file: result.json fits, and a blocks.csv of so many blocks does not."""
LARGE = {"nand.blocks_per_plane": BLOCKS}


def workload(requests):
    return {"flow": [{"requests": requests}]}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def little_room(size=ROOM):
    # Python would keep a module's bytecode that the limit has cut short.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        sys.dont_write_bytecode = wrote_none


def test_an_earlier_result_stays_whole_and_the_new_one_can_be_saved_elsewhere(tmp_path):
    kilnsim.run("ideal", workload(1), overrides=LARGE, out=tmp_path / "out", log_requests=True)
    earlier = contents(tmp_path)
    assert len(earlier["result.json"]) < ROOM < len(earlier["blocks.csv"])
    with little_room(), pytest.raises(kilnsim.UnsavedError, match=r"cannot write .*blocks\.csv") as caught:
        kilnsim.run("ideal", workload(2), overrides=LARGE, out=tmp_path / "out")
    assert contents(tmp_path) == earlier
    caught.value.result.save(tmp_path / "elsewhere")
    assert kilnsim.Result.load(tmp_path / "elsewhere")["host.writes"] == 2


@pytest.mark.parametrize("output", ["save_state", "timeline"])
def test_the_other_outputs_of_a_run(tmp_path, output):
    with little_room(), pytest.raises(kilnsim.UnsavedError) as caught:
        kilnsim.run("ideal", workload(500), **{output: tmp_path / "file"})
    assert (caught.value.result["host.writes"], contents(tmp_path)) == (500, {})


def test_a_result_that_does_not_fit_does_not_cost_the_timeline(tmp_path):
    with little_room(), pytest.raises(kilnsim.UnsavedError, match=r"Not written: \S+out\. Written: \S+line"):
        kilnsim.run(
            "ideal", workload(2), overrides=LARGE, out=tmp_path / "out", timeline=tmp_path / "timeline"
        )
    assert list(contents(tmp_path)) == ["timeline"]


def test_a_request_log(tmp_path):
    result = kilnsim.run(
        "ideal", workload(20_000), overrides={"nand.blocks_per_plane": 128}, log_requests=True
    )
    with little_room(100_000), pytest.raises(kilnsim.InputError, match=r"cannot write .*requests\.parquet"):
        result.save(tmp_path)
    assert contents(tmp_path) == {}


def test_mqsim_s_scenarios(tmp_path):
    inputs = write_inputs(tmp_path, SMALL, [READS])
    with little_room(2000), pytest.raises(kilnsim.UnsavedError) as caught:
        mqsim.run(*inputs, out=tmp_path / "out")
    assert ([each["host.reads"] for each in caught.value.result], contents(tmp_path / "out")) == ([100], {})


@pytest.mark.parametrize("name", ["new.csv", "new.csv.gz", "new.parquet"])
def test_a_converted_trace(tmp_path, name):
    rows = "".join(f"{n * n},read,{n * 7919 % 10007 * 4096},4096\n" for n in range(20_000))
    (tmp_path / "old.csv").write_text("time_ns,op,offset,size\n" + rows)
    with little_room(), pytest.raises(kilnsim.InputError, match="cannot write"):
        convert(tmp_path / "old.csv", tmp_path / name)
    assert list(contents(tmp_path)) == ["old.csv"]


def test_the_command_prints_the_figures_instead(tmp_path):
    line = [
        sys.executable,
        "-B",
        "-m",
        "kilnsim",
        "run",
        "ideal",
        "random-read",
        "--set=flow.requests=3",
        f"--set=nand.blocks_per_plane={BLOCKS}",
        "--out=out",
    ]
    with little_room():
        finished = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (finished.returncode, json.loads(finished.stdout)["host"]["reads"]) == (2, 3)
    assert "cannot write out/blocks.csv" in finished.stderr
    assert contents(tmp_path) == {}


def test_a_place_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(kilnsim.InputError, match="cannot make the folder"):
        kilnsim.run("ideal", workload(10**12), out=tmp_path / "file/out")

"""An output replaces only an earlier output of its own kind."""

import fcntl
import gzip
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
from exploring import SMALL, TRACE, plan
from mqsim_running import READS
from mqsim_running import SMALL as MQSIM_DEVICE

import kilnsim
from kilnsim import cli
from kilnsim.config.documents import as_settings, to_toml
from kilnsim.mqsim.samples import write_inputs
from kilnsim.support.outputs import Output, kinds, replacing, scratch_folder

pytestmark = pytest.mark.filterwarnings("ignore::kilnsim.KilnsimWarning")

STORED = Path(__file__).parent / "stored"
RUN = "run device.toml random-write --set flow.requests=20 --precondition full"
COMPARE = "compare device.toml trace.csv --with ftl.cleaning=fifo --jobs 1 --figures none"
RESULT = [
    "result.json",
    "series.csv",
    "latencies.csv",
    "wear.csv",
    "blocks.csv",
    "heatings.csv",
    "source_latencies.csv",
]
COMMANDS = {
    "age device.toml o/aged": ["aged"],
    f"{RUN} --out o --log-requests": [*RESULT, "requests.parquet"],
    f"{RUN} --out o --untimed": RESULT,
    f"{RUN} --save-state o/saved --timeline o/timeline": ["saved", "timeline"],
    f"{COMPARE} --out o": ["comparison.json", "comparison.csv", "normalised.csv"],
    "sweep sweep.toml --out o": ["sweep.json", "results.csv", "results.parquet", "pareto.csv"],
    "calibrate device.toml timed.csv --folds 0 --out o/fitted.toml": ["fitted.toml"],
    "trace convert trace.csv o/new.csv": ["new.csv"],
    "trace convert trace.csv o/new.csv.gz": ["new.csv.gz"],
    "trace convert trace.csv o/new.csv.zst": ["new.csv.zst"],
    "trace convert trace.csv o/new.parquet": ["new.parquet"],
    "embed snapshot device.toml o/snapshot": ["snapshot"],
    f"report {STORED}/1/result --out o/page.html": ["page.html"],
    "mqsim -i ssdconfig.xml -w workload.xml --out o": [
        f"workload_scenario_1{name}" for name in (".xml", "/device.toml", "/workload.toml", "/result.json")
    ],
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("device.toml").write_text('extends = "ideal"\n' + to_toml(as_settings(SMALL | {"nand.cell": "slc"})))
    Path("trace.csv").write_text(TRACE)
    rows = "".join(f"{n}000000,read,{n * 4096},4096,{n}050000\n" for n in range(1, 41))
    Path("timed.csv").write_text("time_ns,op,offset,size,complete_ns\n" + rows)
    Path("sweep.toml").write_text(
        'devices = "device.toml"\nworkloads = "trace.csv"\nobjectives.write_amplification = "min"'
    )
    write_inputs(tmp_path, MQSIM_DEVICE, [READS])


def call(line):
    cli.application(line.split()[0])(line.split(), standalone_mode=False)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(line, words):
    before = contents()
    with pytest.raises(kilnsim.InputError, match=words) as caught:
        call(line)
    assert not isinstance(caught.value, kilnsim.UnsavedError), "it ran first"
    assert contents() == before


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: "-".join(line.split()[:1] + line.split()[-1:]))
def test_each_output_replaces_its_own_kind_and_nothing_else(line):
    for path in (Path("o", name) for name in COMMANDS[line]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("day,reading\n1,42\n")
        refused(line, f"{path} exists, and is not")
        path.unlink()
    call(line)
    first = [Path("o", name).stat().st_ino for name in COMMANDS[line]]
    call(line)
    assert all(Path("o", name).stat().st_ino != old for name, old in zip(COMMANDS[line], first, strict=True))
    assert list(Path().rglob(".kilnsim*")) == []


def test_files_that_look_alike_are_other_kinds():
    with zipfile.ZipFile("photos.zip", "w") as archive:
        archive.writestr("device.json", "{}")
    refused("age device.toml photos.zip", "is not a saved device")
    Path("own.csv.gz").write_bytes(gzip.compress(TRACE.encode()))
    refused("trace convert timed.csv own.csv.gz", "is not a trace that Kilnsim wrote")
    pl.read_csv("trace.csv").write_parquet("own.parquet")
    refused("trace convert timed.csv own.parquet", "is not a trace that Kilnsim wrote")
    call("trace convert trace.csv requests.parquet")
    refused(f"{RUN} --out .", "requests.parquet exists, and is not the request log")
    call("age device.toml aged")
    refused(f"{RUN} --timeline aged", "is not an earlier timeline")
    refused("embed snapshot device.toml aged", "is not a snapshot")
    shutil.copy("device.toml", "other.toml")
    refused("calibrate device.toml timed.csv --out other.toml", "is not a device that calibrate fitted")


def test_mqsim_s_own_result_is_kept():
    Path("workload_scenario_1.xml").write_text(
        '<?xml version="1.0"?>\n<MQSim_Results>\n<SSDDevice.FTL a="1"/>\n<SSDDevice.TSU/>\n</MQSim_Results>\n'
    )
    refused("mqsim -i ssdconfig.xml -w workload.xml", "give --out DIR")


@pytest.mark.parametrize("option", ["--timeline", "--save-state"])
def test_what_is_no_plain_file(option):
    os.mkfifo("pipe")
    Path("folder").mkdir()
    Path("link").symlink_to("trace.csv")
    Path("dangling").symlink_to("gone")
    for name, words in {
        "pipe": "a pipe",
        "folder": "a folder",
        "link": "leads to",
        "dangling": "nowhere",
    }.items():
        refused(f"{RUN} {option} {name}", words)
    assert Path("pipe").is_fifo()
    assert Path("link").is_symlink()


def test_a_link_to_an_earlier_output_stays_a_link():
    call("age device.toml aged --precondition full")
    Path("latest").symlink_to("aged")
    before = Path("aged").read_bytes()
    call("age device.toml latest")
    assert Path("latest").is_symlink()
    assert Path("aged").read_bytes() != before


def test_a_file_that_is_locked_or_has_two_purposes():
    with Path("disk.raw").open("wb") as image:
        fcntl.flock(image, fcntl.LOCK_EX)
        refused("age device.toml disk.raw", "is in use")
    refused(f"{RUN} --save-state same --timeline ./same", "two purposes")
    refused(f"{RUN} --save-state o --out o", "two purposes")
    call("age device.toml aged")
    refused("run device.toml random-write --load-state aged --save-state aged", "is an input")


def test_a_file_that_comes_during_the_run_is_kept_and_the_other_outputs_are_written():
    def intrude(*_):
        Path("timeline").write_text("mine")

    with pytest.raises(kilnsim.UnsavedError, match=r"Not written: timeline\. Written: o, saved"):
        kilnsim.run(
            "device.toml", "trace.csv", out="o", timeline="timeline", save_state="saved", progress=intrude
        )
    assert Path("timeline").read_text() == "mine"
    assert kinds.SAVED_DEVICE.matches(Path("saved"))


def test_a_folder_holds_one_kind_of_results():
    kilnsim.sweep(plan(), "swept")
    refused(f"{RUN} --out swept", "holds a sweep")
    refused(f"{COMPARE} --out swept", "holds a sweep")
    Path("swept/sweep.json").unlink()
    refused(f"{RUN} --out swept", "has not ended")
    call(f"{RUN} --out one")
    refused("sweep sweep.toml --out one", "holds a run")
    with pytest.raises(kilnsim.InputError, match="holds a sweep"):
        kilnsim.Result.load("one").save("swept")


def test_a_replaced_result_takes_its_report_with_it_and_leaves_the_user_s_files():
    call(f"{RUN} --out o --untimed")
    call("report o --figures svg,pdf,png")
    assert {path.suffix for path in Path("o/figures").iterdir()} == {".svg", ".pdf", ".png"}
    Path("o/figures/mine.svg").write_text("<svg/>")
    call(f"{RUN} --out o --untimed")
    assert Path("o/report.html").exists(), "the result is the same"
    call(f"{RUN} --out o")
    assert sorted(path.name for path in contents("o")) == sorted([*RESULT, "mine.svg"])
    Path("o/report.html").write_text("<html>notes</html>")
    call(f"{RUN} --out o")
    refused("report o", "is not an earlier report")


@pytest.mark.parametrize("release", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_wrote_is_known(release):
    from kilnsim.explore.comparisons import result as comparison
    from kilnsim.explore.sweeps import result as sweep
    from kilnsim.results.result import result_outputs

    outputs = [
        *(
            output
            for output in result_outputs(release / "result")
            if output.path.name not in ("tables.json", "source_latencies.csv")
        ),
        *(Output(release / "sweep" / name, kind) for name, kind in sweep.FILES.items()),
        *(Output(path, comparison.FILES[path.name]) for path in (release / "comparison").glob("*.*")),
        *(Output(release / name, kinds.TRACE) for name in ("trace.csv.gz", "trace.parquet")),
        *(Output(path, kinds.SAVED_DEVICE) for path in release.glob("devices/*.zip")),
        *(Output(path, kinds.SNAPSHOT) for path in release.glob("snapshots/*")),
    ]
    assert [path for path, kind in outputs if not kind.matches(path)] == []


def test_what_a_killed_command_left_is_cleared_and_what_a_live_one_is_writing_is_not():
    Path("o").mkdir()
    dying = (
        "import os, pathlib; from kilnsim.support.outputs import kinds, replacing\n"
        "with replacing(pathlib.Path('o/aged'), kinds.SAVED_DEVICE) as path: path.write_text('half'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", dying], check=True)
    (left,) = Path("o").iterdir()
    Path("o/.99999999.result.json").write_text("half, as the first release left it")
    Path("o/.99999999.notes").write_text("mine")
    with scratch_folder(Path("o")) as live:
        call(f"{RUN} --out o")
        assert (left.exists(), live.exists()) == (False, True)
    assert [path.name for path in Path("o").glob(".*")] == [".99999999.notes"]


@pytest.mark.parametrize("head", [b"QFI\xfb", b"KDMV", b"vhdxfile", b"\x3a\xff\x26\xed"])
def test_a_container_is_no_raw_image_whatever_its_name(head):
    Path("vm.img").write_bytes(head.ljust(4096, b"\0"))
    with pytest.raises(kilnsim.InputError, match="is not a raw image"):
        Output(Path("vm.img"), kinds.RAW_IMAGE).check()


def test_a_failed_write_leaves_the_earlier_file():
    call("age device.toml aged")
    before = contents()
    with pytest.raises(ZeroDivisionError), replacing(Path("aged"), kinds.SAVED_DEVICE) as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert contents() == before

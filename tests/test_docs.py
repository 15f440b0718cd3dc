"""The manual's examples run."""

import gzip
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from mqsim_running import READS, SMALL
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace as Capture

import kilnsim
from kilnsim.mqsim.samples import write_inputs

ROOT = Path(__file__).parents[1]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


WITH_EXAMPLES = [page for page in PAGES if blocks(page, "(?:sh|python)") and page not in (README, TUTORIAL)]


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def all_blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def output_of(language, text):
    # A whole study takes minutes; tests/test_validate.py runs the exact claims of each.
    text = re.sub("(?m)^kilnsim validate.*", "", text)
    line = ["sh", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
    finished = subprocess.run(line, capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stderr) == (0, ""), text
    return finished.stdout


def is_quoted_from(quote, output):
    """Whole lines, in order and however padded, where a line of `...` stands for any others."""
    quote, output = (re.sub(r" *\n", "\n", re.sub(" +", " ", text)) for text in (quote, output))
    pieces = (re.escape(piece) for piece in re.split(r"(?m)^\.\.\.\n", quote))
    return re.search("(?m)^" + r"(?:.*\n)*?".join(pieces), output) is not None


def test_the_example_files(tmp_path):
    for name, text in zip(("device.toml", "workload.toml"), blocks("docs/usage.md", "toml"), strict=True):
        (tmp_path / name).write_text(text)
    result = kilnsim.run(tmp_path / "device.toml", tmp_path / "workload.toml", precondition="full")
    assert result.flows["name"].to_list() == ["database", "camera"]


def write_samples(folder):
    """Of the files that the pages expect their reader to have."""
    capture = Capture()
    capture.packet.add().ftrace_events.event.add(
        timestamp=1,
        pid=5,
        block_rq_issue={"dev": 8 << 8, "sector": 16, "nr_sector": 8, "rwbs": "W", "comm": "app"},
    )
    for name in ("camera", "capture"):
        (folder / f"{name}.perfetto-trace").write_bytes(capture.SerializeToString())
    for name in ("my-trace.txt.gz", "hm_0.csv.gz"):
        (folder / name).write_bytes(gzip.compress(b"128166372000000000,hm,0,Write,1048576,4096,31\n"))
    (folder / "log106_Messaging.txt.gz").write_bytes(gzip.compress(b"2048 8 4096 5 7.0 7.1 7.2 7.3\n"))
    (folder / "tpcc.trace").write_text("5 3 2048 8 0\n9 4 4096 16 1\n")
    (folder / "mine.txt").write_text("5 2048 4096 W\n")
    (folder / "mine.csv").write_text("when,who,dir,lba,len\n0.5,mail,W,7,1\n")
    for name in ("pubg_exec.csv.gz", "pubg_precond.csv.gz"):
        text = b"proces,device,rw_flag,sector,size,timestamp\ngame-7,8388608,W,2048,8,1.5\n"
        (folder / name).write_bytes(gzip.compress(text))
    with tarfile.open(folder / "msr-cambridge1.tar", "w") as archive:
        archive.add(folder / "hm_0.csv.gz", "MSR/hm_0.csv.gz")
    write_inputs(folder, SMALL, [READS])


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_page_s_commands_and_python_run_as_written(empty_folder, page):
    write_samples(empty_folder)
    Path("sweep.toml").write_text("".join(blocks(page, "toml")[:1]))
    for language, text in all_blocks(page):
        if language in ("sh", "python"):
            output_of(language, text)


@pytest.mark.usefixtures("empty_folder")
@pytest.mark.parametrize("page", [README, TUTORIAL], ids=lambda page: page.stem)
def test_a_newcomer_gets_the_output_that_the_page_quotes(page):
    assert blocks(page, "text")
    output = ""
    for language, text in all_blocks(page):
        if file := re.match(r"# (\w+\.(?:py|toml))\n", text):
            Path(file[1]).write_text(text)
        elif language in ("sh", "python"):
            output = output_of(language, text)
        elif language == "text":
            assert is_quoted_from(text, output), f"{text}\nis not in\n\n{output}"


def test_includes_point_only_down_the_table_of_folders():
    rows = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    depth = {folder: place for place, row in enumerate(rows) for folder in re.findall(r"\w+", row)}
    core = ROOT / "src/core"
    assert depth.keys() == {folder.name for folder in core.iterdir()}
    upward = [
        (file.name, other)
        for file in core.rglob("*.*")
        for other in re.findall(r'#include "(\w+)/', file.read_text())
        if other != (own := file.relative_to(core).parts[0]) and depth[other] <= depth[own]
    ]
    assert upward == []

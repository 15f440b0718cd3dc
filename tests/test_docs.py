"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kilnsim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_s_first_command(command):
    first = re.search(r"^\./dev (run [^#\n]*)", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    assert command(*first.split()).stdout.endswith(" 0 wrong\n")


def test_the_example_files(tmp_path):
    for name, text in zip(("device.toml", "workload.toml"), blocks("docs/usage.md", "toml"), strict=True):
        (tmp_path / name).write_text(text)
    result = kilnsim.run(tmp_path / "device.toml", tmp_path / "workload.toml", precondition="full")
    assert result.flows["name"].to_list() == ["database", "camera"]


def test_the_python_example(capsys):
    exec(*blocks("docs/usage.md", "python"))
    assert capsys.readouterr().out.startswith("0.1 4.")


@pytest.mark.parametrize("page", ["sweeps", "reports", "policies"])
def test_a_page_s_commands_and_python_run_as_written(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    page = f"docs/{page}.md"
    Path("sweep.toml").write_text("".join(blocks(page, "toml")[:1]))
    scripts = [["sh", "-ec", text] for text in blocks(page, "sh")]
    scripts += [[sys.executable, "-c", text] for text in blocks(page, "python")]
    assert scripts
    for script in scripts:
        finished = subprocess.run(script, capture_output=True, text=True, check=False)
        assert (finished.returncode, finished.stderr) == (0, "")


def test_the_example_policy_compiles():
    line = [
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        f"-I{ROOT / 'src/core'}",
        "-xc++",
        "-",
    ]
    subprocess.run(line, input=blocks("docs/policies.md", "cpp")[0], text=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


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

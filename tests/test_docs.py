"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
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

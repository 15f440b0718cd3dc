import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from field_names import undeclared_in

ROOT = Path(__file__).parents[1]

# A shell's background job ignores SIGINT, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def command(tmp_path):
    """Runs the command line in a scratch folder."""

    def run(*arguments):
        line = [sys.executable, "-m", "kilnsim", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def run(attempt):
    """The checked result of a guest's run. The tests of QEMU and of gem5 each have their own `attempt`."""

    def succeed(*arguments):
        done = attempt(*arguments)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["verify"] == {"reads_checked": result["host"]["reads"], "mismatches": 0}
        assert result[result["guest"]["controller"]]["failed_commands"] == 0
        assert undeclared_in(result) == []
        return result

    return succeed


@pytest.fixture
def shared():
    """Other people's traces and reference files, where they lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "traces").is_dir():
        pytest.skip("no shared folder beside the checkout")
    return folder

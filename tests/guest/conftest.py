import pytest

from kilnsim.errors import RunError
from kilnsim.guest.build import build_guest
from kilnsim.guest.workload import load_workload
from kilnsim.support.tools import BUILD_TOOLS, QEMU_TOOLS, require

CHECKING_TOOLS = {"debugfs": "e2fsprogs", "fsck.f2fs": "f2fs-tools"}


@pytest.fixture(scope="session")
def guest():
    try:
        require(BUILD_TOOLS | QEMU_TOOLS | CHECKING_TOOLS)
    except RunError as missing:
        pytest.skip(str(missing))
    return build_guest()


@pytest.fixture
def workload_of(tmp_path):
    def load(text):
        path = tmp_path / "workload.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_workload(path)

    return load


@pytest.fixture
def attempt(guest, command, tmp_path):
    def run(workload, *options):
        """On blank flash, unless the options name a state."""
        if not any(option.startswith(("--precondition", "--load-state")) for option in options):
            options = ("--precondition=empty", *options)
        (tmp_path / (name := f"work{hash((workload, options))}.toml")).write_text(workload)
        return command("qemu", "run", "ideal", name, "--verify", "--json", "--timeout=600", *options)

    return run

"""Boots the guest without a device, once, and keeps the checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.caching import cached, digest_of
from kilnsim.files import replacing
from kilnsim.gem5.installation import Gem5
from kilnsim.gem5.process import Limits, machine_folder, simulate
from kilnsim.guest.build import Guest, Progress
from kilnsim.guest.console import Console
from kilnsim.guest.tools import BUILD_TOOLS, CROSS, call, require

# The kernel's lies where no code runs, and gem5 masks it down to the start of memory.
_LINK_ADDRESSES = {"boot": "0x10", "kernel": "0xfffffe0000000000"}
EXPORTED_FILES = (*_LINK_ADDRESSES, "initramfs", "command-line", "job")


@dataclass(frozen=True)
class Board:
    """All that a boot depends on."""

    gem5: Gem5
    guest: Guest
    cores: int
    memory_mib: int

    @property
    def digest(self) -> str:
        files = [machine_folder() / name for name in ("board.py", "boot.S", "kernel.S")]
        facts = (
            self.gem5.version,
            self.guest.digest,
            _command_line(self.guest),
            self.cores,
            self.memory_mib,
        )
        return digest_of(files, map(str, facts))

    def plan(self) -> dict[str, Any]:
        programs = _boot_programs(self.guest)
        return {
            "cores": self.cores,
            "memory_mib": self.memory_mib,
            "kernel": programs / "kernel",
            "loader": programs / "boot",
            "initramfs": self.guest.initramfs,
            "command_line": _command_line(self.guest),
        }


def _command_line(guest: Guest) -> str:
    return f"{guest.command_line('gem5')} arm64.nopauth"  # signing pointers is slow to simulate


def _boot_programs(guest: Guest) -> Path:
    sources = {name: machine_folder() / f"{name}.S" for name in _LINK_ADDRESSES}

    def make(folder: Path) -> None:
        compiler = f"{CROSS}gcc"
        require({compiler: BUILD_TOOLS[compiler]})
        for name, address in _LINK_ADDRESSES.items():
            flags = ("-nostdlib", "-static", f"-Wl,-N,--build-id=none,-Ttext={address}")
            call(compiler, *flags, "-o", folder / name, sources[name], cwd=guest.folder)

    return cached(f"gem5/kernel-{digest_of(sources.values(), [guest.digest])}", make)


def export_guest(guest: Guest, job: str, folder: Path) -> None:
    """Writes what a configuration script of the user's needs to run the guest."""
    programs = _boot_programs(guest)
    contents = {
        **{name: (programs / name).read_bytes() for name in _LINK_ADDRESSES},
        "initramfs": guest.initramfs.read_bytes(),
        "command-line": _command_line(guest).encode(),
        "job": job.encode(),
    }
    for name, content in contents.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)


def booted(board: Board, limits: Limits, progress: Progress) -> Path:
    """A checkpoint of the guest as it asks for its job."""

    def make(folder: Path) -> None:
        progress("booting: this takes minutes, and is kept for later runs")
        console = Console()
        plan = {"board": board.plan(), "cpu": "atomic", "checkpoint_note": {}}
        simulate(board.gem5, plan, folder, console, limits, progress)
        if not (folder / "checkpoint-1").is_dir():
            raise console.error("the guest stopped before it had booted")

    return cached(f"gem5/boot-{board.digest}", make) / "checkpoint-1"

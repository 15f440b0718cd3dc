"""Finds a built gem5, and caches what is made for it."""

import fcntl
import mmap
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kilnsim.errors import InputError, RunError, warn
from kilnsim.guest.build import cache_folder, replacing_folder

TESTED_VERSION = "24.0"
_OLDEST_MAJOR = 23
_BINARIES = ("gem5.opt", "gem5.fast", "gem5.debug")


@dataclass(frozen=True)
class Gem5:
    binary: Path
    """As SOURCES/build/ARM/gem5.opt."""
    version: str

    @property
    def build(self) -> Path:
        return self.binary.parent

    @property
    def sources(self) -> Path:
        return self.binary.parents[2]

    def has_adapter(self) -> bool:
        """Whether it was built with our EXTRAS."""
        with self.binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b"libkilnsim.so") >= 0


def find_gem5(place: Path) -> Gem5:
    """`place` is gem5's source folder, one of its build folders, or a binary in one."""
    place = place.resolve()
    sources = next(
        (folder for folder in [place, *place.parents][:4] if _version_file(folder).is_file()), None
    )
    if sources is None or not place.exists():
        raise InputError(f"{place} is not gem5: give --gem5 the folder that has its SConstruct and src")
    found = re.search(r'gem5Version = "([^"]*)"', _version_file(sources).read_text(errors="replace"))
    version = found[1] if found else "of an unknown version"
    major = version.partition(".")[0]
    if major.isdigit() and int(major) < _OLDEST_MAJOR:
        raise InputError(f"gem5 {version} is too old for the adapter: use gem5 {TESTED_VERSION}")

    binaries = [
        binary
        for name in _BINARIES
        for binary in sorted(sources.glob(f"build/*/{name}"))
        if binary.is_relative_to(place) and os.access(binary, os.X_OK) and binary.stat().st_size
    ]
    for_arm = [binary for binary in binaries if (binary.parent / "params" / "ArmSystem.hh").exists()]
    if not for_arm:
        state = "is not built for ARM" if binaries else "is not built"
        raise InputError(f"gem5 in {place} {state}: build its build/ARM/gem5.opt, by gem5's own instructions")
    if not version.startswith(f"{TESTED_VERSION}."):
        warn(f"this is gem5 {version}, and the adapter has been run only in gem5 {TESTED_VERSION}")
    return Gem5(for_arm[0], version)


def _version_file(sources: Path) -> Path:
    return sources / "src" / "base" / "version.cc"


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `make` fills once, however many runs ask at the same time."""
    folder = cache_folder() / "gem5" / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                with replacing_folder(folder) as scratch:
                    make(scratch)
    except OSError as error:
        raise RunError(f"cannot make {folder}: {error}; XDG_CACHE_HOME moves the cache") from error
    return folder

"""Runs the programs in tests/native, which `./dev test` builds under ASan and UBSan."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAMS = sorted(source.stem for source in (ROOT / "tests/native").glob("*.cpp"))
SEEDS = 30
# Recording where each block was allocated takes a fifth of the time. Run a failing program by hand to see that.
QUICKER = {"ASAN_OPTIONS": "malloc_context_size=0"}


def run(name, *arguments):
    line = [ROOT / "build/tests" / name, *map(str, arguments)]
    finished = subprocess.run(line, capture_output=True, text=True, check=False, env=QUICKER | os.environ)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name != "property"])
def test_program(name):
    run(name)


@pytest.mark.parametrize("first", range(0, 2 * SEEDS, SEEDS))
def test_drawn_devices_complete_every_request_with_the_right_data(first):
    run("property", first, first + SEEDS)


def test_drawn_devices_whose_superblocks_lose_blocks():
    pinned = ["ftl.mapping=page", "ftl.allocation=superblock", "ftl.copy_back=false", "recovery.method=none"]
    run("property", 0, SEEDS // 2, *pinned, "nand.program_failure=0", "nand.erase_failure=0.1")


def test_drawn_devices_with_zones():
    run("property", 0, SEEDS // 2, "ftl.mapping=zoned")


def test_drawn_devices_that_mix_timed_and_untimed_work():
    pinned = ["ftl.mapping=dftl", "nvm.size=8KiB", "nvm.policy=vflash", "vflash.preparation=ideal"]
    pinned += ["dftl.cache_size=32B", "nvm.metadata=false", "nand.program_latency=0ns"]
    run("property", 0, SEEDS, *pinned, "cache.size=1MiB", "cache.destage_level=1", "cache.flush_after=2ms")


def test_drawn_devices_whose_tiny_cache_admits_in_order_and_keeps_parts_of_units():
    pinned = ["cache.size=8KiB", "cache.admission=in-order", "cache.reads=true", "cache.read_fill=requested"]
    run("property", 0, SEEDS // 2, *pinned)

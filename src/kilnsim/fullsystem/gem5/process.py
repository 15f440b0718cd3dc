"""Runs gem5 on our configuration script, and follows it to its end."""

import json
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.fullsystem.gem5.installation import Gem5
from kilnsim.guest.build import Progress
from kilnsim.guest.console import Console
from kilnsim.support.files import bundled

_STALLED = 3  # as in machine/main.py
_POLL_S = 0.2
_CALL_TRACE_S = 60  # of real time, should a panic not say that it has ended
_LOG_LINES_SHOWN = 8


@dataclass(frozen=True)
class Limits:
    patience_s: float = 60
    """Of the guest's time, with no output and no command for the device."""
    timeout_s: float = 6 * 3600
    """Of real time, for one run of gem5."""


def machine_folder() -> Path:
    return bundled("ext") / "gem5" / "machine"


def simulate(
    gem5: Gem5, plan: Mapping[str, Any], folder: Path, console: Console, limits: Limits, progress: Progress
) -> None:
    """Raises RunError unless gem5 ends by itself, and well. Whether the guest did is for `console` to say."""
    (folder / "plan.json").write_text(
        json.dumps({**plan, "patience_s": limits.patience_s}, indent=2, default=str)
    )
    for name in ("system.terminal", "instructions"):
        (folder / name).write_bytes(b"")
    command: list[str | Path] = [
        gem5.binary,
        f"--outdir={folder}",
        "--listener-mode=off",
        "--dot-config=",
        machine_folder() / "main.py",
    ]
    deadline = time.monotonic() + limits.timeout_s
    with (
        (folder / "gem5.log").open("wb") as log,
        (folder / "system.terminal").open("rb") as terminal,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_S)
                console.feed(terminal.read())
                if console.is_panicking:
                    deadline = min(deadline, time.monotonic() + _CALL_TRACE_S)
                if console.ended and (not console.is_panicking or time.monotonic() > deadline):
                    console.report()  # gem5 would go on for ever after a panic
                if count := _instructions(folder):
                    progress(f"{console.stage}, {count / 1e6:,.0f} million instructions")
                if process.returncode is None and time.monotonic() > deadline:
                    raise console.error(
                        f"gem5 had not finished after {limits.timeout_s:g} s; raise --timeout, or give it less work"
                    )
        finally:
            process.kill()
    if console.is_panicking:
        console.report()
    if process.returncode == _STALLED:
        raise console.error(
            f"the guest hangs: for {limits.patience_s:g} s of its own time it printed nothing and did no I/O; "
            "if it is meant to wait so long, raise --patience"
        )
    if process.returncode:
        raise console.error(f"gem5 failed with status {process.returncode}:{_complaint(folder)}\n")


def _instructions(folder: Path) -> int:
    return int((folder / "instructions").read_text() or 0)


def _complaint(folder: Path) -> str:
    log = (folder / "gem5.log").read_text(errors="replace")
    before_backtrace = re.split(r"--- BEGIN LIBC BACKTRACE|\nAt:\n", log)[0]
    lines = [
        line
        for line in before_backtrace.splitlines()
        if line and " warn: " not in line and " info: " not in line
    ]
    return "".join(f"\n  {line}" for line in lines[-_LOG_LINES_SHOWN:])

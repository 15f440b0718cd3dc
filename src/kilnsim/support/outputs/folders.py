"""A folder holds the results of one kind of command, and the report that was made from them."""

import os
from pathlib import Path
from typing import Literal

from kilnsim.errors import InputError
from kilnsim.support.outputs import kinds

_MARKERS = {"run": "result.json", "comparison": "comparison.json", "sweep": "sweep.json"}


def check_folder(folder: Path, wanted: Literal["run", "comparison", "sweep"]) -> None:
    held = [kind for kind, marker in _MARKERS.items() if kind != wanted and os.path.lexists(folder / marker)]
    if wanted == "run" and os.path.lexists(folder / "points" / ".lock"):
        held.append("sweep or a comparison that has not ended")
    if held:
        raise InputError(f"{folder} holds a {held[0]}: choose another folder")


def report_files(folder: Path) -> list[Path]:
    """What `kilnsim report` wrote there, and `compare` for a paper. Any other file is the user's."""
    candidates = [(path, kinds.FIGURE) for name in ("figures", "paper") for path in (folder / name).glob("*")]
    candidates += [(path, kinds.PAPER_TEXT) for path in (folder / "paper").glob("*")]
    candidates.append((folder / "report.html", kinds.REPORT))
    return [path for path, kind in candidates if kind.matches(path)]

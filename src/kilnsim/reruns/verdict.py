"""What a rerun found."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.reruns.differences import Difference


@dataclass(frozen=True)
class Verdict:
    folder: Path
    kind: str
    """result, comparison or sweep."""
    runs: int
    """How many the folder has."""
    runs_repeated: int
    values_compared: int
    values_differing: dict[str, int]
    """By place: a file, or a point."""
    differences: list[Difference]
    changed: list[str]
    """What is not as the record says: an input, a plug-in, a key or Kilnsim itself."""
    unknown: list[str]
    """What could not be checked."""
    inputs: dict[str, bool | None]
    """Each file that was used, and whether it has the recorded content. None where nothing was recorded."""

    @property
    def agrees(self) -> bool:
        return not self.values_differing

    def to_dict(self) -> dict[str, Any]:
        return {
            "agrees": self.agrees,
            **{name: getattr(self, name) for name in Verdict.__annotations__},
            "folder": str(self.folder),
            "differences": [{**each._asdict(), "change": each.change} for each in self.differences],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

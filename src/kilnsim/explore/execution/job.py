"""A point, resolved so that another process or computer can simulate it."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim.config.device import DeviceConfig
from kilnsim.config.workload import Flow, Workload
from kilnsim.policies.plugins import Plugins
from kilnsim.traces.generators import Recipe
from kilnsim.traces.parts import is_part


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Job:
    key: str
    config: DeviceConfig
    workload: Workload
    seed: int
    verify: bool
    timed: bool
    files: dict[str, str]
    """The digest of each file that it reads."""
    memory: float
    """An estimate, in bytes."""
    ageing: str | None
    """The key of its aged device, where others may share that."""
    readings: dict[int, str]
    """The same for the trace of each flow."""
    modules: dict[str, str]
    """The file of each of the user's own modules that its Python policies import, by the module's name."""
    record: dict[str, Any]
    """For its result. It is made here, where the files have their own names and are digested once."""

    def with_files_at(self, places: Mapping[str, str]) -> "Job":
        def place_of(trace: Path) -> str:
            """A blktrace capture may be given by its base name, and any part stands for it."""
            parts = (place for path, place in places.items() if is_part(Path(path), trace))
            return places.get(str(trace)) or next(parts)

        def moved(flow: Flow) -> Flow:
            trace = flow.trace
            if isinstance(trace, Path):
                trace = Path(place_of(trace))
            elif isinstance(trace, Recipe) and trace.files:
                keys = trace.keys | {"traces": [place_of(path) for path in trace.files]}
                trace = Recipe(trace.name, keys, Path())
            others: dict[str, Any] = {key: place_of(Path(path)) for key, path in flow.replay.files().items()}
            replay = dataclasses.replace(flow.replay, **others)
            return dataclasses.replace(flow, trace=trace, replay=replay)

        settings = {key: places.get(value, value) for key, value in self.config.settings.items()}
        own = self.config.plugins
        plugins = Plugins(
            tuple(Path(places.get(str(path), path)) for path in own.paths),
            tuple(dataclasses.replace(each, library=Path(places[str(each.library)])) for each in own.native),
        )
        return dataclasses.replace(
            self,
            config=dataclasses.replace(self.config, settings=settings, plugins=plugins),
            modules={name: places[path] for name, path in self.modules.items()},
            workload=dataclasses.replace(self.workload, flows=list(map(moved, self.workload.flows))),
        )

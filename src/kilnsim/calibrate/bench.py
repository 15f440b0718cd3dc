"""Runs workloads on the devices that a fit tries, each from the same state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.config.device import configure_within
from kilnsim.policies.plugins import Plugins
from kilnsim.results.result import Result
from kilnsim.simulation import runner


@dataclass(frozen=True)
class Bench:
    device: Mapping[str, str]
    aged_state: Path | None = None
    """Where the device is kept once it is aged, which times and rates do not change. None: it starts full."""
    plugins: Plugins = field(default_factory=Plugins)

    def resolved(self) -> dict[str, str]:
        return _core.resolve(self.device, plugins=self.plugins.libraries)

    def changed(self, settings: Mapping[str, str]) -> "Bench":
        """Without the keys that these switch off."""
        return replace(self, device=configure_within(self.plugins, self.device, (), settings, None).settings)

    def run(self, workload: Any, *, log_requests: bool = False) -> Result:
        if self.aged_state and not self.aged_state.exists():
            runner.age(self.device, self.aged_state, plugins=self.plugins)
        return runner.run(
            self.device, workload, load_state=self.aged_state, log_requests=log_requests, plugins=self.plugins
        )

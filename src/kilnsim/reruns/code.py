"""Matches the code that a record names with the plug-ins that the user has given. No other code runs."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kilnsim import policies
from kilnsim.errors import InputError
from kilnsim.policies.loading import parse_call
from kilnsim.policies.plugins import Plugins, PluginsLike, shown
from kilnsim.reruns.findings import Findings
from kilnsim.support.digests import file_digest

Entry = Mapping[str, Any]
"""One of a record's `plugins`."""

_IN_FILE = re.compile(r"(?P<source>.+?\.py):(?P<call>.+?)(?: #(?P<digest>[0-9a-f]+))?", re.DOTALL)
_IN_MODULE = re.compile(r"(?P<source>[^:]+):(?P<call>.+?)(?: #[0-9a-f]+)?", re.DOTALL)
SIMULATORS = ("dram.simulator", "nvm.simulator")


class Code:
    def __init__(self, given: PluginsLike, findings: Findings) -> None:
        self._given, self._findings = Plugins.of(given), findings
        self._used: set[Path] = set()
        scripts = (path for path in self._given.paths if path.suffix == ".py" and path.is_file())
        self._scripts = {path: file_digest(path) for path in scripts}

    @property
    def plugins(self) -> Plugins:
        """Those that some record has asked for."""
        native = tuple(each for each in self._given.native if each.path in self._used)
        return replace(
            self._given, paths=tuple(filter(self._used.__contains__, self._given.paths)), native=native
        )

    @property
    def unused(self) -> list[Path]:
        return [path for path in self._given.paths if path not in self._used]

    def match_native(self, entries: Sequence[Entry] | None) -> None:
        """Without a record, any that were given may have taken part."""
        compiled = {each.path: each.content for each in self._given.native}
        if entries is None:
            self._used.update(compiled)
            for path in compiled:
                self._findings.uses(path, None)
        for entry in (each for each in entries or () if each["use"] == "native"):
            self._match(entry["name"], entry["digest"], compiled, ", or a header that it includes,")

    def settings_for(self, config: Mapping[str, str], entries: Sequence[Entry]) -> dict[str, str]:
        """The keys that name code, with the user's own files in them."""
        settings = {key: self._simulator(config[key]) for key in SIMULATORS if config.get(key)}
        for key in (key for key in policies.BASES if ":" in config.get(key, "")):
            if named := _IN_FILE.fullmatch(config[key]):
                name, digest = Path(named["source"]).name, named["digest"]
            else:
                named = _IN_MODULE.fullmatch(config[key])
                entry = next((each for each in entries if each["use"] == key), None)
                if not named or not entry or not _is_literal(named["call"]):
                    raise InputError(
                        f"its {key} was a Python object ({config[key]}), which no record can hold. Run the "
                        "program that made it again. A policy that is given as FILE.py:Name can be repeated"
                    )
                name, digest = entry["name"], entry["digest"]
            settings[key] = f"{self._match(name, digest, self._scripts)}:{named['call']}"
        return settings

    def _match(self, name: str, digest: str | None, offered: Mapping[Path, str], or_more: str = "") -> Path:
        same = [path for path, content in offered.items() if digest and content.startswith(digest)]
        namesakes = [path for path in offered if path.stem == Path(name).stem]
        if (path := next(iter(same or namesakes), None)) is None:
            self._ask_for(name)
            return Path(name)
        self._used.add(path)
        self._findings.uses(path, bool(same) if digest else None)
        if digest and not same:
            self._findings.changed.add(f"{shown(path)}{or_more} is not the plug-in that the run had")
        return path

    def _simulator(self, recorded: str) -> str:
        folders = [path for path in self._given.paths if path.is_dir()]
        namesakes = [path for path in folders if path.name == Path(recorded).name]
        if len(chosen := namesakes or folders) != 1:
            self._ask_for(Path(recorded).name)
            return recorded
        self._used.add(chosen[0])
        self._findings.unknown.add(
            f"The record does not say which build of {Path(recorded).name} the run had"
        )
        return str(chosen[0])

    def _ask_for(self, name: str) -> None:
        self._findings.lacking[
            f"the plug-in {name} is needed, and is code. If you trust it, add --plugin {shlex.quote(name)} "
            f"(in Python, plugins=[{name!r}])"
        ] = None


def _is_literal(call: str) -> bool:
    try:
        parse_call(call)
    except InputError:
        return False
    return True

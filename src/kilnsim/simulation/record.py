"""A result's `record`: what a rerun needs beside the resolved device and workload. It names files, never folders."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.config.device import DeviceConfig
from kilnsim.config.workload import Workload
from kilnsim.policies.loading import PolicyName
from kilnsim.results.result import Result
from kilnsim.support.digests import core_digest, file_digest, python_digest, sampled_digest
from kilnsim.traces.parts import parts_of
from kilnsim.version import __version__

WHOLE, SAMPLED = "sha256", "sampled_sha256"
MEMORY_FILES = ("dram.config", "nvm.config")
STATE = "load_state"

# A run may touch little of a huge trace or disk image, and must not wait for all of it to be read.
_WHOLE_BYTES, _WHOLE_BYTES_PER_REQUEST = 64 << 20, 512
_LIBRARY_OF_GENERATOR = {"month": "numpy", "tpcc": "apsw"}


def this_program() -> dict[str, str]:
    return {"version": __version__, "core": core_digest(), "python": python_digest()}


def recorded(result: Result, config: DeviceConfig, workload: Workload, state: Path | None = None) -> Result:
    requests = workload.warmup_requests + result["host.reads"] + result["host.writes"]
    most = _WHOLE_BYTES + _WHOLE_BYTES_PER_REQUEST * requests

    @cache
    def digest_of(path: Path) -> dict[str, str]:
        return {SAMPLED: sampled_digest(path)} if path.stat().st_size > most else {WHOLE: file_digest(path)}

    return result.extended({"record": record_of(config, workload, digest_of, state)})


def record_of(
    config: DeviceConfig,
    workload: Workload,
    digest_of: Callable[[Path], dict[str, str]],
    state: Path | None = None,
) -> dict[str, Any]:
    def described(use: str, path: Path) -> dict[str, Any]:
        content: dict[str, Any] = {}
        with suppress(OSError):  # a file that went during the run must not cost its result
            content = {"bytes": path.stat().st_size, **digest_of(path)}
        return {"use": use, "name": path.name, **content}

    record: dict[str, Any] = {
        "core": core_digest(),
        "python": python_digest(),
        "files": [described(use, path) for use, path in _inputs(config, workload, state)],
        "plugins": list(_plugins(config, digest_of)),
        "keys_given": sorted(config.settings),  # a stage may ask whether a key was left to its default
    }
    if any(flow.trace is not None for flow in workload.flows):
        record["flow_defaults"] = _core.resolve({}, of_flows=True)
    if generators := {name for flow in workload.flows for name in flow.generator}:
        from importlib.metadata import version

        libraries = sorted(_LIBRARY_OF_GENERATOR[name] for name in generators)
        record["libraries"] = {name: version(name) for name in libraries}
    return record


def _inputs(config: DeviceConfig, workload: Workload, state: Path | None) -> Iterator[tuple[str, Path]]:
    for index, flow in enumerate(workload.flows):
        paths = {key: Path(path) for key, path in flow.replay.files().items()}
        if isinstance(flow.trace, Path):
            paths["trace"] = flow.trace
        paths |= {f"traces.{number}": path for number, path in enumerate(flow.generator_files)}
        for key, path in paths.items():
            yield from ((f"flow.{index}.{key}", part) for part in parts_of(path))
    yield from ((key, Path(config.settings[key])) for key in MEMORY_FILES if config.settings.get(key))
    if state:
        yield STATE, state


def _plugins(config: DeviceConfig, digest_of: Callable[[Path], dict[str, str]]) -> Iterator[dict[str, Any]]:
    for each in config.plugins.native:
        yield {"use": "native", "name": each.path.name, "digest": each.content}
    for key, policy in config.settings.items():
        if isinstance(policy, PolicyName) and (file := policy.path or _file_of_class(policy)):
            from kilnsim.policies.imports import modules_named_in

            with suppress(OSError):
                modules = {
                    name: digest_of(Path(path)) for name, path in sorted(modules_named_in(file).items())
                }
                digest = policy.rpartition("#")[2] if policy.path else file_digest(file)[:12]
                yield {"use": key, "name": file.name, "digest": digest, "modules": modules}


def _file_of_class(policy: PolicyName) -> Path | None:
    """Only where running that file gives the class again, and starts no work of its own as a script would."""
    maker: Any = policy.maker.func if isinstance(policy.maker, partial) else policy.maker
    module = sys.modules.get(getattr(maker, "__module__", ""))
    file = getattr(module, "__file__", None)
    if not module or not file or module.__name__ == "__main__" or module.__package__:
        return None
    return Path(file) if getattr(module, getattr(maker, "__name__", ""), None) is maker else None

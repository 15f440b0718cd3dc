"""Resolves points into jobs, and gives each the key of all that its result depends on."""

import dataclasses
import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kilnsim import _core
from kilnsim.config.device import configure_within
from kilnsim.config.documents import PresetKind, presets
from kilnsim.config.precondition import is_aged_under_own_writes
from kilnsim.config.workload import WORKLOAD_KEYS, Flow, Workload, load_workload
from kilnsim.errors import InputError, about
from kilnsim.explore.execution.ageing import what_ages
from kilnsim.explore.execution.job import Job, digest
from kilnsim.explore.point import Point, schemes_of, settings_of
from kilnsim.policies.imports import OwnModules
from kilnsim.policies.loading import PolicyName, classes_in_files
from kilnsim.policies.plugins import Plugins
from kilnsim.simulation.host_layer import for_workload
from kilnsim.simulation.record import WHOLE, record_of
from kilnsim.simulation.runner import needs_of
from kilnsim.support.digests import core_digest, file_digest
from kilnsim.traces.generators import Recipe
from kilnsim.traces.options import READING_KEYS
from kilnsim.traces.parts import main_part, parts_of
from kilnsim.version import __version__

_PROCESS_BYTES = 200 << 20
_PATH_KEYS = (
    "flow.trace",
    "flow.image",
    "flow.age_with",
    "dram.config",
    "nvm.config",
    "dram.simulator",
    "nvm.simulator",
)
_HOW_FAR_IT_IS_READ = (*READING_KEYS, "device", "start_ns", "end_ns", "limit")


class _Loaded(NamedTuple):
    workload: Workload
    key: str
    files: dict[str, str]
    readings: dict[int, str]


@dataclass
class Resolver:
    folder: Path
    """Where the points' paths start."""
    fixed: Mapping[str, Any]
    """Keys for the points that do not set them."""
    verify: bool = False
    timed: bool = True
    plugins: Plugins = dataclasses.field(default_factory=Plugins)
    """All the code that the points may run."""

    def __post_init__(self) -> None:
        self.inputs: set[Path] = set()
        self.plugins_chosen: set[Path] = set()
        kinds: tuple[PresetKind, ...] = "device", "scheme", "workload"
        self._presets = {kind: presets(kind) for kind in kinds}
        self._workloads: dict[str, _Loaded] = {}
        self._files: dict[str, tuple[str, object]] = {}
        self._own_modules = OwnModules()
        self._last: tuple[str, Job] | None = None

    def source(self, given: Any, kind: PresetKind) -> Any:
        is_path = isinstance(given, str) and given not in self._presets[kind] and self.folder != Path()
        return self.folder / Path(given).expanduser() if is_path else given

    def job(self, point: Point) -> Job:
        design = repr([(name, _identity(value)) for name, value in point.items() if name != "seed"])
        if self._last is None or self._last[0] != design:  # a design's seeds come together
            self._last = design, self._without_seed(point)
        job, seed = self._last[1], point["seed"]
        return dataclasses.replace(
            job, key=digest([job.key, seed]), seed=seed, ageing=job.ageing and digest([job.ageing, seed])
        )

    def check_unchanged(self, job: Job) -> None:
        for path in job.files:
            if _signature(path) != self._files[path][1]:
                raise InputError(f"{path} changed while it was in use: run the command again")

    def _without_seed(self, point: Point) -> Job:
        schemes, own = schemes_of(point, self.folder)
        varied = settings_of(point)
        for key in own.keys() & varied.keys():
            raise InputError(f"{key} is varied, and is also set beside a scheme: keep one")
        settings = {
            key: str((self.folder / Path(str(value)).expanduser()).absolute()) if key in _PATH_KEYS else value
            for key, value in {**self.fixed, **varied, **own}.items()
        }
        settings |= {key: str(named) for key, named in classes_in_files(settings, self.folder).items()}
        of_workload = {key: settings.pop(key) for key in WORKLOAD_KEYS if key in settings}
        of_flows = {
            key[len("flow.") :]: settings.pop(key) for key in list(settings) if key.startswith("flow.")
        }
        loaded = self._workload(point["workload"], of_workload, of_flows)
        workload = loaded.workload
        config = configure_within(
            self.plugins,
            self.source(point["device"], "device"),
            [self.source(scheme, "scheme") for scheme in schemes],
            settings,
            needs_of(workload),
        )
        config = for_workload(config, workload, named=settings)
        self.inputs.update(config.files)
        with about(config.name):
            resolved, tables = config.resolved(), _core.table_bytes(config.settings, config.plugins.libraries)
        self.plugins_chosen.update(config.plugins.chosen_by(resolved))
        files = {
            value: self._digest_of(value)
            for key, value in resolved.items()
            if key.endswith(".config") and value
        }
        resolved = {key: files.get(value, value) for key, value in resolved.items()}
        # A worker is sent the library, so that it needs no compiler, and runs what the key stands for.
        native = {each.path: each for each in config.plugins.native}
        sent = (native[path].library if path in native else path for path in config.plugins.paths)
        plugins = {str(path): self._digest_of(str(path)) for path in sent if path.is_file()}
        if plugins:
            contents_of = {str(each.library): each.content for each in native.values()}
            resolved["plugins"] = digest(sorted((plugins | contents_of).values()))
        modules: dict[str, str] = {}
        for key, policy in config.settings.items():
            if isinstance(policy, PolicyName):
                own = self._own_modules.of(policy)
                for name in (name for name in own if modules.setdefault(name, own[name]) != own[name]):
                    raise InputError(f"two policies import different modules named {name}: rename one")
                contents = {name: self._digest_of(path) for name, path in own.items()}
                resolved[key] = digest([policy.content, contents])
        files |= plugins | {path: self._digest_of(path) for path in modules.values()}
        # Checking reads takes as much again as the address tables, and the labels that a mount reads take more.
        tables *= 1 + self.verify + 1.5 * (resolved.get("recovery.method", "none") != "none")
        # A plug-in's policy may read any key.
        ageing = [resolved if native else what_ages(resolved), workload.start.describe()]
        is_own_ageing = is_aged_under_own_writes(
            workload.start.state, resolved, (flow.settings for flow in workload.flows)
        )
        return Job(
            key=digest([__version__, core_digest(), resolved, loaded.key, self.verify, self.timed]),
            config=config,
            workload=workload,
            seed=0,
            verify=self.verify,
            timed=self.timed,
            files=files | loaded.files,
            memory=_PROCESS_BYTES + tables * (2 if workload.slowdown else 1),
            ageing=None if workload.start.state == "empty" or is_own_ageing else digest(ageing),
            readings=loaded.readings,
            modules=modules,
            record=record_of(config, workload, lambda path: {WHOLE: self._digest_of(str(path))}),
        )

    def _workload(self, given: Any, keys: dict[str, Any], flow_keys: dict[str, Any]) -> _Loaded:
        name = repr([_identity(given), keys, flow_keys])
        if name not in self._workloads:
            workload = load_workload(self.source(given, "workload"), keys, flow_keys, generate=False)
            self.inputs.update(workload.files)
            files: dict[str, str] = {}
            for path in (path for flow in workload.flows for path in _files_of(flow)):
                # The parts of a capture share one digest, which covers them all and keeps their copies together.
                own = {str(part): self._digest_of(str(part)) for part in parts_of(Path(path))}
                files |= dict.fromkeys(own, digest([*own.values()])) if len(own) > 1 else own
            flows: list[object] = []
            readings = {}
            for index, flow in enumerate(workload.flows):
                if flow.trace is None:
                    flows.append([flow.name, flow.describe()])
                    continue
                content = _content_of(flow.trace, files)
                replay = dataclasses.asdict(flow.replay) | {
                    key: _content_of(Path(path), files) for key, path in flow.replay.files().items()
                }
                flows.append(
                    [flow.name, flow.app, content, replay, _core.resolve(flow.settings, of_flows=True)]
                )
                # Its messages name the file.
                readings[index] = digest([content, _files_of(flow), *map(replay.get, _HOW_FAR_IT_IS_READ)])
            rest = [workload.start.describe(), workload.warmup_requests]
            key = digest([flows, *rest, workload.until, workload.power_cut_ns, workload.slowdown])
            self._workloads[name] = _Loaded(workload, key, files, readings)
        return self._workloads[name]

    def _digest_of(self, path: str) -> str:
        if path not in self._files:
            if Path(path).exists() and not Path(path).is_file():
                raise InputError(f"{path} is a folder or a pipe: give a file")
            try:
                signature = _signature(path)
                self._files[path] = file_digest(path), signature
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from error
            self.inputs.add(Path(path))
        return self._files[path][0]


def _identity(value: object) -> object:
    """A data frame prints only some of its rows."""
    return value if isinstance(value, str | int | float | list | Path) else id(value)


def _signature(path: str) -> object:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _files_of(flow: Flow) -> list[str]:
    traces = (
        flow.trace.files if isinstance(flow.trace, Recipe) else [flow.trace] * isinstance(flow.trace, Path)
    )
    return [str(main_part(Path(path))) for path in (*traces, *flow.replay.files().values())]


def _content_of(trace: Any, files: Mapping[str, str]) -> object:
    if isinstance(trace, Path):
        return files[str(main_part(trace))]
    if isinstance(trace, Recipe):  # its apps take their names from its files
        return trace.name, trace.keys | {
            "traces": [(path.name, _content_of(path, files)) for path in trace.files]
        }
    return hashlib.sha256(pickle.dumps(trace)).hexdigest()

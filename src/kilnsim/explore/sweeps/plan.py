"""A sweep's file: which points there are, and how they are judged."""

import difflib
import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.config.documents import PresetKind, contents, locate
from kilnsim.config.lookup.hints import keys_of_run, unknown_key
from kilnsim.config.parameters import parameters
from kilnsim.config.workload import WORKLOAD_KEYS
from kilnsim.errors import InputError, about
from kilnsim.explore.point import PLAIN, Point, checked_seeds, is_scheme_axis, schemes_of
from kilnsim.explore.sweeps.goals import Constraint, Goals
from kilnsim.explore.sweeps.keys import OPTIONS, SAMPLERS, SUBJECTS, TABLES, WITHIN_TABLES
from kilnsim.explore.sweeps.space import MOST_POINTS, Axis, Range, all_values, drawn
from kilnsim.traces import generators

_DIRECTIONS = {
    word: way for way in ("min", "max") for word in (way, f"{way}imise", f"{way}imize", f"{way}imum")
}

Axes = dict[str, Axis]


@dataclass(frozen=True)
class Search:
    axes: Axes
    workloads: list[str]
    trials: int
    batch: int
    seed: int
    sampler: str


@dataclass(frozen=True)
class Plan:
    description: str
    designs: list[Point]
    """Points without their seed. A search finds its own."""
    search: Search | None
    seeds: list[int]
    fixed: dict[str, Any]
    goals: Goals
    columns: list[str]
    verify: bool
    untimed: bool
    timeout: float | None


def read_plan(document: Mapping[str, Any], folder: Path, libraries: Sequence[str] = ()) -> Plan:
    """`libraries` are the plug-ins whose keys it may use."""
    table = contents(document)
    known = (*SUBJECTS, *OPTIONS, *WORKLOAD_KEYS, *TABLES)
    for key in sorted(table.keys() - known):
        if nearest := difflib.get_close_matches(key[:100], known, 1, 0.8):
            raise InputError(f"unknown key {key}; the nearest is {nearest[0]}")
        typed, _ = next(_leaves({key: table[key]}), (key, None))
        hint = (
            f"unknown key {typed}"
            if typed in keys_of_run(libraries)
            else unknown_key(typed, "sweep", libraries, known)
        )
        raise InputError(f"{str(hint).rstrip('.')}. A device's and a flow's keys go under [set] or [grid]")
    reader = _AxisReader(folder, libraries)
    common = reader.axes({key: table[key] for key in SUBJECTS if key in table})
    seeds, goals = checked_seeds(table.get("seeds", 1)), _goals(table)
    with about("[set]"):
        fixed = dict(_leaves(_table(table, "set")))
        for key in fixed:
            reader.check_key(key)
    search = _search(table, common, reader, goals) if "search" in table else None
    columns = _listed(table.get("columns", []))
    if any("=" in str(column) for column in columns):
        raise InputError("columns names metrics for the table. A trace's go under [set], as flow.columns")
    return Plan(
        description=str(document.get("description", "")),
        designs=[] if search else _designs(table, common, reader, len(seeds)),
        search=search,
        seeds=seeds,
        fixed=_joined({key: table[key] for key in WORKLOAD_KEYS if key in table}, fixed),
        goals=goals,
        columns=list(map(str, columns)),
        verify=_switch(table, "verify"),
        untimed=_switch(table, "untimed"),
        timeout=_timeout(table["timeout"]) if "timeout" in table else None,
    )


class _AxisReader:
    def __init__(self, folder: Path, libraries: Sequence[str]) -> None:
        self._folder, self._libraries = folder, libraries
        self._known = keys_of_run(libraries)
        self._kinds = {key: each.type for key, each in parameters(libraries=libraries).items()}
        self._flow_kinds = {f"flow.{key}": each.type for key, each in parameters(of_flows=True).items()}
        self._flow_kinds |= {"flow.time_scale": "number", "fill": "number"}

    def axes(self, table: Mapping[str, Any]) -> Axes:
        axes: Axes = {}
        for key, given in _leaves(table):
            with about(key):
                name, axis = self._axis(key, given)
                if axis == []:
                    raise InputError("the list is empty, which leaves no points")
            axes = _joined(axes, {name: axis})
        return axes

    def check_key(self, key: str) -> None:
        if key in (*SUBJECTS, *OPTIONS, *TABLES, "description"):
            raise InputError(f"{key} belongs to the whole sweep: move it above the first table")
        is_generator_s = key.startswith(tuple(f"flow.{name}" for name in generators.NAMES))
        if key not in self._known and not is_generator_s:
            raise unknown_key(key, "sweep", self._libraries, [*SUBJECTS, *OPTIONS])

    def _axis(self, key: str, given: Any) -> tuple[str, Axis]:
        if key == "devices":
            return "device", self._names(given, "device")
        if key == "workloads":
            return "workload", self._names(given, "workload")
        if key.partition(".")[0] == "schemes":
            return key.replace("schemes", "with", 1), list(map(self._variant, _listed(given)))
        self.check_key(key)
        if isinstance(given, Mapping):
            return key, Range.parse(given, self._kinds.get(key) or self._flow_kinds.get(key))
        return key, _listed(given)

    def _names(self, given: Any, kind: PresetKind) -> list[str]:
        for name in (names := _listed(given)):
            if not isinstance(name, str | Path):
                raise InputError(f"{name!r} is not the name of a {kind} preset or file")
            locate(name, kind, self._folder)
        return list(map(str, names))

    def _variant(self, given: Any) -> str:
        if not all(isinstance(part, str | Path) for part in _listed(given)):
            raise InputError(f'{given!r} does not name schemes, as "plain" and "flexfs+itex" do')
        variant = "+".join(map(str, _listed(given))) or PLAIN
        schemes, settings = schemes_of({"with": variant}, self._folder)
        self._names(schemes, "scheme")
        for key in settings:
            self.check_key(key)
        return variant


def _designs(table: Mapping[str, Any], common: Axes, reader: _AxisReader, seeds: int) -> list[Point]:
    with about("[sample]"):
        sample = dict(_table(table, "sample"))
        count = _whole(sample, "sample.points") if "sample" in table else 1
        seed = _whole(sample, "sample.seed")
        sampled = reader.axes(sample)
        if "sample" in table and not sampled:
            raise InputError("it has no key to sample")
    draws = _draws(sampled, count, seed)
    designs: dict[str, Point] = {}
    for grid in _listed(table.get("grid", {})):
        with about("[grid]"):
            if not isinstance(grid, Mapping):
                raise InputError("it must be a table of keys")
            values = {}
            for name, axis in _joined(common, reader.axes(grid)).items():
                with about(name):
                    values[name] = all_values(axis)
        _check_subjects(_joined(values, sampled))
        if (len(designs) + math.prod(map(len, values.values())) * len(draws)) * seeds > MOST_POINTS:
            raise InputError(f"there are over {MOST_POINTS:,} points: use [sample] or [search]")
        for *chosen, draw in itertools.product(*values.values(), draws):
            design = dict(zip(values, chosen, strict=True)) | draw
            designs.setdefault(identity_of(design), design)
    return list(designs.values())


def identity_of(design: Point) -> str:
    return repr(sorted(item for item in design.items() if not (is_scheme_axis(item[0]) and item[1] == PLAIN)))


def _draws(axes: Axes, count: int, seed: int) -> list[dict[str, Any]]:
    """All different, as far as the axes allow. A larger count begins with the same ones."""
    generator = random.Random(seed)
    draws: dict[str, dict[str, Any]] = {}
    repeats = 0
    while len(draws) < count and repeats < 100 + 20 * len(draws):
        draw = {name: drawn(axis, generator.random()) for name, axis in axes.items()}
        repeats = repeats + 1 if repr(draw) in draws else 0
        draws[repr(draw)] = draw
    return list(draws.values())


def _search(table: Mapping[str, Any], common: Axes, reader: _AxisReader, goals: Goals) -> Search:
    with about("[search]"):
        for other in table.keys() & {"grid", "sample"}:
            raise InputError(f"it chooses its own points: move the keys of [{other}] into it")
        if not goals.objectives:
            raise InputError('it needs [objectives], such as "latency.all.p99_us" = "min"')
        keys = dict(_table(table, "search"))
        trials, batch = _whole(keys, "search.trials"), _whole(keys, "search.batch")
        seed, sampler = _whole(keys, "search.seed"), keys.pop("sampler", SAMPLERS[0])
        if sampler not in SAMPLERS:
            raise InputError(f"sampler is {sampler!r}: choose {' or '.join(SAMPLERS)}")
        axes = _joined(common, reader.axes(keys))
    _check_subjects(axes)
    workloads = list(dict.fromkeys(all_values(axes.pop("workload"))))
    return Search(axes, workloads, trials, batch, seed, sampler)


def _goals(table: Mapping[str, Any]) -> Goals:
    objectives, constraints = {}, []
    for figure, way in _leaves(_table(table, "objectives")):
        if str(way).lower() not in _DIRECTIONS:
            raise InputError(f'[objectives]: {figure} is {way!r}: write "min" or "max"')
        objectives[figure] = _DIRECTIONS[way.lower()]
    for figure, bounds in _leaves(_table(table, "constraints")):
        constraints += [Constraint.parse(f"{figure} {bound}") for bound in _listed(bounds)]
    return Goals(objectives, constraints)


def _check_subjects(axes: Mapping[str, Any]) -> None:
    for name, example in (("device", "phone-ufs"), ("workload", "phone-mix")):
        if name not in axes:
            raise InputError(f'it names no {name}: put {name}s = ["{example}"] above the first table')


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With dotted names, whether they were quoted or not. A range is a leaf."""
    seen = set()
    for key, value in table.items():
        is_branch = isinstance(value, Mapping) and not value.keys() & {"from", "to"}
        for name, leaf in _leaves(value, f"{prefix}{key}.") if is_branch else [(prefix + key, value)]:
            if name in seen:
                raise InputError(f"{name} is given twice: keep one")
            seen.add(name)
            yield name, leaf


def _joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    for name in first.keys() & second.keys():
        if name == "with":
            raise InputError(
                "schemes is given twice: to cross two lists, name them, as in schemes.slc = [...]"
            )
        raise InputError(f"{name} is given twice: keep one")
    return {**first, **second}


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | range) else [given]


def _table(table: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    if not isinstance(inner := table.get(name, {}), Mapping):
        raise InputError(f"{name} must be one table, as in [{name}]")
    return inner


def _whole(table: dict[str, Any], name: str) -> int:
    """Takes the key out of the table."""
    declared, key = WITHIN_TABLES[name], name.partition(".")[2]
    least, most = int(declared.least), int(declared.most)
    default = int(declared.default) if declared.default else None
    if type(value := table.pop(key, default)) is not int or not least <= value <= most:
        raise InputError(f"it needs {key} as a whole number from {least} to {most:,}")
    return value


def _switch(table: Mapping[str, Any], key: str) -> bool:
    if not isinstance(value := table.get(key, False), bool):
        raise InputError(f"{key} is {value!r}: write true or false")
    return value


def _timeout(given: object) -> float:
    with about(f"timeout = {given!r}"):
        if not 0 < (seconds := _core.nanoseconds(str(given)) / 1e9) <= 20 * 86400:
            raise InputError("give a time above 0, and of at most 20 days")
    return seconds

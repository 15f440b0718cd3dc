"""Reads a guest workload: the file system, and the apps that run on it."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

from kilnsim.config.documents import read_toml
from kilnsim.config.parameters import Parameter
from kilnsim.errors import InputError
from kilnsim.guest.keys import DEFAULT_SIZES, FIRST_UID, KEYS_OF_SOME_MODELS, OF_APP, OF_GUEST
from kilnsim.support.files import bundled

FORMAT_VERSION = 1
MAX_APPS = 1000

_BYTES = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_KEYS_OF_SHELL = ("name", "uid", "cores", "shell")
_CORE_KINDS = ("big", "little")
_MAX_CORES = 64
_MAX_LAUNCHES = 10_000
_MAX_LAUNCH_SIZE = 256 << 20  # a larger one would run off the end of the system's file
_MAX_NUMBER = (1 << 60) - 1
_MAX_SHELL_BYTES = 100_000
_LONGEST_PAUSE = 37  # times the mean: as far as 53 random bits take an exponential draw


@dataclass(frozen=True)
class App:
    name: str
    uid: int
    model: str
    """messaging, browser, camera, install, launch, or shell for the user's own lines."""
    count: int = 0
    size: int = 0
    pause_ns: int = 0
    journal_mode: str = ""
    shell: str = ""
    cores: str | tuple[int, ...] = ()
    """big, little, or their numbers. Without any, Linux chooses."""
    beside: str = ""
    """The app with each of whose steps this one starts one."""
    heap: int = 0
    evict: bool = False
    keep: int = 0
    """The photos or packages that it begins with, of which each step replaces one. With 0 a step adds one."""
    hint: str = ""
    """How long it tells Linux that its plain files will live."""
    warm_up: int = 0
    """Steps before the measurement."""


@dataclass(frozen=True)
class GuestWorkload:
    file_system: str
    """ext4, f2fs or none."""
    size: int
    """How much of the device is used; 0 is all of it."""
    format_options: tuple[str, ...]
    mount_options: str
    order: str
    seed: int
    before: str
    after: str
    apps: tuple[App, ...]
    is_android: bool = False
    memory: int = 0
    """What the apps and the page cache may have; 0 is all of the machine's."""

    @property
    def longest_pause_s(self) -> float:
        """That any app can take before a step."""
        return _LONGEST_PAUSE * max(app.pause_ns for app in self.apps) / 1e9


class _Table:
    """A TOML table whose errors say where they are."""

    def __init__(self, values: Mapping[str, Any], place: str, declared: Mapping[str, Parameter]) -> None:
        self.values = values
        self.place = place
        self._declared = declared

    def refuse(self, key: str, mend: str) -> NoReturn:
        state = f"is {self.values[key]!r:.60}" if key in self.values else "is missing"
        raise InputError(f"{self.place}: `{key}` {state}; {mend}")

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                near = difflib.get_close_matches(key, keys, n=1)
                mend = f"did you mean `{near[0]}`?" if near else f"the keys here are {', '.join(keys)}"
                raise InputError(f"{self.place}: unknown key `{key}`; {mend}")

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str) or "\0" in value or len(value.encode()) > _MAX_SHELL_BYTES:
            self.refuse(key, f"give text in quotes, of at most {_MAX_SHELL_BYTES} bytes")
        return value

    def choice(self, key: str) -> str:
        choices = self._declared[key].choices
        value = self.text(key, self._declared[key].default).strip().lower()
        if value not in choices:
            self.refuse(key, f"choose one of {', '.join(choices)}")
        return value

    def integer(self, key: str, default: int | None = None) -> int:
        declared = self._declared[key]
        low, high = int(declared.least or 0), int(declared.most or _MAX_NUMBER)
        value = self.values.get(key, int(declared.default) if declared.default else default)
        if type(value) is not int or not low <= value <= high:
            self.refuse(
                key,
                f"give a whole number without quotes, from {low}" + (f" to {high}" * (high < _MAX_NUMBER)),
            )
        return value

    def quantity(self, key: str, default: str = "") -> int:
        declared = self._declared[key]
        units, default = _BYTES if declared.type == "size" else _NANOSECONDS, default or declared.default
        value = _amount(str(self.values.get(key, default)), units)
        if value is None:
            self.refuse(key, f'give a number with one of the units {", ".join(units)}, such as "{default}"')
        if value > _MAX_NUMBER:
            self.refuse(key, "that is too large")
        if value < (_amount(declared.least, units) or 0):
            self.refuse(key, f'give at least "{declared.least}"')
        return value


def _amount(text: str, units: Mapping[str, int]) -> int | None:
    found = re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*(\w+)\s*", text)
    return round(Fraction(found[1]) * units[found[2]]) if found and found[2] in units else None


def presets() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in (bundled("workloads") / "guest").glob("*.toml")))


def load_workload(name: str | Path, known_apps: Sequence[str] = ()) -> GuestWorkload:
    """`name` is a preset's, or a TOML file's. By default a saved device's `known_apps` have its numbers as UIDs."""
    path = presets().get(str(name), Path(name))
    if not path.exists():
        raise InputError(f"there is no file {path}; the guest presets are {', '.join(presets())}")
    return _workload(_Table(read_toml(path), str(path), OF_GUEST), known_apps)


def _workload(table: _Table, known_apps: Sequence[str]) -> GuestWorkload:
    if table.integer("format_version") != FORMAT_VERSION:
        table.refuse("format_version", f"this Kilnsim reads version {FORMAT_VERSION}")
    table.allow(*OF_GUEST, "app")
    file_system = table.choice("file_system")
    size = table.quantity("size") // 4096 * 4096 if file_system != "none" or "size" in table.values else 0
    for key in ("format_options", "mount_options"):
        if file_system == "none" and key in table.values:
            table.refuse(key, "nothing is mounted without a file system, so leave it out")
    is_android = table.choice("stack") == "android"
    if is_android and file_system != "f2fs":
        table.refuse("file_system", 'Android\'s stack has "f2fs"')
    memory = table.quantity("memory", "256MiB") if "memory" in table.values else 0
    return GuestWorkload(
        file_system=file_system,
        size=size,
        format_options=tuple(table.text("format_options").split()),
        mount_options=table.text("mount_options"),
        order=table.choice("order"),
        seed=table.integer("seed"),
        before=table.text("before"),
        after=table.text("after"),
        apps=_apps(table, file_system, is_android, known_apps),
        is_android=is_android,
        memory=memory,
    )


def _apps(workload: _Table, file_system: str, is_android: bool, known: Sequence[str]) -> tuple[App, ...]:
    listed = workload.values.get("app")
    if (
        not isinstance(listed, list)
        or {type(values) for values in listed} != {dict}
        or len(listed) > MAX_APPS
    ):
        workload.refuse("app", f"give 1 to {MAX_APPS} apps, each under a line [[app]]")
    apps: list[App] = []
    for index, values in enumerate(listed):
        table = _Table(values, f"{workload.place}, app {index + 1}", OF_APP)
        app = _app(table, FIRST_UID + index)
        if app.name in known:
            app = _app(table, known.index(app.name) + 1)
        for key in ("name", "uid"):
            if any(getattr(other, key) == getattr(app, key) for other in apps):
                raise InputError(f"{table.place}: another app has the {key} {getattr(app, key)}; set `{key}`")
        if file_system == "none" and app.model != "shell":
            table.refuse("model", "a model needs a `file_system`")
        if app.model == "launch" and not is_android:
            table.refuse("model", 'a launch reads the system partition: add stack = "android" at the top')
        if "beside" in table.values:
            leaders = {other.name: other for other in apps if other.model != "shell" and not other.beside}
            if app.beside not in leaders:
                table.refuse("beside", "name an earlier app that has a `model` and a `count`")
            app = replace(app, count=leaders[app.beside].count)
        for key in ("count", "warm_up"):
            if app.model == "launch" and getattr(app, key) > _MAX_LAUNCHES:
                table.refuse(key, f"an app is launched at most {_MAX_LAUNCHES:,} times")
        apps.append(app)
    return tuple(apps)


def _cores(table: _Table) -> str | tuple[int, ...]:
    if "cores" not in table.values:
        return ()
    cores = table.values["cores"]
    if isinstance(cores, str) and cores.strip().lower() in _CORE_KINDS:
        return cores.strip().lower()
    numbers = cores if isinstance(cores, list) else [cores]
    if not numbers or not all(type(number) is int and 0 <= number < _MAX_CORES for number in numbers):
        table.refuse("cores", 'give "big", "little", or cores\' numbers from 0, such as [2, 3]')
    return tuple(sorted(set(numbers)))


def _app(table: _Table, default_uid: int) -> App:
    is_shell = "shell" in table.values
    table.allow(*(_KEYS_OF_SHELL if is_shell else OF_APP))
    model = "shell" if is_shell else table.choice("model")
    name = table.text("name", model)
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        table.refuse("name", "use up to 60 letters, digits, dots, dashes and underscores")
    uid = table.integer("uid", default_uid)
    if is_shell:
        return App(name, uid, model, shell=table.text("shell"), cores=_cores(table))
    is_launch, follows = model == "launch", "beside" in table.values
    for key in table.values:
        if model not in (models := KEYS_OF_SOME_MODELS.get(key, (model,))):
            table.refuse(key, f"only the model {' or '.join(map(json.dumps, models))} has it")
        if key in ("count", "pause", "warm_up") and follows:
            table.refuse(key, "an app that runs `beside` another takes its steps with it, so leave it out")
    size = table.quantity("size", DEFAULT_SIZES[model])
    if is_launch and size > _MAX_LAUNCH_SIZE:
        table.refuse("size", f'a launch reads at most "{_MAX_LAUNCH_SIZE >> 20}MiB"')
    if type(evict := table.values.get("evict", is_launch)) is not bool:
        table.refuse("evict", "give true or false, without quotes")
    return App(
        name,
        uid,
        model,
        count=0 if follows else table.integer("count"),
        size=size,
        pause_ns=table.quantity("pause"),
        journal_mode=table.choice("journal_mode"),
        cores=_cores(table),
        beside=table.text("beside"),
        heap=table.quantity("heap") if is_launch else 0,
        evict=evict,
        keep=table.integer("keep"),
        hint=table.choice("hint") if "hint" in table.values else "",
        warm_up=table.integer("warm_up"),
    )

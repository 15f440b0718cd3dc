"""From a setting such as file.py:Name(window=8) to the class that it names."""

import ast
import functools
import hashlib
import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from kilnsim.errors import InputError, about, suggestion

KEYS = ("ftl.cleaning", "nvm.policy")
_IN_FILE = re.compile(r"(.+?\.py)\s*(?::(.*))?", re.DOTALL)
_loading = threading.RLock()


class PolicyName(str):
    """A setting that carries its class, or the file's text, so that it also works in another process.

    It ends in a digest of the source. A sweep or a saved device thus notices that the code has changed.
    """

    maker: Callable[[], object] | None = None
    path: Path | None = None
    source = b""
    call = ""

    def make(self) -> object:
        if self.maker:
            return self.maker()
        assert self.path
        name, keywords = _parse_call(self.call)
        module = _module(self.path, self.source)
        if not callable(getattr(module, name, None)):
            own = [
                key
                for key, value in vars(module).items()
                if getattr(value, "__module__", "") == module.__name__
            ]
            raise InputError(
                f"{self.path} has no class {name}" + (f"; {suggestion(name, own)}" if own else "")
            )
        return getattr(module, name)(**keywords)


def name_of_class(key: str, maker: Callable[[], object]) -> PolicyName:
    """Of a class, or of a `functools.partial` of one."""
    if key not in KEYS:
        raise InputError(f"{key} cannot be a Python class: only {' and '.join(KEYS)} can")
    inner: Any = maker
    arguments = ""
    if isinstance(maker, functools.partial):
        words = [*map(repr, maker.args), *(f"{name}={value!r}" for name, value in maker.keywords.items())]
        inner, arguments = maker.func, f"({', '.join(words)})"
    try:
        mark = f" #{_digest(inspect.getsource(inner).encode())}"
    except (OSError, TypeError):
        mark = ""
    name = PolicyName(f"{inner.__module__}:{getattr(inner, '__name__', 'policy')}{arguments}{mark}")
    name.maker = maker
    return name


def classes_in_files(settings: Mapping[str, str], folder: Path) -> dict[str, PolicyName]:
    """Reads the files that these settings name. Nothing in them runs until a device is built."""
    found = {}
    for key in KEYS:
        text = settings.get(key, "")
        if isinstance(text, PolicyName) or not (":" in text or text.endswith(".py")):
            continue
        with about(f"{key} = {text!r}"):
            match = _IN_FILE.fullmatch(text)
            if not match or not match[2]:
                raise InputError("name a file and a class in it, as in policy.py:Name")
            path = (folder / Path(match[1]).expanduser()).absolute()
            name, keywords = _parse_call(match[2])
            try:
                source = path.read_bytes()
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}") from error
        words = ", ".join(f"{word}={value!r}" for word, value in sorted(keywords.items()))
        call = f"{name}({words})" if words else name
        policy = found[key] = PolicyName(f"{path}:{call} #{_digest(source)}")
        policy.path, policy.source, policy.call = path, source, match[2]
    return found


def policy_files(settings: Mapping[str, str]) -> list[Path]:
    return [value.path for value in settings.values() if isinstance(value, PolicyName) and value.path]


_building: ContextVar[tuple[Mapping[str, str], Sequence[str]]] = ContextVar("building", default=({}, ()))


@contextmanager
def policies_of(settings: Mapping[str, str], apps: Sequence[str]) -> Iterator[None]:
    """While the core builds a device. It has only the settings' text, and asks `being_built` for the rest."""
    token = _building.set((settings, apps))
    try:
        yield
    finally:
        _building.reset(token)


def being_built(key: str, text: str) -> tuple[PolicyName, Sequence[str]]:
    settings, apps = _building.get()
    name = settings.get(key)
    return name if isinstance(name, PolicyName) else classes_in_files({key: text}, Path())[key], apps


def _digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:12]


def _parse_call(text: str) -> tuple[str, dict[str, Any]]:
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Name(name):
                return name, {}
            case ast.Call(ast.Name(name), [], keywords) if all(each.arg for each in keywords):
                return name, {str(each.arg): ast.literal_eval(each.value) for each in keywords}
    except (SyntaxError, ValueError, TypeError):
        pass
    raise InputError("after the colon, write Name, or Name(keyword=value) with Python's literals as values")


def _module(path: Path, source: bytes) -> ModuleType:
    """Each version of a file runs once in a process. Dataclasses and pickle look for it in `sys.modules`."""
    name = f"kilnsim_policy_{_digest(source)}"
    with _loading:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                exec(compile(source, path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

"""The user's own modules that a Python policy imports. A sweep's figures depend on them, and its workers need them."""

import ast
import json
import os
import pickle
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType

from kilnsim.errors import InputError, warn
from kilnsim.policies import BASES
from kilnsim.policies.loading import PolicyName, parse_call

UNFORESEEN = "so such points are never reused: import it at the top of the policy's file"


def worker_environment() -> dict[str, str]:
    """Of a Python that finds modules where this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


class OwnModules:
    """Has a new process make each policy, as a worker will, and say what it imported."""

    def __init__(self) -> None:
        self._found: dict[object, dict[str, str]] = {}

    def of(self, policy: PolicyName) -> dict[str, str]:
        """Each one's file, by its name."""
        if policy.maker and policy.startswith("__main__:"):
            raise InputError(f"{policy} cannot be sent to a worker: move it to a module, and import that")
        alike: object = policy.content
        if policy.path:  # a number names no module, and a sweep may try thousands
            name, keywords = parse_call(policy.call)
            words = [value for value in keywords.values() if not isinstance(value, int | float)]
            alike = policy.path, name, repr(words)
        if alike not in self._found:
            done = subprocess.run(
                [sys.executable, "-P", "-B", "-m", __name__, *([Path.cwd()] if "" in sys.path else [])],
                input=pickle.dumps(policy),
                capture_output=True,
                env=worker_environment(),
                check=False,
            )
            self._found[alike] = json.loads(done.stdout or "{}")  # a worker will show what ended it
        return self._found[alike]


class _SourceOnly(SourceFileLoader):
    def get_code(self, _name: str) -> CodeType:
        """Python's cache of bytecode misses an edit that keeps the file's size, within one second."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def find_spec(
        self, name: str, folders: Sequence[str] | None, _target: object = None
    ) -> ModuleSpec | None:
        if file := self.files.get(name):
            loader = _SourceOnly(name, file) if file.endswith(".py") else None
            return spec_from_file_location(name, file, loader=loader)
        if any(each.startswith(f"{name}.") for each in self.files):  # a package without an __init__.py
            return PathFinder.find_spec(name, folders) or ModuleSpec(name, None, is_package=True)
        return None


_finder = _Finder()


@contextmanager
def importing(files: Mapping[str, str], settings: Mapping[str, str]) -> Iterator[None]:
    """In a worker: these modules come from the files whose content is in the point's key, or their copies."""
    if not any(isinstance(value, PolicyName) for value in settings.values()):
        yield
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.files |= files
    yield
    for name in _imported().keys() - _finder.files.keys():
        warn(f"a policy imported {name} as it ran, which hides its changes, {UNFORESEEN}")


def _imported() -> dict[str, str]:
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())
    }
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str) and not name.startswith("kilnsim_policy_") and is_own_file(file)
    }


@cache
def is_own_file(file: str) -> bool:
    installed = (
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[1],
    )
    return Path(file).is_file() and not any(Path(file).is_relative_to(str(each)) for each in installed)


def _imported_by(source: bytes, package: str) -> Iterator[str]:
    """Also inside functions, which have not run yet."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):
                    base = resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{each.name}" for each in names)
            case ast.Call(
                ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
                [ast.Constant(str(name)), *_],
            ):
                yield name


def _files_of(name: str) -> Iterator[tuple[str, str]]:
    """Of the module and of the packages that it is in, without running any."""
    folders, parts = None, name.split(".")
    for depth, part in enumerate(parts, 1):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return
        if spec.origin and is_own_file(spec.origin):
            yield ".".join(parts[:depth]), spec.origin
        if not (folders := list(spec.submodule_search_locations or ())):
            return


def _find(policy: PolicyName) -> dict[str, str]:
    for base in BASES.values():
        with suppress(Exception, SystemExit):  # the worker will say what is wrong
            policy.make(base)
            break
    return _with_those_named(_imported(), policy.path)


def modules_named_in(file: Path) -> dict[str, str]:
    """As far as the text of the file, and of those modules, shows them. Nothing is run."""
    return _named_in(file, file.read_bytes(), tuple(sys.path))


@lru_cache(maxsize=64)
def _named_in(file: Path, *_version: object) -> dict[str, str]:
    return _with_those_named({}, file)


def _with_those_named(found: dict[str, str], script: Path | None) -> dict[str, str]:
    waiting = [*found.items(), *([("", str(script))] if script else [])]
    while waiting:
        name, file = waiting.pop()
        package = name if Path(file).stem == "__init__" else name.rpartition(".")[0]
        with suppress(SyntaxError, ValueError, OSError):  # such as a compiled module
            for imported in _imported_by(Path(file).read_bytes(), package):
                new = [each for each in _files_of(imported) if each[0] not in found]
                found.update(new)
                waiting += new
    return found


if __name__ == "__main__":
    sys.path += sys.argv[1:]  # last, so that nothing in the working folder hides an installed module
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # the policy may print
        json.dump(_find(pickle.load(sys.stdin.buffer)), answer)

"""The shared property test (src/testing/property.h), with a user's policy on every random device."""

import inspect
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kilnsim import _core
from kilnsim.config.device import refuse_unknown_keys
from kilnsim.errors import InputError, RunError
from kilnsim.policies import BASES, compiling
from kilnsim.policies.loading import classes_defined_in, classes_in_files, policies_of
from kilnsim.policies.plugins import Plugins, policies_in
from kilnsim.support.files import bundled

_SANITIZED = (
    *("-Og", "-g1", "-D_GLIBCXX_ASSERTIONS"),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
)
_ASAN_OPTIONS = "detect_leaks=0:handle_abort=1:malloc_context_size=5:quarantine_size_mb=32"
_AT_ONCE, _PATIENCE_S = 25, 120  # a seed takes well under a second
_COMPLAINT = re.compile("FAILED: |ERROR: |runtime error: |Assertion ")
_NO_DEVICE = "no random device takes"
_MOST_LINES = 25


class Failure(NamedTuple):
    seed: int
    fault: str


@dataclass(frozen=True)
class Trial:
    """One policy of a file."""

    keys: dict[str, str]
    """What no seed draws."""
    run: Callable[[range], Failure | None]

    def first_failure(self, seeds: range) -> Failure | None:
        failure = self.run(seeds)
        if failure and _NO_DEVICE in failure.fault:
            raise InputError(failure.fault[failure.fault.index(_NO_DEVICE) :].partition("\n")[0])
        return failure


def trials(file: Path, given: Mapping[str, str]) -> Iterator[Trial]:
    """One for each policy of the file, or only for those that `given` chooses."""
    plugins = Plugins.of([file])
    refuse_unknown_keys(given, plugins.libraries)
    if file.suffix == ".py":
        offered = [(key, f"{file}:{name}") for key, name in _python_policies_in(plugins.paths[0])]
        for keys in _choices(offered, given):
            classes = {key: named.read_from(named.path) for key, named in classes_in_files(keys).items()}
            _core.inapplicable(keys | classes)  # refuses a bad value
            yield Trial(keys, partial(_run_in_process, keys | classes))
    elif file.suffix in compiling.SOURCE_SUFFIXES:
        program = compiling.program(bundled("ext") / "property_main.cpp", _SANITIZED)
        library = compiling.compiled(plugins.paths[0], _SANITIZED).library
        for keys in _choices(policies_in(plugins.native[0]), given):
            _core.inapplicable(keys, plugins.libraries)
            yield Trial(keys, partial(_run_in_program, program, library, keys))
    else:
        raise InputError(f"{file} cannot be compiled under the sanitizers: give the plug-in's source")


def _python_policies_in(path: Path) -> list[tuple[str, str]]:
    """The key and the name of each. A cache's policy has two keys."""
    try:
        classes = classes_defined_in(path)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from error
    found = [
        (key, name)
        for name, each in classes.items()
        for key, base in BASES.items()
        if issubclass(each, base) and not inspect.isabstract(each) and not name.startswith("_")
    ]
    if not found:
        raise InputError(
            f"{path.name} has no whole policy: derive a class from one such as kilnsim.CleaningPolicy, "
            "and give it every method that that needs"
        )
    return found


def _choices(offered: list[tuple[str, str]], given: Mapping[str, str]) -> list[dict[str, str]]:
    def is_chosen(key: str, name: str) -> bool:
        return given.get(key, "").partition("(")[0] == name

    if not offered or any(is_chosen(*policy) for policy in offered):
        return [dict(given)]
    if left := [{key: name, **given} for key, name in offered if key not in given]:
        return left
    key, name = offered[0]
    raise InputError(f"{key} = {given[key]} leaves the plug-in out of the test: remove it, or choose {name}")


def _run_in_process(keys: Mapping[str, str], seeds: range) -> Failure | None:
    for seed in seeds:
        try:
            with policies_of(keys, ()):
                found = _core.check_seed(seed, keys)
        except (InputError, RunError) as error:  # the class has raised, or given a wrong answer
            return Failure(seed, str(error))
        if found:
            device = " ".join(f"{key}={value}" for key, value in found[1].items())
            return Failure(seed, f"{found[0]}\n  with seed {seed}: {device}")
    return None


def _run_in_program(program: Path, library: Path, keys: Mapping[str, str], seeds: range) -> Failure | None:
    """The program prints each seed before it runs it. After a crash, the last one is thus to blame."""
    for first in seeds[::_AT_ONCE]:
        end = min(first + _AT_ONCE, seeds.stop)
        command = [str(program), str(first), str(end), "--plugin", str(library)]
        try:
            done = subprocess.run(
                [*command, *(f"{key}={value}" for key, value in keys.items())],
                env={"ASAN_OPTIONS": _ASAN_OPTIONS, **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_PATIENCE_S,
            )
        except subprocess.TimeoutExpired as late:
            return _failure_in(
                first, (late.output or b"") + f"it had not ended after {_PATIENCE_S} s".encode()
            )
        if done.returncode:
            return _failure_in(first, done.stdout + f"it ended with status {done.returncode}".encode())
    return None


def _failure_in(first: int, output: bytes) -> Failure:
    """What the policy itself has printed is passed over, as long as its seed went well."""
    lines = output.decode(errors="replace").splitlines()
    seed, start = first - 1, 0
    for place, line in enumerate(lines):
        if line == str(seed + 1):
            seed, start = seed + 1, place + 1
        elif line.startswith(f"  with seed {seed}:"):
            lines = lines[: place + 1]
            break
    own = lines[start:]
    begins = next((place for place, line in enumerate(own) if _COMPLAINT.search(line)), -1)
    return Failure(max(seed, first), "\n".join(own[begins:][:_MOST_LINES]).replace("FAILED: ", ""))

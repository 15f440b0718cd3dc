"""Finds a run's traces, disk images and saved device on this computer, by their content."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kilnsim.errors import InputError
from kilnsim.policies.plugins import shown
from kilnsim.reruns.findings import Findings
from kilnsim.simulation.record import SAMPLED, WHOLE
from kilnsim.support.digests import file_digest, sampled_digest
from kilnsim.traces.parts import cpu_of, main_part

_DIGESTS = {WHOLE: file_digest, SAMPLED: sampled_digest}
_FOLDERS_ABOVE = 3
_MOST_FILES_NEARBY = 20_000  # the result may lie in a home folder


class _Wanted(NamedTuple):
    path: Path
    """Where the run had it."""
    size: int | None
    method: str | None
    digest: str | None


class Files:
    def __init__(self, folder: Path, given: Iterable[str | Path], scratch: Path, findings: Findings) -> None:
        """`folder` holds the stored results, and `given` are further files or folders to look in."""
        self._folder, self._scratch, self._findings = folder.resolve(), scratch, findings
        self._given = [Path(each).expanduser().absolute() for each in given]
        for path in (each for each in self._given if not each.exists()):
            raise InputError(f"--inputs {shown(path)}: there is no such file or folder")
        self._placed: dict[tuple[_Wanted, ...], str] = {}
        self._digest = cache(lambda method, path: _DIGESTS[method](path))

    def place_of(self, recorded: str, parts: Sequence[Mapping[str, Any]]) -> str:
        """`parts` is what the record says of the file: one entry, several for a blktrace capture, or none."""
        path = Path(recorded)
        wanted = tuple(_wanted(path, part) for part in parts) or (_Wanted(path, None, None, None),)
        if wanted not in self._placed:
            found = {each.path.name: self._find(each) for each in wanted}
            self._placed[wanted] = str(self._under_its_name(found) if parts else found[path.name])
        return self._placed[wanted]

    def _under_its_name(self, found: Mapping[str, Path]) -> Path:
        """A name can bear on a run: it gathers a capture's parts, and names an app of a generated month."""
        name, path = next(iter(found.items()))
        if len(found) == 1 and path.name == name and cpu_of(path) is None:
            return path
        (links := self._scratch / str(len(self._placed))).mkdir(parents=True)
        for each, target in found.items():
            (links / each).symlink_to(target)
        return links / name

    def _find(self, wanted: _Wanted) -> Path:
        findings, name = self._findings, wanted.path.name
        expected = self._where_expected(wanted.path)
        if wanted.digest:
            for path in itertools.chain(expected, self._of_size(wanted.size)):
                if self._has_content(path, wanted):
                    if expected and path != expected[0]:
                        findings.changed.add(
                            f"{shown(expected[0])} has other content, so {shown(path)} was used"
                        )
                    if wanted.method == SAMPLED:
                        findings.unknown.add_names("Only the size and samples were recorded of", [name])
                    findings.uses(path, True)
                    return path
        elif not expected:
            expected = self._namesakes(wanted.path, self._nearby)
        if not expected:
            findings.lacking[self._how_to_supply(wanted)] = None
            return wanted.path
        findings.uses(path := expected[0], False if wanted.digest else None)
        if wanted.digest:
            size = path.stat().st_size
            sizes = f": it has {size:,} bytes, and had {wanted.size:,}" * (size != wanted.size)
            findings.changed.add(f"{shown(path)} is not the {name} that the run read{sizes}")
        else:
            findings.unknown.add_names("Found by name alone, since no digest was recorded", [name])
        return path

    def _how_to_supply(self, wanted: _Wanted) -> str:
        content = f" ({wanted.size:,} bytes, {wanted.method} {wanted.digest})" if wanted.digest else ""
        others = self._namesakes(wanted.path, self._nearby)
        other = f" {shown(others[0])} has its name, but other content." if others else ""
        return (
            f"{wanted.path.name}{content} was not found; the run read it as {wanted.path}.{other} "
            "Give the file, or a folder that holds it, with --inputs"
        )

    def _has_content(self, path: Path, wanted: _Wanted) -> bool:
        try:
            return path.stat().st_size == wanted.size and self._digest(wanted.method, path) == wanted.digest
        except OSError:
            return False

    def _where_expected(self, recorded: Path) -> list[Path]:
        """The files that stand for it whatever they hold, the likeliest first."""
        words = recorded.relative_to(recorded.anchor).parts
        roots = [self._folder, *self._folder.parents[:_FOLDERS_ABOVE]]
        moved = (root.joinpath(*words[first:]) for first in range(len(words)) for root in roots)
        places = [*(each for each in self._given if each.name == recorded.name)]
        places += self._namesakes(recorded, self._in_given)
        places += map(main_part, (*moved, recorded.absolute()))
        return list(dict.fromkeys(Path(os.path.normpath(each)) for each in places if _size(each) is not None))

    def _of_size(self, size: int | None) -> Iterator[Path]:
        yield from (path for path, own in self._in_given.items() if own == size)
        yield from (path for path, own in self._nearby.items() if own == size)

    @staticmethod
    def _namesakes(recorded: Path, paths: Iterable[Path]) -> list[Path]:
        """Those that share more of its folders' names come first."""

        def unlike(path: Path) -> list[bool]:
            return [
                ours != theirs for ours, theirs in zip(path.parts[::-1], recorded.parts[::-1], strict=False)
            ]

        return sorted((path for path in paths if path.name == recorded.name), key=unlike)

    @cached_property
    def _in_given(self) -> dict[Path, int | None]:
        return {path: _size(path) for root in self._given for path in _files_under(root)}

    @cached_property
    def _nearby(self) -> dict[Path, int | None]:
        return {path: _size(path) for path in _files_under(self._folder.parent, _MOST_FILES_NEARBY)}


def _wanted(recorded: Path, part: Mapping[str, Any]) -> _Wanted:
    method = next((each for each in _DIGESTS if each in part), None)
    if Path(name := part["name"]).name != name or name in ("", ".."):
        raise ValueError(f"{name!r} is no file's name")
    if method is None:
        return _Wanted(recorded.parent / name, None, None, None)
    return _Wanted(recorded.parent / name, int(part["bytes"]), method, str(part[method]))


def _size(path: Path) -> int | None:
    """None unless it is a plain file."""
    try:
        return path.stat().st_size if path.is_file() else None
    except OSError:
        return None


def _files_under(root: Path, most: float = float("inf")) -> Iterator[Path]:
    """The shallowest first, and none in hidden folders or among a sweep's points."""
    waiting, seen = [root], set()
    for path in waiting:
        try:
            if path.is_file():
                yield path
            elif path.is_dir() and len(waiting) < most and (real := path.resolve()) not in seen:
                seen.add(real)
                below = (each for each in path.iterdir() if not each.name.startswith("."))
                waiting += sorted(each for each in below if each.name != "points")
        except OSError:
            continue

"""Where bundled files are, and how outputs are written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kilnsim.errors import InputError

_PACKAGE = Path(__file__).parent


def bundled(folder: str) -> Path:
    """A folder that ships with Kilnsim: inside the package in a wheel, at the top of a checkout."""
    installed = _PACKAGE / "data"
    return (installed if installed.is_dir() else _PACKAGE.parents[1]) / folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` only once it is completely written."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def refuse_shared_paths(outputs: list[Path]) -> None:
    places = [path.resolve() for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path} is named for two purposes: give each a file of its own")


def prepare_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Makes the outputs' folders, and refuses before any work is done what could not be written afterwards."""
    sources = [source for source in inputs if source.exists()]
    for output in outputs:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {output.parent}: {error.strerror}") from error
        if output.is_dir() or not os.access(output.parent, os.W_OK):
            raise InputError(f"cannot write {output}: choose another place")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input of this run: choose another place for the output")

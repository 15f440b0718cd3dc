"""Where bundled files are, how users' documents are read, and how outputs are written."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kilnsim.errors import InputError

_PACKAGE = Path(__file__).parent
MAX_DOCUMENT_BYTES = 16 << 20


def bundled(folder: str) -> Path:
    """A folder that ships with Kilnsim: inside the package in a wheel, at the top of a checkout."""
    installed = _PACKAGE / "data"
    return (installed if installed.is_dir() else _PACKAGE.parents[1]) / folder


def read_document(path: Path, errors: str = "strict") -> str:
    """A file that people write, such as a device's or a workload's."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_DOCUMENT_BYTES + 1)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is larger than the limit of 16 MiB: is it the right file?")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors=errors).read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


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


@contextmanager
def writing_parquet() -> Iterator[None]:
    """Polars reports a full disk as a fault of the data. This makes it the OSError that it is."""
    import polars as pl

    try:
        yield
    except pl.exceptions.ComputeError as error:
        if not (found := re.search(r"os error (\d+)", str(error))):
            raise
        raise OSError(int(found[1]), os.strerror(int(found[1]))) from error


Content = str | bytes | Callable[[Path], object] | None
"""Text, bytes, or what writes the file. None removes it, since an earlier one would pass for one of the set."""


def write_together(files: Mapping[Path, Content]) -> None:
    """None is replaced until all are written, so that a full disk leaves the earlier set as it was."""
    with ExitStack() as unfinished:
        for path, content in files.items():
            if callable(content):
                content(unfinished.enter_context(replacing(path)))
            elif content is not None:
                scratch = unfinished.enter_context(replacing(path))
                scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    for path, content in files.items():
        if content is None:
            path.unlink(missing_ok=True)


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

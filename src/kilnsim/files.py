"""Where bundled files are, and how outputs are written."""

import os
from collections.abc import Iterator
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

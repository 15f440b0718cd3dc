"""Digests that tell one file from another, wherever each lies and whatever it is called."""

import hashlib
import os
from functools import cache
from pathlib import Path

from kilnsim import _core
from kilnsim.support.files import PACKAGE

_SAMPLES, _SAMPLE_BYTES = 64, 1 << 18


def file_digest(path: str | Path) -> str:
    """As sha256sum prints it."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sampled_digest(path: Path) -> str:
    """Of evenly spaced pieces, the first and the last among them. Stored records hold it, so it must not change."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        last = max(0, stream.seek(0, os.SEEK_END) - _SAMPLE_BYTES)
        for sample in range(_SAMPLES):
            stream.seek(last * sample // (_SAMPLES - 1))
            digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()


@cache
def core_digest() -> str:
    """Someone who is changing the model keeps its version number."""
    module = Path(_core.__file__)
    library = module.with_name("libkilnsim.so")  # where there is one, the module is an empty stub
    return file_digest(library if library.exists() else module)[:16]


@cache
def python_digest() -> str:
    """Of Kilnsim's own modules."""
    digest = hashlib.sha256()
    for folder, below, names in os.walk(PACKAGE):
        below[:] = sorted(set(below) - {"data", "__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as stream:  # noqa: PTH123, which takes twice as long
                digest.update(stream.read())
    return digest.hexdigest()[:16]

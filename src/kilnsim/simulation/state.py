"""A saved device: a zip file with a description and the core's own state, which is checked as it is loaded."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from kilnsim import _core
from kilnsim.errors import InputError, about
from kilnsim.support.outputs import kinds, replacing
from kilnsim.version import __version__


def save_device(device: _core.Device, path: Path, apps: Sequence[str] = ()) -> None:
    """`apps` are the names of the numbers from 1, by which a scheme has learned their habits."""
    description = {
        "format_version": _core.STATE_VERSION,
        "version": __version__,
        "config": device.config(),
        "apps": list(apps),
    }
    with replacing(path, kinds.SAVED_DEVICE) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("device.json", json.dumps(description, indent=2))
        with io.BufferedWriter(cast(Any, archive.open("state.bin", "w", force_zip64=True))) as stream:
            device.save(stream.write)


def load_device(device: _core.Device, path: Path) -> None:
    with _opened(path) as archive, io.BufferedReader(cast(Any, archive.open("state.bin"))) as stream:
        device.load(stream.readinto, archive.getinfo("state.bin").file_size)


def apps_in(path: Path | None) -> list[str]:
    if path is None:
        return []
    with _opened(path) as archive:
        try:
            apps = list(json.loads(archive.read("device.json")).get("apps", []))
            if not all(isinstance(name, str) and name for name in apps) or len(set(apps)) < len(apps):
                raise ValueError(apps)
        except (ValueError, TypeError, AttributeError) as error:
            raise zipfile.BadZipFile from error
        return apps


def settings_in(path: Path) -> dict[str, str]:
    with _opened(path) as archive:
        try:
            return {
                key: str(value) for key, value in json.loads(archive.read("device.json"))["config"].items()
            }
        except (ValueError, TypeError, AttributeError) as error:
            raise zipfile.BadZipFile from error


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with about(path):
        try:
            with zipfile.ZipFile(path) as archive:
                yield archive
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}") from error
        except (zipfile.BadZipFile, KeyError, EOFError, NotImplementedError, zlib.error) as error:
            raise InputError("it is damaged, or not a saved device: make one with `kilnsim age`") from error

"""A device behind the C interface, for the hosts that are written in Python."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from os import fsencode
from pathlib import Path
from typing import Self

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, RunError
from kilnsim.fullsystem import embed

_BAD_INPUT = 2  # these two as in kilnsim.h
_WRITE = 1


class _Request(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("id", "offset", "size")),
        *((name, c_uint32) for name in ("operation", "flags", "queue", "app", "file", "kind", "stream")),
        ("reserved", c_uint32 * 3),
    )


@cache
def functions() -> ctypes.CDLL:
    library = ctypes.CDLL(str(embed.library()))
    library.kilnsim_error.restype = c_char_p
    return library


def must(status: int) -> None:
    if status:
        raise (InputError if status == _BAD_INPUT else RunError)(
            functions().kilnsim_error().decode(errors="replace")
        )


class EmbeddedDevice:
    """Each method is the call of its name in kilnsim.h."""

    def __init__(self, config: DeviceConfig, seed: int) -> None:
        self.handle = c_void_p()
        settings, paths = embed.settings_text(config).encode(), list(map(fsencode, config.plugins.libraries))
        plugins = (c_char_p * len(paths))(*paths)
        must(
            functions().kilnsim_open_with_plugins(
                settings, c_uint64(seed), plugins, c_size_t(len(paths)), byref(self.handle)
            )
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        functions().kilnsim_close(self.handle)

    def load(self, snapshot: Path) -> None:
        must(functions().kilnsim_load(self.handle, fsencode(snapshot)))

    def save(self, snapshot: Path) -> None:
        must(functions().kilnsim_save(self.handle, fsencode(snapshot)))

    def start_checking(self) -> None:
        must(functions().kilnsim_start_checking(self.handle))

    def use_image(self, descriptor: int) -> None:
        must(functions().kilnsim_use_image(self.handle, descriptor))

    def image_error(self) -> int:
        return int(functions().kilnsim_image_error(self.handle))

    def read_contents(self, offset: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        must(functions().kilnsim_read_contents(self.handle, c_uint64(offset), data, c_size_t(size)))
        return data.raw

    def write_contents(self, offset: int, data: bytes) -> None:
        must(functions().kilnsim_write_contents(self.handle, c_uint64(offset), data, c_size_t(len(data))))

    def submit_write(self, offset: int, size: int) -> None:
        must(
            functions().kilnsim_submit(
                self.handle, byref(_Request(offset=offset, size=size, operation=_WRITE))
            )
        )

    def drain(self) -> None:
        must(functions().kilnsim_drain(self.handle))

    def reset_statistics(self) -> None:
        must(functions().kilnsim_reset_statistics(self.handle))

    def figure(self, name: str) -> float:
        value = c_double()
        must(functions().kilnsim_figure(self.handle, name.encode(), byref(value)))
        return value.value

    def write_report(self, path: Path) -> None:
        must(functions().kilnsim_write_report(self.handle, fsencode(path)))

    def record(self, trace: Path | None) -> None:
        must(functions().kilnsim_record(self.handle, trace and fsencode(trace)))

    def end_recording(self, trace: Path | None) -> None:
        """A trace that could not be written is removed, which `embed.finish_trace` then tells, and costs nothing else."""
        try:
            self.record(None)
        except InputError:
            assert trace
            trace.unlink(missing_ok=True)

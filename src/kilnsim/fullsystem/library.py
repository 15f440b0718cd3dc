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


class _Completion(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("id", "submitted", "completed")),
        *((name, c_uint32) for name in ("failed", "reserved")),
    )


class _Zone(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("offset", "capacity", "written")),
        *((name, c_uint32) for name in ("state", "reserved")),
    )


@cache
def functions() -> ctypes.CDLL:
    library = ctypes.CDLL(str(embed.library()))
    library.kilnsim_error.restype = c_char_p
    library.kilnsim_completed_offset.restype = c_uint64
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

    def submit(self, operation: int, offset: int, size: int) -> None:
        must(
            functions().kilnsim_submit(
                self.handle, byref(_Request(offset=offset, size=size, operation=operation))
            )
        )

    def submit_write(self, offset: int, size: int) -> None:
        self.submit(_WRITE, offset, size)

    def completions(self) -> list[tuple[int, int]]:
        """Takes them all, and gives each one's `failed` and offset."""
        taken, completion = [], _Completion()
        while functions().kilnsim_take_completion(self.handle, byref(completion)):
            taken.append((completion.failed, functions().kilnsim_completed_offset(self.handle)))
        return taken

    def zones(self) -> list[tuple[int, int, int, int]]:
        """Each one's offset, capacity, write pointer and state."""
        zones, zone = [], _Zone()
        for number in range(functions().kilnsim_zones(self.handle)):
            must(functions().kilnsim_zone_state(self.handle, c_uint32(number), byref(zone)))
            zones.append((zone.offset, zone.capacity, zone.written, zone.state))
        return zones

    def drain(self) -> None:
        must(functions().kilnsim_drain(self.handle))

    def reset_statistics(self) -> None:
        must(functions().kilnsim_reset_statistics(self.handle))

    def end_measurement(self) -> None:
        must(functions().kilnsim_end_measurement(self.handle))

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

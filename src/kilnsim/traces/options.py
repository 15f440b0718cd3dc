"""How a trace is to be replayed. Light to import, for the command line."""

import math
from dataclasses import dataclass
from typing import Any

from kilnsim.errors import InputError
from kilnsim.traces.column_choice import parse_columns

FITS = ("refuse", "fold", "compact")
REPLAYS = ("dependent", "timestamps")
FILE_KEYS = ("image", "age_with")
READING_KEYS = ("format", "columns", "member", "skip_damaged")


@dataclass(frozen=True)
class ReplayOptions:
    format: str | None = None
    time_scale: float = 1.0
    """Multiplies the gaps between arrivals, or a dependent replay's think times."""
    repeat: int = 1
    keep_start: bool = False
    """Each pass begins at the trace's own time 0, and the next at its last request."""
    start_ns: int = 0
    """The window is measured from the trace's first request, before scaling, and excludes its end."""
    end_ns: int | None = None
    limit: int | None = None
    """Only the first so many requests of each pass."""
    device: str | None = None
    """One device's name; "all", side by side, which is the default; or "shared", in one address space."""
    fit: str = "refuse"
    skip_damaged: bool = False
    image: str | None = None
    """The disk that the trace's addresses are on, from which its metadata is known."""
    guest_image: str | None = None
    """They are on this file inside that disk instead."""
    replay: str | None = None
    """One of REPLAYS. By default, dependent if the trace has completion times."""
    columns: str | None = None
    """NAME=COLUMN[:UNIT],... for delimited text in no known format."""
    member: str | None = None
    """The trace's name in a zip or tar archive of several files."""
    age_with: str | None = None
    """Another trace of the same disk, which is replayed first and left out of the figures."""
    guests: str | None = None
    """PATH,... of guests' images inside `image`, whose metadata counts as the host's own does."""
    zone_size: int | None = None
    """Of the zoned device that the trace was recorded on."""

    def guest_paths(self) -> list[str]:
        return [path for part in (self.guests or "").split(",") if (path := part.strip())]

    def reading(self) -> dict[str, Any]:
        """The keywords with which to open the trace."""
        return {key: getattr(self, key) for key in READING_KEYS}

    def files(self) -> dict[str, str]:
        """What is read beside the trace, by its key."""
        return {key: path for key in FILE_KEYS if (path := getattr(self, key))}

    def of_ageing(self) -> "ReplayOptions":
        """The whole of `age_with`, once, read and placed as the trace itself is."""
        alike = ("format", "columns", "skip_damaged", "device", "fit")
        return ReplayOptions(**{key: getattr(self, key) for key in alike})

    def __post_init__(self) -> None:
        if self.columns is not None:
            parse_columns(self.columns)
        if not (math.isfinite(self.time_scale) and self.time_scale > 0):
            raise InputError(f"time_scale must be a number above 0, not {self.time_scale}")
        if self.zone_size is not None and not (0 < self.zone_size < 1 << 60 and self.zone_size % 512 == 0):
            raise InputError(f"zone_size must be a number of whole sectors, not {self.zone_size} bytes")
        if self.repeat < 1:
            raise InputError(f"repeat must be at least 1, not {self.repeat}")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"limit must be at least 1, not {self.limit}")
        if self.start_ns < 0:
            raise InputError(f"the window cannot start before the trace, at {self.start_ns} ns")
        if self.keep_start and self.start_ns:
            raise InputError("keep_start and start each say where a pass begins: keep one")
        if self.end_ns is not None and self.end_ns <= self.start_ns:
            raise InputError(
                f"the window must end after it starts: {self.end_ns} ns is not after {self.start_ns} ns"
            )
        if self.guest_image and not self.image:
            raise InputError("guest_image is a file inside the host's disk: give that as image")
        if self.guests and not self.image:
            raise InputError("guests are files inside the host's disk: give that as image")
        if self.guests and self.guest_image:
            raise InputError("guests is for the host's trace, and guest_image for a guest's: keep one")
        if self.replay not in (None, *REPLAYS):
            raise InputError(f"replay must be {' or '.join(REPLAYS)}, not {self.replay!r}")
        if self.fit not in FITS:
            raise InputError(f"fit must be one of {', '.join(FITS)}, not {self.fit!r}")

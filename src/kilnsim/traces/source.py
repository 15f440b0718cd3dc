"""One reading of a trace: its bytes or lines, and the tally of what was passed over or repaired."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xopen import xopen

from kilnsim.errors import InputError

MAX_LINE_LENGTH = 1 << 20
HEAD_BYTES = 1 << 16
CHUNK_CHARACTERS = 2 << 20


class Chunk(NamedTuple):
    """Whole lines, each ending in a newline."""

    first_line: int
    text: str


class Tally:
    """What a reading passed over or repaired, and how far it has come."""

    def __init__(self, name: str, *, skip_damaged: bool = False, sort_all: bool = False) -> None:
        self.name = name
        self.skip_damaged = skip_damaged
        self.sort_all = sort_all
        self.unit = "line"
        self.counts: Counter[str] = Counter()
        self.facts: dict[str, object] = {}
        self.fraction_read = 0.0

    def count(self, what: str, number: float = 1) -> None:
        if number:
            self.counts[what] += int(number)

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def damaged(self, number: int, fault: str, how_many: int = 1) -> None:
        """Refuses the trace at the first of some damaged lines, or counts them as skipped."""
        if not self.skip_damaged:
            raise InputError(
                f"{self.place(number)}: {fault}. Mend it, or leave such {self.unit}s out with --skip-damaged"
            )
        self.facts.setdefault("first_damaged", f"{self.unit} {number}: {fault}")
        self.count("damaged_skipped", how_many)


class Source(Tally):
    """A trace file, plain or compressed."""

    def __init__(self, path: Path, *, skip_damaged: bool = False, sort_all: bool = False) -> None:
        super().__init__(str(path), skip_damaged=skip_damaged, sort_all=sort_all)
        self.path = path
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe; a trace must be a file")

    def preview(self) -> "Source":
        """The same file with a tally of its own, for looking ahead. Damage is left to the real reading."""
        return Source(self.path, skip_damaged=True)

    @contextmanager
    def _opened(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        try:
            # Opened by descriptor, so that the content and not the name says how it is compressed.
            with (
                os.fdopen(os.open(self.path, os.O_RDONLY), "rb") as stored,
                xopen(stored, "rb", threads=0) as plain,
            ):
                yield stored, plain
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from error
        except Exception as error:  # Each decompressor has an error class of its own.
            raise InputError(f"cannot unpack {self.path}, which is cut short or damaged: {error}") from error

    def _note_progress(self, stored: BinaryIO) -> None:
        self.fraction_read = stored.tell() / max(os.fstat(stored.fileno()).st_size, 1)

    def is_compressed(self) -> bool:
        start = self.head[:4]
        with self.path.open("rb") as stored:
            return stored.read(4) != start

    def blocks(self, size: int = 1 << 20) -> Iterator[bytes]:
        with self._opened() as (stored, plain):
            while block := plain.read(size):
                self._note_progress(stored)
                yield block

    def chunks(self) -> Iterator[Chunk]:
        with self._opened() as (stored, plain), _as_text(plain) as lines:
            number = 1
            while text := lines.read(CHUNK_CHARACTERS):
                text += lines.readline(MAX_LINE_LENGTH + 1)
                if not text.endswith("\n"):
                    text += "\n"
                self._refuse_long_line(number, text)
                self._note_progress(stored)
                yield Chunk(number, text)
                number += text.count("\n")

    def _refuse_long_line(self, first_line: int, text: str) -> None:
        start = 0
        while start < len(text):
            end = text.rfind("\n", start, start + MAX_LINE_LENGTH + 1)
            if end < 0:
                place = self.place(first_line + text.count("\n", 0, start))
                raise InputError(
                    f"{place}: longer than the limit of {MAX_LINE_LENGTH:,} characters; is this a text trace?"
                )
            start = end + 1

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    @cached_property
    def head_lines(self) -> list[str]:
        lines = _as_text(io.BytesIO(self.head)).read().split("\n")
        if self.head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InputError(f"{self.path} is UTF-16 text; save it as UTF-8")
        return lines


def _as_text(stream: BinaryIO) -> io.TextIOWrapper:
    # The kernel cuts thread names at 15 bytes, even within a character.
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="backslashreplace")

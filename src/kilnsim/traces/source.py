"""One reading of a trace: its bytes or lines, and the tally of what was passed over or repaired."""

import copy
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, SupportsInt

from xopen import xopen

from kilnsim import _core
from kilnsim.errors import InputError
from kilnsim.traces import archives

MAX_LINE_BYTES = 1 << 20
HEAD_BYTES = 1 << 16
CHUNK_BYTES = 2 << 20


class Chunk(NamedTuple):
    """Whole lines in UTF-8, each ending in a newline, which may follow a carriage return."""

    first_line: int
    data: bytes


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
        self.names = _core.Names()
        """Of its devices, apps and files, which rows and requests have by number."""

    def count(self, what: str, number: SupportsInt = 1) -> None:
        if int(number):
            self.counts[what] += int(number)

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def damaged(self, number: int, fault: str, how_many: int = 1) -> None:
        """Refuses the trace at the first of some damaged lines, or counts them as skipped."""
        if not self.skip_damaged:
            raise InputError(
                f"{self.place(number)}: {fault}. Fix it, or leave such {self.unit}s out with --skip-damaged"
            )
        self.facts.setdefault("first_damaged", f"{self.unit} {number}: {fault}")
        self.count("damaged_skipped", how_many)


class Source(Tally):
    """A trace file, plain, compressed or in an archive."""

    def __init__(
        self, path: Path, *, member: str | None = None, skip_damaged: bool = False, sort_all: bool = False
    ) -> None:
        super().__init__(str(path), skip_damaged=skip_damaged, sort_all=sort_all)
        self.path = path
        self.format_is_named = False
        """By the user, and so no guess."""
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe; a trace must be a file")
        self.member = self._chosen_member(member)
        if self.member is not None:
            self.name = f"{path}/{self.member}"

    def _chosen_member(self, wanted: str | None) -> str | None:
        with self._opened() as (stored, plain):
            start = plain.read(archives.START_BYTES)
        if not archives.is_archive(start):
            if wanted is not None:
                raise InputError(f"{self.path} is not a zip or tar archive: leave out --member {wanted}")
            return None
        self._archive_start = start
        with self._opened() as (stored, plain):
            return archives.chosen_member(plain, start, self.name, wanted, can_seek=plain is stored)

    def preview(self) -> "Source":
        """The same file with a tally of its own, for looking ahead. Damage is left to the real reading."""
        preview = copy.copy(self)
        Tally.__init__(preview, self.name, skip_damaged=True)
        preview.names = self.names
        return preview

    def is_compressed(self) -> bool:
        with self._opened() as (stored, plain):
            return self.member is not None or plain is not stored

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        with self._opened() as (stored, plain), ExitStack() as inside:
            if self.member is not None:
                plain = inside.enter_context(
                    archives.opened_member(plain, self._archive_start, self.member, can_seek=plain is stored)
                )
            stored_size = os.fstat(stored.fileno()).st_size
            while block := plain.read(size or CHUNK_BYTES):
                self.fraction_read = stored.tell() / stored_size
                yield block

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file as it is stored, and without its compression."""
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

    def chunks(self, blocks: Iterable[bytes] | None = None) -> Iterator[Chunk]:
        """The file's lines, or those of `blocks` that a reader has made of its bytes."""
        number, unfinished = 1, b""
        for block in blocks or self.blocks():
            # A carriage return at the very end may be half of a line's ending.
            after_newline = block.rfind(b"\n") + 1
            end = max(after_newline, block.rfind(b"\r", after_newline, -1) + 1)
            if end:
                data, lines = _tidied(unfinished + memoryview(block)[:end])
                self._refuse_long_line(number, data)
                yield Chunk(number, data)
                number, unfinished = number + lines, b""
            unfinished += block[end:]
            self._refuse_long_line(number, unfinished)
        if unfinished:
            yield Chunk(number, _tidied(unfinished + b"\n")[0])

    def _refuse_long_line(self, first_line: int, data: bytes) -> None:
        start = 0
        while len(data) - start > MAX_LINE_BYTES:
            end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
            if end < 0:
                place = self.place(first_line + data.count(b"\n", 0, start))
                raise InputError(f"{place}: longer than the limit of 1 MiB a line; is this a text trace?")
            start = end + 1

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    @cached_property
    def head_lines(self) -> list[str]:
        if self.head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InputError(f"{self.name} is UTF-16 text; save it as UTF-8")
        return _as_text(self.head).split("\n")


def _tidied(data: bytes) -> tuple[bytes, int]:
    """As valid UTF-8 whose lines end in newlines, which most traces are already; and how many lines it has."""
    lines, is_plain = _core.count_lines(data)
    if is_plain:
        return data, lines
    data = _as_text(data).encode()
    return data, _core.count_lines(data)[0]


def _as_text(data: bytes) -> str:
    # The kernel cuts thread names at 15 bytes, even within a character.
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="backslashreplace").read()

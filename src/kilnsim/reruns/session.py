"""What the reruns of a result, a comparison and a sweep have in common."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kilnsim.errors import InputError, about
from kilnsim.policies.plugins import PluginsLike
from kilnsim.reruns.causes import check_program
from kilnsim.reruns.code import Code
from kilnsim.reruns.files import Files
from kilnsim.reruns.findings import Findings
from kilnsim.reruns.setup import Setup, Stored, setup_of
from kilnsim.support.progress import ShowProgress

DESCRIPTION = ("format_version", "version", "device", "with", "workload", "config", "record")
"""The fields of a result that say what was run, and so are no outcome of it."""


class Session:
    def __init__(
        self,
        folder: Path,
        inputs: Iterable[str | Path],
        plugins: PluginsLike,
        scratch: Path,
        progress: ShowProgress,
    ) -> None:
        self.folder, self.scratch, self.progress = folder, scratch, progress
        self.findings = Findings()
        self._files = Files(folder, inputs, scratch / "links", self.findings)
        self.code = Code(plugins, self.findings)

    def setup_of(self, stored: Stored, name: object) -> Setup:
        with about(f"cannot repeat {name}"):
            setup = setup_of(stored, self._files, self.code, self.findings)
        check_program(stored, self.findings)
        return setup

    def check_nothing_lacks(self) -> None:
        if lacking := list(self.findings.lacking):
            lines = ("\n  " if len(lacking) > 1 else " ").join(["", *lacking])
            raise InputError(f"cannot repeat {self.folder}:{lines}")

    @contextmanager
    def explaining(self, name: object) -> Iterator[None]:
        """A run that is refused now was accepted once, so what has changed since may be why."""
        try:
            yield
        except InputError as error:
            changed = "".join(f"\n  {each}" for each in self.findings.changed.sentences())
            raise InputError(f"cannot repeat {name}: {error}{changed}") from None

    def compare_files(self, made: Path, names: Iterable[str], skipped: Iterable[str] = ()) -> None:
        """With those of the same names in the stored folder."""
        for name in names:
            stored, now = self.folder / name, made / name
            if stored.is_file() and now.is_file():
                self.findings.differences.of_files(stored, now, name, tuple(skipped))
            elif stored.is_file():
                self.findings.differences.add(name, "the file", "present", "not written")
            elif now.is_file():
                self.findings.unknown.add_names("Files that the folder lacks", [name])

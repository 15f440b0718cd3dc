"""Which app each thread of a Perfetto capture belongs to."""

from collections import defaultdict
from typing import Any

_CLONE_THREAD = 0x10000
_FIRST_APP_UID = 10_000
_UIDS_OF_A_USER = 100_000


def as_text(value: str | bytes) -> str:
    # Protobuf hands back bytes for a name that the kernel cut within a character.
    return value if isinstance(value, str) else value.decode(errors="backslashreplace")


class Apps:
    def __init__(self) -> None:
        self._processes: dict[int, tuple[str, int]] = {}
        """The name and UID of each."""
        self._process_of_thread: dict[int, int] = {}
        self._births: list[tuple[int, int, int]] = []
        self._packages_of_uid: defaultdict[int, set[str]] = defaultdict(set)

    def take_tree(self, tree: Any) -> None:
        # The last name stands: an app is called zygote for its first moments.
        for process in tree.processes:
            if process.cmdline and process.cmdline[0]:
                self._processes[process.pid] = as_text(process.cmdline[0]), process.uid
        self._process_of_thread.update((thread.tid, thread.tgid) for thread in tree.threads)

    def take_packages(self, listing: Any) -> None:
        for package in listing.packages:
            self._packages_of_uid[package.uid].add(as_text(package.name))

    def take_new_task(self, event: Any) -> None:
        if event.task_newtask.clone_flags & _CLONE_THREAD:
            self._births.append((event.timestamp, event.task_newtask.pid, event.pid))

    def of_threads(self) -> dict[int, str]:
        packages = set[str]().union(*self._packages_of_uid.values())
        apps = {pid: self._package(name, uid, packages) for pid, (name, uid) in self._processes.items()}
        apps |= {thread: apps[pid] for thread, pid in self._process_of_thread.items() if pid in apps}
        # A thread that ended before Perfetto looked it up is known by the one that made it.
        for _, thread, maker in sorted(self._births):
            if maker in apps:
                apps.setdefault(thread, apps[maker])
        return apps

    def _package(self, process: str, uid: int, packages: set[str]) -> str:
        """An app's further processes are mostly called PACKAGE:NAME. What is no app keeps its name."""
        if (prefix := process.partition(":")[0]) in packages:
            return prefix
        app_uid = uid % _UIDS_OF_A_USER
        owners = self._packages_of_uid.get(app_uid, set())
        return min(owners) if app_uid >= _FIRST_APP_UID and len(owners) == 1 else process

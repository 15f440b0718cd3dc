"""The archive format of an initramfs."""

import stat
from collections.abc import Mapping
from pathlib import PurePosixPath

Entry = bytes | PurePosixPath | None
"""A file's contents, a link's target, or a folder."""


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _member(name: str, mode: int, data: bytes) -> bytes:
    path = name.encode() + b"\0"
    # Inode, mode, owner, group, links, time, size, four device numbers, the name's length, checksum.
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
    return _padded(b"070701" + b"%08x" * len(fields) % fields + path) + _padded(data)


def archive(entries: Mapping[str, Entry]) -> bytes:
    """Uncompressed, since inflating costs gem5 more than copying. Parent folders are implied."""
    parents = {str(parent): None for name in entries for parent in PurePosixPath(name).parents[:-1]}
    members = []
    for name, entry in sorted({**parents, **entries}.items()):
        if entry is None:
            members.append(_member(name, stat.S_IFDIR | 0o755, b""))
        elif isinstance(entry, PurePosixPath):
            members.append(_member(name, stat.S_IFLNK | 0o777, bytes(entry)))
        else:
            members.append(_member(name, stat.S_IFREG | 0o755, entry))
    return b"".join([*members, _member("TRAILER!!!", 0, b"")])

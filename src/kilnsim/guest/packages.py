"""The Debian packages of which the guest is made."""

from pathlib import Path

from kilnsim.guest import debian

GUEST, HOST = "guest", "host"
"""The folders for arm64's packages, and for the tools that run on this machine."""

_PROGRAMS = ("busybox-static", "e2fsprogs", "f2fs-tools", "sqlite3", "util-linux")
_LIBRARIES = (
    "libblkid1",
    "libc6",
    "libcom-err2",
    "libext2fs2t64",
    "libpcre2-8-0",
    "libreadline8t64",
    "libselinux1",
    "libsqlite3-0",
    "libsqlite3-dev",
    "libtinfo6",
    "libuuid1",
    "zlib1g",
)


def download(folder: Path, suite: str) -> None:
    """Only the kernel is from `suite`."""
    with debian.archive(dict.fromkeys((debian.SUITE, suite)), ["arm64"]) as archive:
        is_stable = suite == debian.SUITE
        series = r"6\.12" if is_stable else r"\d+"
        version = archive.dependency(
            f"linux-image-arm64:arm64/{suite}", rf"Depends: <?linux-image-({series}\.\S+)-arm64\b"
        )[1]
        parts = ("image", "headers") if is_stable else ("binary", "modules", "headers")
        kernel = [f"linux-{part}-{version}-arm64" for part in parts]
        for_arm64 = [f"{name}:arm64" for name in (*_PROGRAMS, *_LIBRARIES, *kernel)]
        archive.download([*for_arm64, f"linux-headers-{version}-common"], folder / GUEST)
        archive.download_with_libraries("erofs-utils", folder / HOST)
        archive.download([f"linux-kbuild-{version}"], folder / HOST)

"""Builds the guest into the user's cache, or finds it there."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from kilnsim.errors import InputError, RunError
from kilnsim.guest import cpio, debian, packages
from kilnsim.guest.initramfs import Assembler
from kilnsim.guest.system_image import make_system_image
from kilnsim.support.caching import cache_folder, digest_of, replacing_folder
from kilnsim.support.files import bundled
from kilnsim.support.tools import BUILD_TOOLS, require

FORMAT_VERSION = 3
"""Of a guest's folder, and of what its init takes and reports.

Version 1 has no Android stack, and pins no app. Version 2 knows no zones, hints, kept files or warm-up.
"""

Progress = Callable[[str], None]

_TRACING_INITCALLS = ("trace_eval_init", "tracer_init_tracefs", "init_blk_tracer")
# The first of these to run would parse all of the kernel's type information.
_BPF_INITCALLS = (
    "cubictcp_register",
    "kfunc_init",
    "bpf_rstat_kfunc_init",
    "bpf_key_sig_kfuncs_init",
    "bpf_prog_test_run_init",
    "bpf_tcp_ca_kfunc_init",
)
# The first times the CPU to gather entropy, and the second reads the keys for modules' signatures.
_SECURITY_INITCALLS = ("jent_mod_init", "load_system_certificate_list")


def _kernel_arguments(*skipped_initcalls: str) -> tuple[str, ...]:
    return (
        *("console=ttyAMA0", "loglevel=5", "oops=panic", "panic=-1", "nokaslr"),
        # These spare gem5 work that has nothing to do with storage.
        *("cryptomgr.notests", "audit=0", "rodata=off", "cma=0"),
        "initcall_blacklist=" + ",".join(skipped_initcalls),
    )


_FORMAT_1_ARGUMENTS = _kernel_arguments(*_TRACING_INITCALLS, *_BPF_INITCALLS)
_KERNEL_ARGUMENTS = _kernel_arguments(*_TRACING_INITCALLS, *_BPF_INITCALLS, *_SECURITY_INITCALLS)


@dataclass(frozen=True)
class Guest:
    folder: Path
    kernel_release: str
    digest: str
    """Of its files."""
    format_version: int = FORMAT_VERSION
    kernel_arguments: tuple[str, ...] = _KERNEL_ARGUMENTS
    """Kept with it, since a checkpoint needs the same ones again."""

    @property
    def kernel(self) -> Path:
        """A raw arm64 Image."""
        return self.folder / "Image"

    @property
    def initramfs(self) -> Path:
        return self.folder / "initramfs.cpio"

    @property
    def qemu_archive(self) -> Path:
        """What QEMU needs on top of the initramfs."""
        return self.folder / "qemu.cpio"

    @property
    def system_image(self) -> Path:
        """Android's system partition, to be written to the disk."""
        return self.folder / "system.img"

    @property
    def files(self) -> list[Path]:
        return [
            self.kernel,
            self.initramfs,
            self.qemu_archive,
            *([self.system_image] * (self.format_version > 1)),
        ]

    def command_line(self, host: Literal["gem5", "qemu", "vfio"]) -> str:
        """`host` names a script in system/."""
        return " ".join((*self.kernel_arguments, f"kilnsim_host={host}"))


def open_guest(folder: Path) -> Guest:
    """A guest that is already built, perhaps on another machine."""
    mend = "name a folder that `kilnsim guest build` printed"
    try:
        manifest = json.loads((folder / "guest.json").read_bytes())
        if (version := manifest["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"the guest in {folder} is of a later version of Kilnsim; build it again")
        arguments = _FORMAT_1_ARGUMENTS if version == 1 else tuple(manifest["kernel_arguments"])
        guest = Guest(folder.absolute(), manifest["kernel_release"], manifest["digest"], version, arguments)
        if digest_of(guest.files) != guest.digest:
            raise InputError(f"the guest in {folder} is damaged; delete it and build it again")
    except (OSError, json.JSONDecodeError, KeyError) as error:
        raise InputError(f"{folder} holds no guest ({error}); {mend}") from error
    return guest


def build_guest(
    *, refresh: bool = False, backports: bool = False, progress: Progress = lambda step: None
) -> Guest:
    """Needs no tools or network once it is built. `refresh` fetches Debian's newest packages first.

    With `backports` the kernel is the newest in Debian's backports.
    """
    suite = debian.BACKPORTS if backports else debian.SUITE
    cache = cache_folder() / "guest"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"):
            fetched = cache / f"packages-{digest_of([Path(packages.__file__)], [suite])}"
            if refresh or not fetched.exists():
                require(BUILD_TOOLS)
                progress("downloading Debian's arm64 packages")
                with replacing_folder(fetched) as scratch:
                    packages.download(scratch, suite)
            folder = cache / digest_of(_recipe(), names=[*_package_names(fetched), *_KERNEL_ARGUMENTS])
            if not folder.exists():
                require(BUILD_TOOLS)
                with replacing_folder(folder) as scratch:
                    _assemble(fetched, scratch, progress)
    except OSError as error:
        raise RunError(f"cannot build the guest in {cache}: {error}; XDG_CACHE_HOME moves it") from error
    return open_guest(folder)


def sources() -> Path:
    return bundled("workloads") / "guest"


def _recipe() -> list[Path]:
    builders = [Path(__file__).with_name(name) for name in ("initramfs.py", "cpio.py", "system_image.py")]
    return [*sorted(sources().glob("*/*")), *builders]


def _package_names(fetched: Path) -> list[str]:
    return sorted(path.stem for path in fetched.glob("*/*.deb"))


def _assemble(fetched: Path, folder: Path, progress: Progress) -> None:
    # Not in the cache, whose path may have spaces: the kernel's makefiles cannot take them.
    with tempfile.TemporaryDirectory(prefix="kilnsim-guest-") as scratch:
        root, tools = Path(scratch, "root"), Path(scratch, "tools")
        progress("unpacking the packages")
        debian.unpack(fetched / packages.GUEST, root)
        debian.unpack(fetched / packages.HOST, tools)
        progress("compiling the programs and the kernel module")
        assembler = Assembler(root, tools, sources())
        guest = Guest(folder, assembler.release, digest="")
        shutil.copyfile(assembler.kernel, guest.kernel)
        system = make_system_image(tools, guest.kernel, Path(scratch))
        guest.system_image.write_bytes(system.contents)
        files = assembler.boot_files() | {"lib/kilnsim/system.verity": system.verity_line()}
        guest.initramfs.write_bytes(cpio.archive(files))
        guest.qemu_archive.write_bytes(cpio.archive(assembler.qemu_files()))
    manifest = {
        "format_version": FORMAT_VERSION,
        "kernel_release": guest.kernel_release,
        "kernel_arguments": guest.kernel_arguments,
        "digest": digest_of(guest.files),
        "packages": _package_names(fetched),
    }
    (folder / "guest.json").write_text(json.dumps(manifest, indent=2) + "\n")

"""Compiles our programs and kernel module, and gathers the guest's files from the unpacked packages."""

import lzma
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from kilnsim.errors import RunError
from kilnsim.guest import debian
from kilnsim.guest.cpio import Entry
from kilnsim.support.tools import CROSS, call

_PROGRAMS = {
    "run-apps": (
        "run_apps.c",
        "models.c",
        "app_files.c",
        "app_database.c",
        "launch.c",
        "cores.c",
        "counters.c",
        "-lsqlite3",
        "-lm",
    ),
    "direct-io": ("direct_io.c",),
    "pattern": ("pattern.c",),
    "dm-create": ("dm_create.c",),
    "reset-ssd": ("reset_ssd.c",),
    "m5op": ("m5op.c",),
    "seed-random": ("seed_random.c",),
}
_C_FLAGS = ("-std=gnu17", "-D_GNU_SOURCE", "-O2", "-s", "-Wall", "-Wextra", "-Wconversion", "-Werror")
_DEBIAN_PROGRAMS = (
    "bin/busybox",
    "bin/sqlite3",
    "sbin/mke2fs",
    "sbin/e2fsck",
    "sbin/filefrag",
    "sbin/mkfs.f2fs",
    "sbin/fsck.f2fs",
    "sbin/blkzone",
)
_LIBRARY_FOLDER = "usr/lib/aarch64-linux-gnu"
_KBUILD_TOOLS = {"basic/fixdep": "basic/fixdep", "mod/modpost": "mod/modpost.real-lsb-64"}
# The kernel's own build had pahole, and a later GCC than the host's may be.
_KBUILD_WITHOUT = ("CONFIG_DEBUG_INFO_BTF_MODULES=", "CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT=")

# Drivers ask for these by name, so no module lists them as dependencies. Later kernels have them built in.
_CHECKSUM_MODULES = ("crc32c_generic", "crc32_generic")
_HASH_MODULES = ("sha2-ce",)
_BOOT_MODULES = ("nvme", "sd_mod", "ufshcd-pci", "ext4", "f2fs")
_QEMU_MODULES = ("virtio_mmio",)
_ANDROID_MODULES = ("dm-verity", "erofs", "zram", "quota_v2")


class Assembler:
    """Works in `root`, where the guest's packages are unpacked. Those for the host are in `tools`."""

    def __init__(self, root: Path, tools: Path, sources: Path) -> None:
        self._root = root
        self._tools = tools
        self._loaded: set[str] = set()
        self._sources = sources
        (modules,) = root.glob("usr/lib/modules/*")
        self.release = modules.name
        (self.kernel,) = (*root.glob("boot/vmlinuz-*"), *modules.glob("vmlinuz"))
        self._module_paths = {
            path.name.removesuffix(".ko.xz"): path for path in modules.glob("kernel/**/*.ko.xz")
        }

    def boot_files(self) -> dict[str, Entry]:
        programs = [*map(self._compile, _PROGRAMS), *(self._root / "usr" / path for path in _DEBIAN_PROGRAMS)]
        system = self._sources / "system"
        return {
            **dict.fromkeys(("proc", "sys", "dev", "tmp", "data")),
            "init": (system / "init").read_bytes(),
            "bin/sh": PurePosixPath("busybox"),
            "etc/mke2fs.conf": (self._root / "etc/mke2fs.conf").read_bytes(),
            "lib/modules/kilnsim.ko": self._stripped(self._compile_module().read_bytes()),
            **{f"lib/kilnsim/{path.name}": path.read_bytes() for path in system.glob("*.sh")},
            **{f"bin/{path.name}": path.read_bytes() for path in programs},
            **self._libraries(programs),
            **self._modules("boot", [*filter(self._module_paths.get, _CHECKSUM_MODULES), *_BOOT_MODULES]),
            **self._modules("android", [*filter(self._module_paths.get, _HASH_MODULES), *_ANDROID_MODULES]),
        }

    def qemu_files(self) -> dict[str, Entry]:
        return self._modules("qemu", _QEMU_MODULES)

    def _compile(self, name: str) -> Path:
        program = self._root / name
        # Only SQLite comes from the packages; the C library's headers are the cross compiler's.
        sqlite = (f"-idirafter{self._root}/usr/include", "-Wl,--allow-shlib-undefined")
        library = str(self._root / _LIBRARY_FOLDER / "libsqlite3.so")
        inputs = ("support.c", *(library if word == "-lsqlite3" else word for word in _PROGRAMS[name]))
        call(f"{CROSS}gcc", *_C_FLAGS, *sqlite, "-o", program, *inputs, cwd=self._sources / "programs")
        return program

    def _compile_module(self) -> Path:
        folder = shutil.copytree(self._sources / "kernel", self._root / "module")
        (common,) = self._root.glob("usr/src/linux-headers-*-common")
        configured = self._root / f"usr/src/linux-headers-{self.release}"
        target = ("ARCH=arm64", f"CROSS_COMPILE={CROSS}", f"CC={CROSS}gcc", *_KBUILD_WITHOUT)
        self._lend_kbuild()
        call("make", "-j3", "-C", common, f"O={configured}", f"M={folder}", *target, "modules")
        return folder / "kilnsim.ko"

    def _lend_kbuild(self) -> None:
        """Puts the kernel's build tools where its headers look for them, as scripts that run them on any host."""
        (kbuild,) = self._tools.glob("usr/lib/linux-kbuild-*")
        lent = shutil.copytree(kbuild, self._root / "usr/lib" / kbuild.name, symlinks=True)
        for name, program in _KBUILD_TOOLS.items():
            command = debian.command_in(self._tools, kbuild / "scripts" / program)
            (lent / "scripts" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')

    def _libraries(self, programs: Iterable[Path]) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        unread = list(programs)
        while unread:
            for name in re.findall(r"NEEDED +(\S+)", call(f"{CROSS}objdump", "-p", unread.pop())):
                if f"lib/{name}" not in found:
                    library = self._root / _LIBRARY_FOLDER / name
                    if not library.exists():
                        raise RunError(f"none of the guest's packages has {name}; this needs a later Kilnsim")
                    found[f"lib/{name}"] = library.read_bytes()
                    unread.append(library)
        return found

    def _modules(self, folder: str, names: Iterable[str]) -> dict[str, Entry]:
        """Numbered so that each comes after those it needs, and without those of an earlier folder."""
        ordered: dict[str, bytes] = {}

        def add(name: str) -> None:
            if name not in self._loaded:
                self._loaded.add(name)
                module = lzma.decompress(self._module_paths[name].read_bytes())
                for needed in re.findall(rb"\0depends=([^\0]+)", module):
                    for dependency in needed.decode().split(","):
                        add(dependency)
                ordered[name] = self._stripped(module)

        for name in names:
            add(name)
        return {f"lib/modules/{folder}/{n:02}-{name}.ko": ordered[name] for n, name in enumerate(ordered)}

    def _stripped(self, module: bytes) -> bytes:
        """Without type information and signature: checking them is most of what loading a module costs."""
        stripped = self._root / "stripped.ko"
        stripped.write_bytes(module)
        call(f"{CROSS}objcopy", "--strip-debug", "--remove-section=.BTF", stripped)
        return stripped.read_bytes()

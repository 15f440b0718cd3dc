"""What the metadata study runs in QEMU: a host with its guests, and synthetic versions of the thesis's eleven apps."""

import lzma
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from kilnsim.config.device import configure
from kilnsim.fullsystem.attachment import choose_attachment
from kilnsim.fullsystem.embed import Start, library
from kilnsim.fullsystem.library import EmbeddedDevice
from kilnsim.fullsystem.own_system import OwnSystem
from kilnsim.fullsystem.qemu.machine import Machine, monitor_program
from kilnsim.fullsystem.qemu.runner import Run, run_own_system
from kilnsim.guest import cpio, debian
from kilnsim.guest.build import Guest, build_guest
from kilnsim.support.caching import cache_folder, cached, digest_of
from kilnsim.support.outputs import scratch_folder
from kilnsim.support.tools import call

FILES = Path(__file__).with_name("metadata")
ROWS = pl.read_csv(FILES / "requests.csv", comment_prefix="#")
APPS: list[str] = ROWS["app"].unique(maintain_order=True).to_list()
DEVICE, SCHEME = "vflash-paper", {"nvm.write_latency": "1us"}
HOST_BYTES, BLOCK = 2 << 30, 4096
SET_UP = "set-up"
WINDOW_S = 5
"""An app runs from one write-back to the next."""
MOST_READ = 16 << 20
PERIOD_S = 245
"""Of a row of Table 4.3. In Figure 4.7, 806 MiB of Facebook's writes span 143 write-backs, which come every 5 s.
The table's Facebook writes 276 MiB."""
STEP_WRITES, STEP_BYTES = 12, 29 * BLOCK
"""What one SQLite transaction costs at the device, as measured on this stack."""


@dataclass(frozen=True)
class Case:
    guests: int = 1
    seed: int = 1
    period_s: float = PERIOD_S
    reads: bool = True
    features: str = "has_journal"
    options: str = "async"
    """These two are for mke2fs and mount, in the host and the guests."""
    has_nvm: bool = False
    """The device in QEMU then finds the host's metadata by itself."""
    apps: tuple[str, ...] = tuple(APPS)

    def job(self) -> str:
        rows = [
            ROWS.row(by_predicate=(pl.col("app") == app) & (pl.col("guests") == self.guests), named=True)
            for app in self.apps
        ]
        draw, guests = random.Random(self.seed), range(self.guests)
        lines = [
            f"HOST_KIB={HOST_BYTES >> 10} FEATURES={self.features} OPTIONS={self.options}",
            (FILES / "stack.sh").read_text(),
            "start_host",
            *(f"start_guest {guest}" for guest in guests),
        ]
        for number, row in enumerate(rows):
            size = round(1024 * row["mean_kib"])
            files = min(self._share(row["reads"]), MOST_READ // size) if self.reads else 0
            folders = [f"/guest{guest}/{number}" for guest in guests]
            lines += [f"(mkdir {folder}; cd {folder}; install_app {files} {size})" for folder in folders]
            lines += ["empty_caches", f"mark {2 * number}", "running="]
            for folder in folders:
                seconds = "\n".join(self._seconds(row, files, draw))
                lines.append(f'(cd {folder}; (cd old\n{seconds}) | database) & running="$running $!"')
            lines += ["for app in $running; do wait $app; done", "sync_all", f"mark {2 * number + 1}"]
        return "\n".join([*lines, *(f"stop_guest {guest}" for guest in guests), "stop_host", ""])

    def _share(self, count: float) -> int:
        """One guest's, in the window."""
        return max(1, round(count * WINDOW_S / self.period_s / self.guests))

    def _seconds(self, row: dict[str, Any], files: int, draw: random.Random) -> Iterator[str]:
        steps = Counter(draw.choices(range(WINDOW_S), k=self._share(row["writes"] / STEP_WRITES)))
        new_bytes = max(0, round(STEP_WRITES * 1024 * row["mean_kib"]) - STEP_BYTES)
        names = draw.sample(range(1, files + 1), files)
        for second in range(WINDOW_S):
            yield " ".join(map(str, ["second", steps[second], new_bytes, *names[second::WINDOW_S]]))

    def guest_images(self) -> list[str]:
        return [f"/{guest}.qcow2" for guest in range(self.guests)]


def vmm_archive(guest: Guest) -> Path:
    """Debian's qemu-nbd and qemu-img with their libraries, and the guest kernel's NBD driver."""

    def make(folder: Path) -> None:
        with scratch_folder() as scratch:
            with debian.archive([debian.SUITE], ["arm64"]) as archive:
                archive.download_with_libraries("qemu-utils:arm64", scratch / "packages")
            debian.unpack(scratch / "packages", root := scratch / "root")
            kernel = next(cache_folder().glob(f"guest/packages-*/*/linux-image-{guest.kernel_release}_*"))
            call("dpkg-deb", "--extract", kernel, root)
            programs = [root / "usr/bin/qemu-nbd", root / "usr/bin/qemu-img"]
            libraries = [
                path for path in debian.libraries_in(root).glob("*.so.*") if path.stem.endswith(".so")
            ]
            files = {f"vmm/{path.name}": path.read_bytes() for path in (*programs, *libraries)}
            files["vmm/nbd.ko"] = lzma.decompress(next(root.rglob("nbd.ko.xz")).read_bytes())
            (folder / "vmm.cpio").write_bytes(cpio.archive(files))

    return cached(f"metadata-study/vmm-{guest.digest}", make) / "vmm.cpio"


def keep_disk(path: Path, device: EmbeddedDevice) -> None:
    """The apps' files are zeros, so the sparse image is small."""
    zeros = bytes(16 * BLOCK)
    with path.open("wb") as image:
        image.truncate(HOST_BYTES + 2 * len(APPS) * BLOCK)
        for offset in range(0, HOST_BYTES, len(zeros)):
            if (data := device.read_contents(offset, len(zeros))) != zeros:
                image.seek(offset)
                image.write(data)


def capture(case: Case) -> Path:
    """A folder with the device's trace from the boot on, and its disk at the end. It stays in the cache."""
    guest, job = build_guest(), case.job()
    config = configure(DEVICE, ["metadata-nvm"], SCHEME) if case.has_nvm else configure(DEVICE)

    def make(folder: Path) -> None:
        (folder / "job.cpio").write_bytes(cpio.archive({"job": job.encode()}))
        ramdisks = [guest.initramfs, vmm_archive(guest), folder / "job.cpio"]
        run = Run(
            config,
            choose_attachment(config),
            Machine(),
            Start("empty", seed=case.seed),
            verify=True,
            trace=folder / "trace.parquet",
            out=folder,
            at_end=partial(keep_disk, folder / "disk.img"),
        )
        run_own_system(run, OwnSystem(guest.kernel, ramdisks, guest.command_line("vfio")))

    facts = [guest.digest, job, str(case.seed), str(config.settings)]
    # On a plain device a capture is only a workload, which need not follow each change of the model.
    files = [monitor_program(), *([library()] if case.has_nvm else [])]
    return cached(f"metadata-study/{digest_of(files, facts)}", make)


def requests_in(case: Case) -> pl.DataFrame:
    """Those to the host's file system. What is outside an app's window has the app SET_UP."""
    block = (pl.col("offset") - HOST_BYTES) // BLOCK
    last_mark = pl.when(block.is_between(0, 2 * len(case.apps), "left")).then(block).forward_fill()
    app = last_mark.replace_strict({2 * number: app for number, app in enumerate(case.apps)}, default=SET_UP)
    trace = pl.read_parquet(capture(case) / "trace.parquet", columns=["op", "offset", "size", "kind"])
    return trace.with_columns(app=app.fill_null(SET_UP)).filter(block < 0)

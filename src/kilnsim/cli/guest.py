"""`kilnsim guest`: builds the ARM Linux guest, and runs it in QEMU."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from kilnsim.cli.parsing import Argument, Group, Option
from kilnsim.errors import InputError

app = Group(help="Build the ARM Linux guest, or capture its I/O in QEMU.")

_RESULT_VERSION = 1


@contextmanager
def show_steps() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; elsewhere a line a step, and one a minute with the counts that follow a comma."""
    from rich.console import Console

    console = Console(stderr=True, highlight=False)
    shown_at: dict[str, float] = {}
    with console.status("") as status:

        def show(text: str) -> None:
            status.update(text)
            step = text.partition(",")[0]
            if not console.is_terminal and time.monotonic() > shown_at.get(step, -math.inf) + 60:
                console.print(text if step in shown_at else step)
                shown_at[step] = time.monotonic()

        yield show


@app.add
def build(
    refresh: Annotated[bool, Option("--refresh", help="Fetch Debian's newest packages first.")] = False,
    backports: Annotated[
        bool, Option("--backports", help="Take the newest kernel in Debian's backports, and not 6.12.")
    ] = False,
) -> None:
    """Build the kernel and initramfs into the cache, and print their folder."""
    from kilnsim.guest.build import build_guest

    with show_steps() as progress:
        guest = build_guest(refresh=refresh, backports=backports, progress=progress)
    print(guest.folder)


@app.add
def run(
    workload: Annotated[str, Argument(help="A guest workload: phone, tiny, or a TOML file.")],
    trace: Annotated[
        Path | None, Option(help="Write the tagged requests here: .csv, .csv.gz, .csv.zst or .parquet.")
    ] = None,
    disk: Annotated[
        Path | None,
        Option(
            help="Keep the disk in this raw or .qcow2 image. A new one is formatted, and an existing one is mounted."
        ),
    ] = None,
    reformat: Annotated[bool, Option("--reformat", help="Erase what is on an existing --disk.")] = False,
    console: Annotated[Path | None, Option(help="Write the guest's console here.")] = None,
    cpus: Annotated[int, Option(min=1, max=64, help="The number of CPUs.")] = 2,
    memory_mib: Annotated[
        int, Option(min=256, help="The guest's memory, in MiB. Less forces write-back sooner.")
    ] = 1024,
    timeout: Annotated[float, Option(min=0, help="Give up after so many seconds.")] = 600,
    guest: Annotated[
        Path | None,
        Option(metavar="DIR", help="Use this folder of `kilnsim guest build`, and build no guest."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Run a workload on QEMU's own disk, to try it or to capture its trace. For timing, use `qemu run`."""
    from kilnsim.guest.build import build_guest, open_guest
    from kilnsim.guest.qemu import Machine, run_in_qemu
    from kilnsim.guest.workload import load_workload

    work = load_workload(workload)
    if Path(workload).resolve() in [path.resolve() for path in (trace, disk, console) if path]:
        raise InputError(f"{workload} is the workload; give the output another name")
    if reformat and not disk:
        raise InputError("--reformat is about an existing image; name one with --disk")
    with show_steps() as progress:
        built = open_guest(guest) if guest else build_guest(progress=progress)
        result = run_in_qemu(
            built,
            work,
            disk=disk,
            reformat=reformat,
            trace=trace,
            console_log=console,
            machine=Machine(cpus, memory_mib, timeout),
            progress=progress,
        )
    report = result.report
    if as_json:
        about = {"format_version": _RESULT_VERSION, "host": "qemu", "kernel": built.kernel_release}
        print(json.dumps({**about, **result.to_dict()}, indent=2))
        return
    print(report)
    print(f"{result.requests:,} requests in {report.elapsed_s:.3f} s. Times are QEMU's, not an SSD's.")

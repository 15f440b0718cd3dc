"""The options that `gem5 run` and `qemu run` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kilnsim.cli.parsing import Argument, Option
from kilnsim.errors import InputError

if TYPE_CHECKING:
    from kilnsim.fullsystem.own_system import OwnSystem

Workload = Annotated[
    str | None,
    Argument(
        metavar="[GUEST-WORKLOAD]", help="A preset such as tiny, or a TOML file. Leave it out with --kernel."
    ),
]
Memory = Annotated[int, Option(min=256, max=1 << 16, help="The guest's memory, in MiB.")]
Controller = Annotated[
    str | None,
    Option(
        metavar="nvme|ufs",
        help="The controller that the driver sees. By default it is ufs for a UFS device, and otherwise nvme.",
    ),
]
Interrupts = Annotated[
    str | None,
    Option(
        metavar="msix|intx",
        help="The kind of interrupts. By default it is msix with NVMe, and intx with UFS.",
    ),
]
Kernel = Annotated[Path | None, Option(metavar="IMAGE", help="Boot your own system from this arm64 kernel.")]
Ramdisks = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Your own system's ramdisk. Several are joined.")
]
CommandLine = Annotated[str | None, Option(help="The command line of your own system's kernel.")]
Partitions = Annotated[
    list[str] | None,
    Option(metavar="NAME=IMAGE[:SIZE]", help="A partition of your own system, as a raw or sparse image."),
]
Precondition = Annotated[
    str | None,
    Option(
        metavar="empty|full|steady|used",
        help="Preconditioning: the state that the device is brought to first. By default it is used, or empty for "
        "zones without a file system.",
    ),
]
Until = Annotated[str | None, Option(metavar="TEXT", help="Stop once your own system's console shows this.")]
BuiltGuest = Annotated[
    Path | None, Option(metavar="DIR", help="Use this folder of `kilnsim guest build`, and build no guest.")
]


def what_to_run(
    workload: str | None,
    guest: Path | None,
    kernel: Path | None,
    ramdisks: list[Path] | None,
    command_line: str | None,
    partitions: list[str] | None,
    measure_from: str | None,
    until: str | None,
    script: Path | None = None,
) -> "OwnSystem | str":
    """The user's own system, or the workload for our guest."""
    from kilnsim.fullsystem.android import parse_partition
    from kilnsim.fullsystem.own_system import OwnSystem

    if kernel:
        if workload or guest:
            raise InputError("--kernel takes the place of our guest: leave out GUEST-WORKLOAD and --guest")
        line = OwnSystem.command_line if command_line is None else command_line
        return OwnSystem(
            kernel,
            ramdisks or [],
            line,
            list(map(parse_partition, partitions or [])),
            script,
            measure_from,
            until,
        )
    own = {"ramdisk": ramdisks, "command-line": command_line, "partition": partitions, "script": script}
    for name, value in (own | {"measure-from": measure_from, "until": until}).items():
        if value is not None:
            raise InputError(f"--{name} is for a system of your own: give its --kernel too")
    if not workload:
        raise InputError("say what to run: a GUEST-WORKLOAD such as tiny, or your own --kernel")
    return workload

"""`kilnsim qemu`: a guest on the device in QEMU, in the guest's virtual time."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli import options, systems
from kilnsim.cli.embed import LoadState, Trace, show
from kilnsim.cli.guest import show_steps
from kilnsim.cli.parsing import Group, Option
from kilnsim.config.device import configure
from kilnsim.fullsystem.embed import Start

app = Group(help="Run the ARM Linux guest on a device in QEMU, in the guest's own time.")

Program = Annotated[
    Path | None,
    Option("--qemu", metavar="FILE", envvar="KILNSIM_QEMU", help="A qemu-system-aarch64 of 10.1 or later."),
]


@app.add
def which(qemu: Program = None) -> None:
    """Print the command that starts a QEMU with vfio-user. It gets Debian's if the machine has none."""
    import shlex

    from kilnsim.fullsystem.qemu.installation import find_qemu

    with show_steps() as progress:
        found = find_qemu(qemu, progress)
    settings = [f"{name}={value}" for name, value in found.environment.items()]
    print(shlex.join([*(["env", *settings] if settings else []), *found.command]))


@app.add
def run(
    device: options.Device,
    workload: systems.Workload = None,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    qemu: Program = None,
    cpus: Annotated[
        int, Option(min=1, max=8, help="The number of CPUs. They take turns, and share --gips.")
    ] = 1,
    gips: Annotated[
        int, Option(min=1, max=64, help="The guest's speed, in instructions for each nanosecond of its time.")
    ] = 2,
    memory_mib: systems.Memory = 1024,
    controller: systems.Controller = None,
    interrupts: systems.Interrupts = None,
    kernel: systems.Kernel = None,
    ramdisk: systems.Ramdisks = None,
    command_line: systems.CommandLine = None,
    partition: systems.Partitions = None,
    measure_from: Annotated[
        str | None, Option(metavar="TEXT", help="Start measuring once your own system's console shows this.")
    ] = None,
    until: systems.Until = None,
    precondition: systems.Precondition = None,
    load_state: LoadState = None,
    trace: Trace = None,
    verify: options.Verify = False,
    seed: options.Seed = 1,
    patience: Annotated[
        float | None,
        Option(
            min=0,
            help="Give up once the guest has been silent for so many seconds of its own time. By default it is 600 "
            "beyond the apps' pauses.",
        ),
    ] = None,
    timeout: Annotated[float, Option(min=0, help="Give up after so many real seconds of QEMU.")] = 6 * 3600,
    guest: systems.BuiltGuest = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a workload's apps under Linux in QEMU, and give the device's results and the apps' times."""
    from kilnsim.fullsystem.attachment import choose_attachment
    from kilnsim.fullsystem.qemu.machine import Machine
    from kilnsim.fullsystem.qemu.runner import Run, run_guest, run_own_system
    from kilnsim.guest.build import open_guest

    work = systems.what_to_run(workload, guest, kernel, ramdisk, command_line, partition, measure_from, until)
    config = configure(device, options.scheme_names(schemes), options.overrides(assignments), plugins=plugins)
    attachment, machine = choose_attachment(config, controller, interrupts), Machine(cpus, memory_mib, gips)
    start = Start(precondition, load_state, seed)
    with show_steps() as progress:
        wanted = Run(
            config, attachment, machine, start, patience, timeout, qemu, verify, trace, out, progress
        )
        if isinstance(work, str):
            result, report = run_guest(wanted, work, open_guest(guest) if guest else None)
        else:
            result, report = run_own_system(wanted, work)
    about = f"QEMU {result['guest.qemu_version']}, {gips} instructions a nanosecond, {attachment.controller}"
    show(result, as_json, f"In the guest ({about})\n{report}")

"""`kilnsim gem5`: the ARM Linux guest on the device, in the user's own gem5."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli import options, systems
from kilnsim.cli.embed import LoadState, Trace, show
from kilnsim.cli.guest import show_steps
from kilnsim.cli.parsing import Argument, Group, Option
from kilnsim.config.device import configure
from kilnsim.fullsystem.embed import Start
from kilnsim.support.outputs import prepare_outputs

app = Group(help="Run the ARM Linux guest on a device in gem5.")

Gem5Folder = Annotated[
    Path,
    Option("--gem5", metavar="DIR", envvar="KILNSIM_GEM5", help="The folder of your gem5, built for ARM."),
]
GuestWorkload = Annotated[
    str, Argument(metavar="GUEST-WORKLOAD", help="A guest workload: a preset such as tiny, or a TOML file.")
]


@app.add
def build(gem5: Gem5Folder) -> None:
    """Compile the adapter as a plug-in for your own scripts, and print its folder."""
    from kilnsim.fullsystem.gem5.installation import find_gem5
    from kilnsim.fullsystem.gem5.plugin import build_plugin

    with show_steps() as progress:
        folder = build_plugin(find_gem5(gem5), progress)
    print(folder)


@app.add
def export(
    workload: GuestWorkload,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write the files to.")],
    device: Annotated[
        str,
        Option(help="The device whose controller the job expects: UFS for a UFS device, and otherwise NVMe."),
    ] = "ideal",
    plugins: options.Plugins = None,
) -> None:
    """Write the guest's boot loader, kernel, initramfs, command line and job, for your own scripts."""
    from kilnsim.fullsystem.gem5.boot import export_guest, exported_files
    from kilnsim.fullsystem.gem5.machine import choose_machine
    from kilnsim.fullsystem.gem5.runner import guest_job
    from kilnsim.guest.build import build_guest
    from kilnsim.guest.workload import load_workload

    config = configure(device, plugins=plugins)
    job = guest_job(load_workload(workload), choose_machine(config), config)
    prepare_outputs(exported_files(folder), [Path(workload)])
    with show_steps() as progress:
        export_guest(build_guest(progress=progress), job, folder)


@app.add
def run(
    device: options.Device,
    gem5: Gem5Folder,
    workload: systems.Workload = None,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    soc: Annotated[
        str,
        Option(
            metavar="generic|mobile",
            help="The system on a chip. mobile has big and little cores, and LPDDR5.",
        ),
    ] = "generic",
    cpu: Annotated[
        str | None,
        Option(
            metavar="atomic|timing|o3",
            help="The CPU model while the apps run. By default it is timing, or o3 with --soc mobile.",
        ),
    ] = None,
    cpus: Annotated[
        int | None,
        Option(min=1, max=8, help="The number of CPUs. By default it is 2, or 4 with --soc mobile."),
    ] = None,
    memory_mib: systems.Memory = 1024,
    controller: systems.Controller = None,
    interrupts: systems.Interrupts = None,
    kernel: systems.Kernel = None,
    ramdisk: systems.Ramdisks = None,
    command_line: systems.CommandLine = None,
    partition: systems.Partitions = None,
    script: Annotated[
        Path | None, Option(metavar="FILE", help="What your own system gets from `m5 readfile`.")
    ] = None,
    measure_from: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Take a checkpoint and start measuring once your own system's console shows this.",
        ),
    ] = None,
    until: systems.Until = None,
    precondition: systems.Precondition = None,
    load_state: LoadState = None,
    restore: Annotated[
        Path | None, Option(metavar="DIR", help="Go on from a checkpoint that this workload took.")
    ] = None,
    trace: Trace = None,
    verify: options.Verify = False,
    seed: options.Seed = 1,
    patience: Annotated[
        float | None,
        Option(
            min=0,
            help="Give up once the guest has been silent for so many seconds of its own time. By default it is 60 "
            "beyond the apps' pauses.",
        ),
    ] = None,
    timeout: Annotated[float, Option(min=0, help="Give up after so many real seconds of gem5.")] = 6 * 3600,
    guest: systems.BuiltGuest = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a workload's apps under Linux in gem5, and give the device's results and the apps' times.

    The boot is cached, so only the first run waits for it.
    """
    from kilnsim.fullsystem.gem5.installation import find_gem5
    from kilnsim.fullsystem.gem5.machine import choose_machine
    from kilnsim.fullsystem.gem5.runner import Run, run_guest, run_own_system
    from kilnsim.guest.build import open_guest

    work = systems.what_to_run(
        workload, guest, kernel, ramdisk, command_line, partition, measure_from, until, script
    )
    config = configure(device, options.scheme_names(schemes), options.overrides(assignments), plugins=plugins)
    machine = choose_machine(
        config,
        soc=soc,
        cpu=cpu,
        cpus=cpus,
        memory_mib=memory_mib,
        controller=controller,
        interrupts=interrupts,
    )
    start = Start(precondition, load_state, seed)
    with show_steps() as progress:
        wanted = Run(
            config, find_gem5(gem5), machine, start, patience, timeout, restore, verify, trace, out, progress
        )
        if isinstance(work, str):
            result, report = run_guest(wanted, work, open_guest(guest) if guest else None)
        else:
            result, report = run_own_system(wanted, work)
    about = f"gem5 {result['guest.gem5_version']}, {machine.cpus} {result['guest.cpu']} CPUs, {machine.controller}"
    show(result, as_json, f"In the guest ({about})\n{report}")

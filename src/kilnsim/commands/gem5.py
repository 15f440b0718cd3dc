"""`kilnsim gem5`: the ARM Linux guest on the device, in the user's own gem5."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from kilnsim.commands import options
from kilnsim.commands.embed import LoadState, Precondition, Trace, show
from kilnsim.commands.guest import show_steps
from kilnsim.config import configure
from kilnsim.embed import Start
from kilnsim.files import prepare_outputs

app = typer.Typer(
    help="Run the ARM Linux guest on a device in gem5.", no_args_is_help=True, rich_markup_mode=None
)

Gem5Folder = Annotated[
    Path, Option("--gem5", metavar="DIR", envvar="KILNSIM_GEM5", help="A gem5 that is built for ARM.")
]
GuestWorkload = Annotated[str, typer.Argument(metavar="GUEST-WORKLOAD", help="tiny, phone, or a TOML file.")]


@app.command()
def build(gem5: Gem5Folder) -> None:
    """Compile the adapter as a plug-in for your own scripts, and print its folder."""
    from kilnsim.gem5.installation import find_gem5
    from kilnsim.gem5.plugin import build_plugin

    with show_steps() as progress:
        folder = build_plugin(find_gem5(gem5), progress)
    print(folder)


@app.command()
def export(
    workload: GuestWorkload,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
) -> None:
    """Write the guest's boot loader, kernel, initramfs, command line and job, for your own scripts."""
    from kilnsim.gem5.boot import EXPORTED_FILES, export_guest
    from kilnsim.guest.build import build_guest
    from kilnsim.guest.job import job_script
    from kilnsim.guest.workload import load_workload

    job = job_script(load_workload(workload))
    prepare_outputs([folder / name for name in EXPORTED_FILES], [Path(workload)])
    with show_steps() as progress:
        export_guest(build_guest(progress=progress), job, folder)


@app.command()
def run(
    device: options.Device,
    workload: GuestWorkload,
    gem5: Gem5Folder,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    cpu: Annotated[
        str, Option(metavar="atomic|timing|o3", help="The CPUs' model while the apps run.")
    ] = "timing",
    cpus: Annotated[int, Option(min=1, max=8)] = 2,
    memory_mib: Annotated[int, Option(min=256, help="The guest's memory.")] = 1024,
    interrupts: Annotated[str, Option(metavar="msix|intx")] = "msix",
    precondition: Precondition = None,
    load_state: LoadState = None,
    restore: Annotated[
        Path | None, Option(metavar="DIR", help="Go on from a checkpoint that this workload took.")
    ] = None,
    trace: Trace = None,
    verify: options.Verify = False,
    seed: options.Seed = 1,
    patience: Annotated[
        float, Option(min=0, help="Give up after so many silent seconds of the guest's time.")
    ] = 60,
    timeout: Annotated[float, Option(min=0, help="Give up after so many real seconds of gem5.")] = 6 * 3600,
    guest: Annotated[Path | None, Option(help="A guest that was built elsewhere.")] = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Boot, or restore a cached boot; run the workload's apps; give the usual results and the apps' times."""
    from kilnsim.gem5.installation import find_gem5
    from kilnsim.gem5.process import Limits
    from kilnsim.gem5.runner import Machine, run_in_gem5
    from kilnsim.guest.build import open_guest

    with show_steps() as progress:
        result, report = run_in_gem5(
            configure(device, options.scheme_names(schemes), options.overrides(assignments)),
            workload,
            find_gem5(gem5),
            machine=Machine(cpu.lower(), cpus, memory_mib, interrupts.lower()),
            start=Start(precondition, load_state, seed),
            restore=restore,
            guest=open_guest(guest) if guest else None,
            verify=verify,
            trace=trace,
            out=out,
            limits=Limits(patience, timeout),
            progress=progress,
        )
    show(result, as_json, f"In the guest (gem5 {result['guest.gem5_version']}, {cpus} {cpu} CPUs)\n{report}")

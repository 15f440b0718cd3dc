"""`kilnsim embed`: what a program needs to have the device inside it."""

import shlex
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Group, Option
from kilnsim.config.device import configure
from kilnsim.errors import InputError
from kilnsim.fullsystem import embed
from kilnsim.policies import compiling
from kilnsim.results.result import Result, result_outputs
from kilnsim.simulation.runner import DataMismatchError
from kilnsim.support.files import bundled
from kilnsim.support.outputs import Output, kinds, prepare_outputs, write_each
from kilnsim.support.progress import progress_bar

app = Group(help="Put the device in another simulator, through its C interface.")

Precondition = Annotated[
    str | None,
    Option(
        metavar="empty|full|steady|used",
        help="Preconditioning: the state that the device is brought to first. By default it is empty.",
    ),
]
LoadState = Annotated[Path | None, Option(metavar="FILE", help="Start from a saved device.")]
Trace = Annotated[
    Path | None,
    Option(metavar="FILE", help="Record the requests here: .csv, .csv.gz, .csv.zst or .parquet."),
]


def show(result: Result, as_json: bool, *more_text: str) -> None:
    print(result.to_json() if as_json else "\n\n".join([str(result), *more_text]))
    if result.to_dict().get("verify", {}).get("mismatches"):
        raise DataMismatchError(result)


@app.add
def flags() -> None:
    """Print the compiler's and linker's flags for a C or C++ program."""
    print(shlex.join(embed.compiler_flags()))


@app.add
def path(
    what: Annotated[
        str,
        Argument(
            metavar="header|headers|library|examples|gem5",
            help="The C header, the folder of headers for plug-ins, the library, the examples, or the folder for "
            "gem5's EXTRAS.",
        ),
    ],
) -> None:
    """Print where one of Kilnsim's installed files or folders is."""
    places = {
        "header": embed.header(),
        "headers": compiling.headers(),
        "library": embed.library(),
        "examples": bundled("examples"),
        "gem5": bundled("ext") / "gem5",
    }
    if what not in places:
        raise InputError(f"there is no {what!r}: choose {', '.join(places)}")
    print(places[what])


@app.add
def settings(
    device: options.Device,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
) -> None:
    """Print a device as the text that kilnsim_open takes."""
    config = configure(device, options.scheme_names(schemes), options.overrides(assignments), plugins=plugins)
    config.build()
    print(embed.settings_text(config), end="")


@app.add
def snapshot(
    device: options.Device,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write the snapshot.")],
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    precondition: Precondition = None,
    load_state: LoadState = None,
    seed: options.Seed = 1,
) -> None:
    """Write a preconditioned device as a snapshot for kilnsim_load."""
    config = configure(device, options.scheme_names(schemes), options.overrides(assignments), plugins=plugins)
    start = embed.Start(precondition, load_state, seed)
    prepare_outputs([Output(file, kinds.SNAPSHOT)], [*config.files, *start.files])
    with progress_bar() as progress:
        start.write_snapshot(config, file, progress)


@app.add
def result(
    report: Annotated[Path, Argument(metavar="REPORT", help="A file that kilnsim_write_report wrote.")],
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Turn an embedded device's report into the usual results."""
    figures = embed.read_result(report)
    prepare_outputs(result_outputs(out), [report])
    write_each(figures, (out, figures.save))
    show(figures, as_json)

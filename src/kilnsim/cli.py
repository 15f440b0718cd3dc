"""The command line: gathers the commands, and turns errors into messages and exit statuses."""

import sys
import warnings
from typing import Annotated

import typer

from kilnsim.commands import (
    calibrate,
    catalogue,
    embed,
    explore,
    gem5,
    guest,
    image,
    mqsim,
    report,
    run,
    serve,
    trace,
    validate,
)
from kilnsim.errors import InputError, RunError
from kilnsim.version import __version__

app = typer.Typer(
    help="An SSD architecture simulator for mobile and hybrid flash storage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(run.age)
app.command()(explore.compare)
app.command()(explore.sweep)
app.command("list")(catalogue.list_presets)
app.command()(catalogue.describe)
app.command()(report.report)
app.command()(calibrate.calibrate)
app.command()(mqsim.mqsim)
app.command()(validate.validate)
app.command()(serve.serve)
app.command()(image.image)
app.add_typer(trace.app, name="trace")
app.add_typer(guest.app, name="guest")
app.add_typer(gem5.app, name="gem5")
app.add_typer(embed.app, name="embed")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kilnsim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _show_warning(message: Warning | str, *_details: object, **_more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        app(prog_name="kilnsim")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

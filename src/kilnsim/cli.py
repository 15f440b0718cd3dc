"""The command line: gathers the commands, and turns errors into messages and exit statuses."""

import sys
import warnings

import typer

from kilnsim.commands import guest, trace
from kilnsim.errors import InputError, RunError

app = typer.Typer(
    help="An SSD architecture simulator for mobile and hybrid flash storage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(trace.app, name="trace")
app.add_typer(guest.app, name="guest")


def _show_warning(message: Warning | str, *_details: object, **_more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        app(prog_name="kilnsim")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

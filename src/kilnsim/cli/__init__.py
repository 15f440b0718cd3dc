"""The command line: gathers the commands, and turns errors into messages and exit statuses."""

import gc
import json
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from kilnsim.cli.parsing import Group
from kilnsim.errors import InputError, RunError, UnsavedError
from kilnsim.version import __version__

# A module of this package, and in it a function, or the `app` of a group of commands.
_COMMANDS = {
    "run": "run.run",
    "age": "run.age",
    "show": "show.show",
    "compare": "explore.compare",
    "sweep": "explore.sweep",
    "list": "catalogue.list_presets",
    "describe": "catalogue.describe",
    "report": "report.report",
    "rerun": "rerun.rerun",
    "calibrate": "calibrate.calibrate",
    "mqsim": "mqsim.mqsim",
    "validate": "validate.validate",
    "serve": "serve.serve",
    "image": "image.image",
    "trace": "trace.app",
    "guest": "guest.app",
    "gem5": "gem5.app",
    "qemu": "qemu.app",
    "embed": "embed.app",
    "plugin": "plugin.app",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def application(wanted: str = "") -> Group:
    """With only the wanted command if there is one, since gathering all would outlast a short run."""
    app = Group(help="An SSD architecture simulator for mobile and hybrid flash storage.")
    click.version_option(__version__, message="kilnsim %(version)s", help="Show the version.")(app)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        module, attribute = _COMMANDS[name].split(".")
        command = getattr(import_module(f"kilnsim.cli.{module}"), attribute)
        if isinstance(command, Group):
            app.add_command(command, name)
        else:
            app.add(command, name)
    return app


def _show_warning(message: Warning | str, *_details: object, **_more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _show_unsaved(result: Any) -> None:
    figures = [each.to_dict() for each in result] if isinstance(result, list) else result.to_dict()
    print(json.dumps(figures, indent=2), flush=True)
    print("The finished work's results are on standard output instead.", file=sys.stderr)


def _imported_application() -> Group:
    """What importing makes lasts to the end, so the garbage collector need not go through it again and again."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    app = application("".join(sys.argv[1:2]))
    gc.freeze()
    return app


def main() -> None:
    warnings.showwarning = _show_warning
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin when NumPy is imported
    try:
        try:
            _imported_application()(prog_name="kilnsim")
        except (InputError, RunError) as error:
            print(f"error: {error}", file=sys.stderr)
            if isinstance(error, UnsavedError):
                _show_unsaved(error.result)
            sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:  # such as a full disk under a scratch file
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)

"""`kilnsim show`."""

import json
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument
from kilnsim.errors import InputError, warn
from kilnsim.results.result import Result
from kilnsim.results.text import printable


def show(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of a run.")],
    fields: Annotated[
        list[str] | None,
        Argument(metavar="[FIELD]...", help="Print only these, such as flows.mail.latency.read.p99.5_us."),
    ] = None,
    percentiles: options.Percentiles = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a stored result's summary, or some of its fields."""
    result = Result.load(folder).with_percentiles(percentiles or [])
    if not fields:
        print(result.to_json() if as_json else result)
        return
    try:
        values = {field: result[field] for field in fields}
    except KeyError as error:
        raise InputError(f"{folder}: {error.args[0]}") from None
    for field in values:
        if reason := result.why_null(field):
            warn(f"no {field}: {reason}")
    lines = (f"{printable(field)} = {json.dumps(value)}" for field, value in values.items())
    print(json.dumps(values, indent=2) if as_json else "\n".join(lines))

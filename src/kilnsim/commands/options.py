"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from kilnsim.documents import parse_assignment

Device = Annotated[str, typer.Argument(metavar="DEVICE", help="A preset's name or a TOML file.")]
Schemes = Annotated[
    list[str] | None, typer.Option("--with", metavar="SCHEME", help="Add a scheme; A+B adds two.")
]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key.")]
Seed = Annotated[int, typer.Option(help="The same inputs and seed give the same result.")]
Verify = Annotated[bool, typer.Option("--verify", help="Check the data of every read.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write result.json and its tables here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def scheme_names(given: list[str] | None) -> list[str]:
    return [name for text in given or [] for name in ([text] if Path(text).is_file() else text.split("+"))]


def overrides(given: list[str] | None) -> dict[str, object]:
    return dict(map(parse_assignment, given or []))

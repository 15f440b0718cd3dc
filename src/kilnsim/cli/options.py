"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli.parsing import Argument, Option
from kilnsim.config.documents import parse_assignment
from kilnsim.config.workload import TRACE_KEYS

Device = Annotated[str, Argument(metavar="DEVICE", help="A preset's name or a TOML file.")]
Schemes = Annotated[list[str] | None, Option("--with", metavar="SCHEME", help="Add a scheme; A+B adds two.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="Run this code: policies in a .cpp, .so or .py file."),
]
Workload = Annotated[
    str, Argument(metavar="WORKLOAD", help="A preset's name, a TOML file, a fio job file or a trace.")
]
Precondition = Annotated[
    str | None, Option(metavar="empty|full|steady|used", help="The device's state at the start.")
]
Warmup = Annotated[int | None, Option(help="Requests that run first, and are left out of the figures.")]
Until = Annotated[
    str | None,
    Option(metavar="GOAL", help='Repeat the workload until "N heatings", retired-block or death.'),
]
PowerCut = Annotated[
    str | None,
    Option(metavar="TIME", help="End the run there by cutting the power, and time the mount."),
]
Replay = Annotated[str | None, Option(metavar="dependent|timestamps", help=TRACE_KEYS["replay"][1])]
Columns = Annotated[str | None, Option(metavar="NAME=COLUMN[:UNIT],...", help=TRACE_KEYS["columns"][1])]
Member = Annotated[str | None, Option(metavar="NAME", help=TRACE_KEYS["member"][1])]
AgeWith = Annotated[str | None, Option(metavar="TRACE", help=TRACE_KEYS["age_with"][1])]
Untimed = Annotated[bool, Option("--untimed", help="Count operations, and give them no time.")]
Seed = Annotated[int, Option(help="The same inputs and seed give the same result.")]
Verify = Annotated[bool, Option("--verify", help="Check the data of every read.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Write result.json and its tables here.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]

Percentiles = Annotated[
    list[str] | None,
    Option(
        "--percentile", metavar="PERCENT", help="Also print this percentile of the latency, such as 99.5."
    ),
]


def scheme_names(given: list[str] | None) -> list[str]:
    return [name for text in given or [] for name in ([text] if Path(text).is_file() else text.split("+"))]


def overrides(given: list[str] | None) -> dict[str, object]:
    return dict(map(parse_assignment, given or []))

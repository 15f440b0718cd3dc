"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli.parsing import Argument, Option
from kilnsim.config.documents import parse_assignment
from kilnsim.config.workload import TRACE_KEYS

Device = Annotated[
    str, Argument(metavar="DEVICE", help="The device: a preset's name (see `kilnsim list`) or a TOML file.")
]
Schemes = Annotated[
    list[str] | None,
    Option("--with", metavar="SCHEME", help="Add a scheme, by its preset's name or its file. A+B adds two."),
]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Set a key, such as ftl.spare=0.2. `kilnsim describe` finds keys."
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin", metavar="FILE", help="Load policies from a .cpp, .so or .py file. This runs its code."
    ),
]
Workload = Annotated[
    str,
    Argument(
        metavar="WORKLOAD", help="The workload: a preset's name, a TOML file, a fio job file or a trace."
    ),
]
Precondition = Annotated[
    str | None,
    Option(
        metavar="empty|full|steady|used",
        help="Preconditioning: the state that the device is brought to first. By default it is the workload's.",
    ),
]
Fill = Annotated[float | None, Option(help="The share of the LBAs that preconditioning writes, from 0 to 1.")]
QueueDepth = Annotated[int | None, Option(help="Run every flow as a closed loop of this queue depth.")]
Warmup = Annotated[
    int | None,
    Option(help="The number of warm-up requests, which run first and are left out of the results."),
]
Until = Annotated[
    str | None,
    Option(metavar="GOAL", help='Repeat the workload until "N heatings", retired-block or death.'),
]
PowerCut = Annotated[
    str | None,
    Option(metavar="TIME", help="End the run with a power loss at this time, and measure the recovery."),
]
Replay = Annotated[str | None, Option(metavar="dependent|timestamps", help=TRACE_KEYS["replay"].help)]
Columns = Annotated[str | None, Option(metavar="NAME=COLUMN[:UNIT],...", help=TRACE_KEYS["columns"].help)]
Member = Annotated[str | None, Option(metavar="NAME", help=TRACE_KEYS["member"].help)]
AgeWith = Annotated[str | None, Option(metavar="TRACE", help=TRACE_KEYS["age_with"].help)]
Untimed = Annotated[
    bool,
    Option(
        "--untimed",
        help="Count operations and give them no time, for studies of wear and write amplification.",
    ),
]
Seed = Annotated[int, Option(help="The random seed. The same inputs and seed give the same result.")]
Verify = Annotated[
    bool, Option("--verify", help="Run the data checker, which checks the data of every read.")
]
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

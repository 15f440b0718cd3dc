"""`kilnsim trace`: describes and converts traces."""

import json
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Describe or convert a block trace.", no_args_is_help=True, rich_markup_mode=None)

_Format = Annotated[
    str | None,
    typer.Option(
        "--format", help="The trace's format, where its content does not say: ascii-ns, disksim-ms, ..."
    ),
]
_SkipDamaged = Annotated[
    bool,
    typer.Option("--skip-damaged", help="Count damaged lines and go on, instead of stopping at the first."),
]


@app.command()
def info(
    file: Annotated[Path, typer.Argument(help="A trace, plain or compressed.")],
    format: _Format = None,
    skip_damaged: _SkipDamaged = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show a trace's mix, sizes, footprint, sequentiality, updates, idle periods and apps."""
    from kilnsim.traces.summary import summarise
    from kilnsim.traces.summary_text import print_summary
    from kilnsim.traces.trace import Trace

    summary = summarise(Trace(file, format, skip_damaged=skip_damaged))
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary)


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A trace, plain or compressed.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .csv, .csv.gz, .csv.zst or .parquet.")
    ],
    format: _Format = None,
    skip_damaged: _SkipDamaged = False,
    sort: Annotated[
        bool, typer.Option("--sort", help="Sort in memory, however far out of order the trace is.")
    ] = False,
) -> None:
    """Write a trace in Kilnsim's own format, with named columns and all its tags."""
    from kilnsim.traces.convert import convert as convert_trace

    written = convert_trace(source, target, format, skip_damaged=skip_damaged, sort_all=sort)
    print(f"wrote {written:,} requests to {target}")

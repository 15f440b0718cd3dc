"""`kilnsim trace`: captures, describes and converts traces."""

import json
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Group, Option

app = Group(help="Capture, describe or convert a block trace.")

_Format = Annotated[
    str | None,
    Option("--format", help="The trace's format, where its content does not say: ascii-ns, disksim-ms, ..."),
]
_SkipDamaged = Annotated[
    bool,
    Option("--skip-damaged", help="Count damaged lines and go on, instead of stopping at the first."),
]


@app.add
def info(
    file: Annotated[Path, Argument(help="A trace: plain, compressed or in an archive.")],
    parts: Annotated[
        list[Path] | None,
        Argument(help="The other files of a blktrace capture. They are found without this too."),
    ] = None,
    format: _Format = None,
    columns: options.Columns = None,
    member: options.Member = None,
    skip_damaged: _SkipDamaged = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show a trace's mix, sizes, footprint, sequentiality, updates, idle periods and apps."""
    from kilnsim.traces.parts import require_one_capture
    from kilnsim.traces.summary import summarise
    from kilnsim.traces.summary_text import print_summary
    from kilnsim.traces.trace import Trace

    require_one_capture(file, parts or [])
    summary = summarise(Trace(file, format, columns=columns, member=member, skip_damaged=skip_damaged))
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary)


@app.add
def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A trace: plain, compressed or in an archive.")],
    target: Annotated[
        Path,
        Argument(metavar="OUT", help="The new file. Its name ends in .csv, .csv.gz, .csv.zst or .parquet."),
    ],
    format: _Format = None,
    columns: options.Columns = None,
    member: options.Member = None,
    skip_damaged: _SkipDamaged = False,
    sort: Annotated[
        bool, Option("--sort", help="Sort in memory, however far out of order the trace is.")
    ] = False,
) -> None:
    """Write a trace in Kilnsim's own format, with named columns and all its tags."""
    from kilnsim.traces.convert import convert as convert_trace

    written = convert_trace(
        source, target, format, columns=columns, member=member, skip_damaged=skip_damaged, sort_all=sort
    )
    print(f"wrote {written:,} requests to {target}")


@app.add
def capture(
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the trace.")] = Path(
        "capture.perfetto-trace"
    ),
    duration: Annotated[
        str, Option(metavar="TIME", help="How long to record. Ctrl-C stops earlier, and saves.")
    ] = "60s",
    buffer: Annotated[
        str, Option(metavar="SIZE", help="The phone's memory that holds the capture until its end.")
    ] = "64MiB",
    serial: Annotated[
        str | None,
        Option(envvar="ANDROID_SERIAL", help="The phone's serial number, as `adb devices` lists it."),
    ] = None,
) -> None:
    """Record an Android phone's block I/O and its apps, over adb with Perfetto."""
    from kilnsim import _core
    from kilnsim.errors import about
    from kilnsim.fullsystem.android.capture import capture as capture_trace

    with about(f"--duration {duration}"):
        duration_ns = _core.nanoseconds(duration)
    with about(f"--buffer {buffer}"):
        buffer_bytes = _core.bytes_of(buffer)
    summary = capture_trace(out, duration_ns, buffer_bytes, serial)
    print(f"wrote {summary['requests']:,} requests of {len(summary['apps']):,} app(s) to {out}")

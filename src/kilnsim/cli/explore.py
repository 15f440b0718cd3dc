"""`kilnsim compare` and `kilnsim sweep`."""

import sys
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Option
from kilnsim.config.documents import parse_assignment
from kilnsim.config.workload import TRACE_KEYS
from kilnsim.errors import InputError, RunError
from kilnsim.explore.comparisons.run import compare as run_comparison
from kilnsim.explore.sweeps.run import sweep as run_sweep
from kilnsim.report.formats import COLUMN, checked_formats, checked_width
from kilnsim.support.progress import progress_bar

Jobs = Annotated[
    int | None, Option(metavar="N", help="How many points run at once. By default, one for each core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run them on the Dask cluster there.")]


def _of_traces(key: str, flag: str | None = None, metavar: str | None = None) -> Option:
    return Option(flag, metavar, TRACE_KEYS[key].help)


def compare(
    device: options.Device,
    workload: Annotated[
        list[str],
        Argument(
            metavar="WORKLOAD...",
            help="Presets, TOML files, fio job files or traces; each may end in ' as LABEL'.",
        ),
    ],
    variants: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="VARIANT",
            help="Schemes and settings of its own, as in vflash+nvm.size=64MiB or 'mine.toml as Mine'. Repeat it.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="VARIANT", help="What the others are normalised to, in place of the plain device."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="FIELD",
            help="A result's field, as in latency.read.p99.95_us or 'flows.*.slowdown'. Repeat it. By default: mean "
            "and p99 latency, IOPS, write amplification and energy.",
        ),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        Option(
            "--sweep", metavar="KEY=A,B,...", help="Also run these values of a key, for a sensitivity plot."
        ),
    ] = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    seeds: Annotated[
        str | None,
        Option(metavar="N|A,B,...", help="The seeds from 1 to N, or these. Several give intervals."),
    ] = None,
    seed: Annotated[list[int] | None, Option(help="One seed; it may be repeated.")] = None,
    precondition: options.Precondition = None,
    fill: options.Fill = None,
    warmup: options.Warmup = None,
    until: options.Until = None,
    power_cut: options.PowerCut = None,
    queue_depth: options.QueueDepth = None,
    format: Annotated[str | None, _of_traces("format")] = None,
    columns: options.Columns = None,
    member: options.Member = None,
    age_with: options.AgeWith = None,
    fit: Annotated[str | None, _of_traces("fit")] = None,
    replay: options.Replay = None,
    time_scale: Annotated[float | None, _of_traces("time_scale")] = None,
    repeat: Annotated[int | None, _of_traces("repeat")] = None,
    start: Annotated[str | None, _of_traces("start", metavar="TIME")] = None,
    end: Annotated[str | None, _of_traces("end", metavar="TIME")] = None,
    limit: Annotated[int | None, _of_traces("limit")] = None,
    trace_device: Annotated[str | None, _of_traces("device", "--device", "NAME")] = None,
    skip_damaged: Annotated[bool, _of_traces("skip_damaged")] = False,
    verify: options.Verify = False,
    untimed: options.Untimed = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep every run here, with figures and tables in DIR/paper.")
    ] = None,
    figures: Annotated[
        list[str] | None, Option(metavar="pdf|png|svg|none", help="The figures' formats. By default, pdf.")
    ] = None,
    width: Annotated[
        float | None,
        Option(metavar="INCHES", help=f"The figures' width. By default {COLUMN}, a paper's column."),
    ] = None,
    as_json: options.AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare variants of a device with a baseline, under one workload or several. --set applies to them all."""
    if (figures or width is not None) and not out:
        raise InputError("--figures and --width need --out DIR, where the figures go")
    formats, inches = checked_formats(figures or ["pdf"]), checked_width(COLUMN if width is None else width)
    with progress_bar() as progress:
        comparison = run_comparison(
            device,
            workload,
            variants or [],
            options.overrides(assignments) | ({} if trace_device is None else {"flow.device": trace_device}),
            baseline=baseline,
            metrics=metrics or [],
            sweep=_swept(sweeps or []),
            plugins=plugins,
            seeds=_seeds(seeds, seed),
            precondition=precondition,
            fill=fill,
            warmup_requests=warmup,
            until=until,
            power_cut=power_cut,
            verify=verify,
            untimed=untimed,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            format=format,
            columns=columns,
            member=member,
            age_with=age_with,
            fit=fit,
            replay=replay,
            queue_depth=queue_depth,
            time_scale=time_scale,
            repeat=repeat,
            start=start,
            end=end,
            limit=limit,
            skip_damaged=skip_damaged or None,
        )
    print(comparison.to_json() if as_json else comparison, flush=True)
    if out:
        from kilnsim.report.paper import write_paper

        write_paper(comparison, out / "paper", figures=formats, width=inches)
        if not as_json:
            print(f"\nThe {'figures and ' * bool(formats)}tables for a paper are in {out / 'paper'}.")
    if comparison.failures:
        raise RunError("some runs failed, as the warnings say. The results of the others stand")


def _swept(given: list[str]) -> dict[str, list[object]]:
    """Values that have commas of their own go in a TOML list."""
    swept: dict[str, list[object]] = {}
    for text in given:
        if "=" not in text:
            raise InputError(f"--sweep {text}: write KEY=A,B,..., such as ftl.spare=0.1,0.2,0.3")
        key, values = parse_assignment(text)
        if key in swept:
            raise InputError(f"{key} is swept twice: give all its values at once")
        parts = (each for each in str(values).split(",") if each.strip())
        swept[key] = (
            values if isinstance(values, list) else [parse_assignment(f"={each}")[1] for each in parts]
        )
    return swept


def _seeds(text: str | None, single: list[int] | None) -> int | list[int]:
    if text is None:
        return single or 1
    if single:
        raise InputError("--seeds and --seed both give the seeds: keep one")
    try:
        return [int(each) for each in text.split(",") if each.strip()] if "," in text else int(text)
    except ValueError:
        raise InputError(f"--seeds {text}: give how many, such as 5, or a list, such as 1,2,7") from None


def sweep(
    file: Annotated[str, Argument(metavar="FILE", help="A TOML file of points, or a preset's name.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the points and their table are kept.")],
    plugins: options.Plugins = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate a grid, a sample or a search of designs. Run again, it does only what is missing."""
    try:
        with progress_bar() as progress:
            swept = run_sweep(file, out, plugins=plugins, jobs=jobs, scheduler=scheduler, progress=progress)
    except KeyboardInterrupt:
        print("stopped: the same command goes on from the finished points", file=sys.stderr)
        raise
    print(swept.to_json() if as_json else swept)
    statuses = swept.table["status"]
    if (statuses == "refused").all():
        raise InputError(f"{file}: every point was refused, the first with: {swept.table['reason'][0]}")
    if faults := statuses.is_in(["failed", "crashed"]).sum():
        raise RunError(f"{faults:,} of the points failed or crashed: their rows say why")

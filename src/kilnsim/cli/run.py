"""`kilnsim run` and `kilnsim age`."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Option
from kilnsim.config.workload import TRACE_KEYS
from kilnsim.errors import InputError
from kilnsim.results.percentiles import checked_percent
from kilnsim.simulation import runner
from kilnsim.support.progress import progress_bar

_HELP = {key: declared.help for key, declared in TRACE_KEYS.items()}


def run(
    device: options.Device,
    workload: options.Workload,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    precondition: options.Precondition = None,
    fill: options.Fill = None,
    warmup: options.Warmup = None,
    until: options.Until = None,
    power_cut: options.PowerCut = None,
    slowdown: Annotated[
        str | None,
        Option(
            metavar="flows|apps", help="Also run each flow or app alone, for its slowdown and the fairness."
        ),
    ] = None,
    verify: options.Verify = False,
    untimed: options.Untimed = False,
    seed: options.Seed = 1,
    load_state: Annotated[Path | None, Option(metavar="FILE", help="Start from a saved device.")] = None,
    save_state: Annotated[Path | None, Option(metavar="FILE", help="Save the device afterwards.")] = None,
    out: options.Out = None,
    log_requests: Annotated[bool, Option("--log-requests", help="Add requests.parquet to --out.")] = False,
    timeline: Annotated[
        Path | None, Option(metavar="FILE", help="Write a Perfetto trace of the run.")
    ] = None,
    timeline_window: Annotated[
        str | None,
        Option(
            metavar="FROM..TO|slowest",
            help="Only this part of the timeline. slowest runs twice, to find that request.",
        ),
    ] = None,
    percentiles: options.Percentiles = None,
    as_json: options.AsJson = False,
    queue_depth: options.QueueDepth = None,
    format: Annotated[str | None, Option(help=_HELP["format"])] = None,
    columns: options.Columns = None,
    member: options.Member = None,
    age_with: options.AgeWith = None,
    replay: options.Replay = None,
    time_scale: Annotated[float | None, Option(help=_HELP["time_scale"])] = None,
    repeat: Annotated[int | None, Option(help=_HELP["repeat"])] = None,
    start: Annotated[str | None, Option(metavar="TIME", help=_HELP["start"])] = None,
    end: Annotated[str | None, Option(metavar="TIME", help=_HELP["end"])] = None,
    limit: Annotated[int | None, Option(help=_HELP["limit"])] = None,
    trace_device: Annotated[str | None, Option("--device", metavar="NAME", help=_HELP["device"])] = None,
    fit: Annotated[str | None, Option(help=_HELP["fit"])] = None,
    skip_damaged: Annotated[bool, Option("--skip-damaged", help=_HELP["skip_damaged"])] = False,
) -> None:
    """Simulate a workload on a device. --set flow.KEY=VALUE sets a key in every flow."""
    if log_requests and out is None:
        raise InputError("--log-requests needs --out DIR, where the log goes")
    percents = list(map(checked_percent, percentiles or []))
    given = {
        "queue_depth": queue_depth,
        "format": format,
        "columns": columns,
        "member": member,
        "age_with": age_with,
        "replay": replay,
        "time_scale": time_scale,
        "repeat": repeat,
        "start": start,
        "end": end,
        "limit": limit,
        "device": trace_device,
        "fit": fit,
        "skip_damaged": skip_damaged or None,
    }
    flow_keys = {f"flow.{key}": value for key, value in given.items() if value is not None}
    try:
        with progress_bar() as progress:
            result = runner.run(
                device,
                workload,
                options.scheme_names(schemes),
                options.overrides(assignments) | flow_keys,
                plugins=plugins,
                precondition=precondition,
                fill=fill,
                warmup_requests=warmup,
                until=until,
                power_cut=power_cut,
                slowdown=slowdown,
                verify=verify,
                untimed=untimed,
                seed=seed,
                load_state=load_state,
                save_state=save_state,
                log_requests=log_requests,
                timeline=timeline,
                timeline_window=timeline_window,
                out=out,
                progress=progress,
            )
    except runner.DataMismatchError as error:
        print(error.result.to_json() if as_json else error.result)
        raise
    result = result.with_percentiles(percents)
    print(result.to_json() if as_json else result)


def age(
    device: options.Device,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to save the device, for run --load-state.")],
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    precondition: Annotated[
        str,
        Option(metavar="full|steady|used", help="Preconditioning: the state that the device is brought to."),
    ] = "steady",
    fill: options.Fill = None,
    hot_share: Annotated[
        float | None, Option(help="The share of a used phone's data that is scattered.")
    ] = None,
    cold_extent: Annotated[
        str | None, Option(metavar="SIZE", help="The length of the extents of a used phone's cold data.")
    ] = None,
    seed: options.Seed = 1,
) -> None:
    """Precondition a device and save it."""
    with progress_bar() as progress:
        runner.age(
            device,
            file,
            options.scheme_names(schemes),
            options.overrides(assignments),
            plugins=plugins,
            precondition=precondition,
            fill=fill,
            hot_share=hot_share,
            cold_extent=cold_extent,
            seed=seed,
            progress=progress,
        )

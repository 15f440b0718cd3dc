"""The keys of a workload and of its flows that Python reads. The core declares the other keys of a flow."""

from functools import partial

from kilnsim.config.parameters import Parameter, declare, parameters
from kilnsim.config.precondition import Precondition
from kilnsim.support.sizes import size_setting
from kilnsim.traces import generators
from kilnsim.traces.options import FITS, REPLAYS, ReplayOptions

_USED, _REPLAY = Precondition.of({"precondition": "used"}), ReplayOptions()
_of_used = partial(declare, needs="precondition is used")
_of_trace = partial(declare, needs="the flow has a trace")

OF_WORKLOAD = {
    **declare(
        "precondition",
        "choice",
        Precondition.of({}).state,
        "Preconditioning: the state that the device is brought to before the run.",
        choices={
            "empty": "Nothing is written, as on a drive fresh out of the box.",
            "full": "Each LBA is written once, in order. All the over-provisioning is free, so a short run does no "
            "garbage collection.",
            "steady": "The steady state of long random writes, or of the flows' own, with garbage collection at work.",
            "used": "A used phone: partly full, with long cold extents and a scattered hot part, in steady state.",
        },
    ),
    **declare(
        "fill",
        "number",
        1,
        "The occupancy: the share of the LBAs that preconditioning writes, or a list with one for each partition. "
        f"Under the precondition used, the default is {_USED.fill[0]}.",
        least=0,
        most=1,
        needs="precondition is not empty",
    ),
    **_of_used(
        "hot_share",
        "number",
        _USED.hot_share,
        "The share of a used phone's data that random writes have scattered over the flash. It must be above 0.",
        most=1,
    ),
    **_of_used(
        "cold_extent",
        "size",
        size_setting(_USED.cold_extent),
        "The length of the extents of a used phone's cold data, each of which was written once, in order.",
    ),
    **declare(
        "warmup_requests",
        "whole number",
        0,
        "The warm-up: requests that run first, shared among the flows, and are left out of the results.",
    ),
    **declare(
        "until",
        "text",
        None,
        'Makes a lifetime run, which repeats the workload until "N heatings", the first "retired-block", or the '
        'device\'s "death".',
    ),
    **declare(
        "power_cut",
        "time",
        None,
        "Ends the run with a power loss at this time after the warm-up, and then times the recovery (the mount).",
    ),
    **declare(
        "slowdown",
        "choice",
        None,
        "Also runs each flow, or each app, alone, to measure its slowdown and the fairness.",
        choices=("flows", "apps"),
    ),
}

OF_ANY_FLOW = {
    **declare(
        "name", "text", None, "The flow's name in the results. By default it is its app's, or its number."
    ),
    **declare(
        "app", "text", None, "The app that the flow's requests belong to. Each app gets its own results."
    ),
    **declare(
        "trace",
        "text",
        None,
        "The file of a block trace to replay, in place of synthetic requests. In Python it may be a data frame.",
    ),
}

OF_TRACE = {
    **_of_trace("format", "text", None, "The trace's format, where its content does not say."),
    **_of_trace(
        "columns",
        "text",
        None,
        "Which column of delimited text is which, as in time=1:us,offset=2:sectors,size=3:bytes,op=4.",
    ),
    **_of_trace("member", "text", None, "The trace's name in a zip or tar archive of several files."),
    **_of_trace(
        "age_with",
        "text",
        None,
        "A trace that is replayed first and left out of the results, such as the app's installation.",
    ),
    **_of_trace(
        "replay",
        "choice",
        None,
        "How the trace is replayed. With dependent, requests wait for the completions that they followed; that is "
        "the default where the trace has completion times. With timestamps, they arrive at their recorded times, as "
        "an open loop.",
        choices=REPLAYS,
    ),
    **_of_trace(
        "time_scale",
        "number",
        _REPLAY.time_scale,
        "Multiplies the gaps between arrivals, or a dependent replay's think times. 0.5 doubles an open loop's load.",
    ),
    **_of_trace("repeat", "whole number", _REPLAY.repeat, "The number of passes through the trace.", least=1),
    **_of_trace(
        "keep_start",
        "true or false",
        _REPLAY.keep_start,
        "Whether each pass begins at the trace's time 0, and not at its first request.",
    ),
    **_of_trace(
        "start", "time", "0s", "Where the replayed part starts, counted from the trace's first request."
    ),
    **_of_trace("end", "time", None, "Where the replayed part ends, counted from the trace's first request."),
    **_of_trace("limit", "whole number", None, "Each pass replays only the first so many requests.", least=1),
    **_of_trace(
        "device",
        "text",
        "all",
        "Which of the trace's devices to replay: one by its name, all of them side by side (all), or all in one "
        "address space (shared).",
    ),
    **_of_trace(
        "fit",
        "choice",
        _REPLAY.fit,
        "What to do with addresses beyond the device: refuse the trace, fold them modulo the capacity, or compact "
        "the ranges that the trace uses.",
        choices=FITS,
    ),
    **_of_trace(
        "zone_size",
        "size",
        None,
        "The zone size of the zoned device that the trace was recorded on, where the trace does not show it.",
    ),
    **_of_trace(
        "skip_damaged",
        "true or false",
        _REPLAY.skip_damaged,
        "Count damaged lines and go on, instead of stopping at the first.",
    ),
    **_of_trace(
        "image",
        "text",
        None,
        "The raw or qcow2 image of the trace's ext disk, from which Kilnsim tells which requests are metadata.",
    ),
    **_of_trace(
        "guest_image",
        "text",
        None,
        "For a trace that was taken inside a virtual machine: that machine's image file, inside `image`.",
    ),
    **_of_trace(
        "guests",
        "text",
        None,
        "For a host's trace that holds its virtual machines' I/O: their image files inside `image`, with commas "
        "between them.",
    ),
}


def of_generator(name: str) -> dict[str, Parameter]:
    types = {int: "whole number", float: "number", str: "text", list: "text list"}
    keys: dict[str, Parameter] = {}
    for key, default in generators.defaults_of(name).items():
        help_text, least, most = generators.meanings_of(name)[key]
        shown = None if default in ("", []) else default
        keys |= declare(
            f"{name}.{key}",
            types[type(default)],
            shown,
            help_text,
            least=least if most else "",
            most=most or "",
        )
    return keys


def of_flow() -> dict[str, Parameter]:
    """All but the generators'."""
    return OF_ANY_FLOW | parameters(of_flows=True) | OF_TRACE

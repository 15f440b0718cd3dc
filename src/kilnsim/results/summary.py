"""A result as text for a terminal."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kilnsim.results.ageing import ageing_lines
from kilnsim.results.figures import TOTAL_TIME, flattened
from kilnsim.results.handles import handle_notes, used_handles
from kilnsim.results.nulls import WHY_NULL, null_notes, why_null
from kilnsim.results.overload import CONSEQUENCE, overload_text
from kilnsim.results.percentiles import percent_in
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.zones import zone_notes
from kilnsim.support.sizes import size_text

PARTS = {
    "queue": "queue",
    "wake_up": "wake-up",
    "link": "link",
    "firmware": "firmware",
    "cache": "cache",
    "flash_wait": "waiting for a die or channel",
    "cleaning": "waiting for cleaning",
    "idle_work": "waiting for idle work",
    "heating": "waiting for heating",
    "array": "array",
    "transfer": "transfer",
    "ecc": "ECC",
}
_USUAL_PERCENTILES = ("p50", "p95", "p99", "p99.9", "p99.99")
_MOST_APPS = 12
_WIDTH = 100

Figures = Mapping[str, Any]


def parts_of(*results: Figures) -> dict[str, str]:
    """The words for each part of these results' latencies, with the causes of waiting that plug-ins declare."""
    found = (key for result in results for parts in result.get("breakdown", {}).values() for key in parts)
    declared = {
        name: f"waiting for {name.replace('_', ' ')}"
        for key in found
        if key.endswith("_us") and (name := key.removesuffix("_us")) not in PARTS
    }
    parts = {}
    for part, words in PARTS.items():
        if part != "heating" or not declared or any("healing" in result for result in results):
            parts[part] = words
        if part == "heating":
            parts |= declared
    return parts


def summary(result: Figures) -> str:
    sections = [_heading(result), _overload(result), _requests(result)]
    if result["timed"]:
        sections += [_latency(result), _breakdown(result)]
    sections += [
        _amplification(result),
        _handles(result),
        wrapped(zone_notes(result)),
        _flash(result),
        _idle(result),
        _energy(result),
    ]
    sections += [_temperature(result), _schemes(result)]
    sections.append(_logical_units(result))
    if len(result["flows"]) > 1:
        sections.append(_streams("Flow", result["flows"]))
    if result["apps"] and [app["name"] for app in result["apps"]] != [
        flow["name"] for flow in result["flows"]
    ]:
        sections.append(_apps(result["apps"]))
    sections.append(_power_loss(result))
    if verify := result.get("verify"):
        sections.append(
            [f"Verified: {verify['reads_checked']:,} reads checked, {verify['mismatches']:,} wrong"]
        )
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def number(value: float | None, digits: int = 1) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.{digits}f}"


def significant(value: float, digits: int = 4) -> str:
    """To so many significant digits."""
    if not value or not 1e-3 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return (
        f"{value:,.{0 if value.is_integer() else max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    )


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [
                row[0].ljust(widths[0]),
                *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)),
            ]
        ).rstrip()
        for row in rows
    ]


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wrapped(notes: Iterable[str], indent: str = "") -> list[str]:
    return [
        line
        for note in notes
        for line in textwrap.wrap(
            printable(note),
            _WIDTH,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_on_hyphens=False,
        )
    ]


def duration_text(days: float) -> str:
    return f"{days / 365.25:,.1f} years" if days > 730 else f"{days:.3g} days"


def operations(result: Figures) -> list[str]:
    return [name for name, count in OPERATIONS.items() if result["host"].get(count)]


def latency_statistics(result: Figures) -> dict[str, str]:
    """The names and keys of those that it has."""
    keys = {percent: key for key in result["latency"]["all"] if (percent := percent_in(key)) is not None}
    return {
        "mean": "mean_us",
        **{f"p{percent:f}": keys[percent] for percent in sorted(keys)},
        "max": "max_us",
    }


def latency_notes(result: Figures) -> list[str]:
    flat = flattened(result)
    return null_notes(
        (f"{op} {name}", why_null(flat, f"latency.{op}.{key}"))
        for op in operations(result)
        for name, key in latency_statistics(result).items()
    )


def columns_with_figures(streams: Sequence[Figures], columns: Mapping[str, str]) -> dict[str, str]:
    """Those for which one of these flattened flows or apps has a figure, or a reason for none."""
    return {
        heading: key
        for heading, key in columns.items()
        if any(stream.get(key) is not None or why_null(stream, key) for stream in streams)
    }


def stream_notes(streams: Sequence[Figures], columns: Mapping[str, str]) -> list[str]:
    """Of flattened flows or apps, for a table whose `columns` are headings and their figures."""
    return null_notes(
        (f"{heading} for {stream['name']}", why_null(stream, key))
        for stream in streams
        for heading, key in columns.items()
    )


def overload_notes(result: Figures) -> list[str]:
    """Of the run, and of each overloaded flow if there are several."""
    if not (whole := overload_text([flattened(result)])):
        return []
    flows = result["flows"] if len(result["flows"]) > 1 else []
    return [
        f"The device is {whole}. {CONSEQUENCE}.",
        *(
            f"The flow {flow['name']} is {own}."
            for flow in flows
            if (own := overload_text([flattened(flow)]))
        ),
    ]


def _overload(result: Figures) -> list[str]:
    return wrapped(overload_notes(result))


def _heading(result: Figures) -> list[str]:
    workload = result["workload"]
    device = " + ".join([result["device"], *result["with"]])
    return [
        printable(
            f"{workload['name']} on {device} ({size_text(result['capacity_bytes'])}, {workload['precondition']})"
        ),
        f"{result['simulated_s']:.6g} s simulated{'' if result['timed'] else ', untimed'}, seed {result['seed']}",
    ]


def _requests(result: Figures) -> list[str]:
    host = result["host"]
    rows = [["Requests", "count", "data", "IOPS", "MB/s"]]
    for name, key in (("read", "bytes_read"), ("write", "bytes_written")):
        rates = number(host[f"{name}_iops"]), number(host[f"{name}_mb_per_s"], 2)
        rows.append([f"  {name}", number(host[f"{name}s"]), size_text(host[key]), *rates])
    if host["discards"]:
        rows.append(["  discard", number(host["discards"]), size_text(host["bytes_discarded"]), "", ""])
    rows += [
        [f"  {name}", number(host[key]), "", "", ""]
        for name, key in (("flush", "flushes"), ("zone", "zone_operations"), ("failed", "failed"))
        if host.get(key)
    ]
    total = sum(host.get(count, 0) for count in OPERATIONS.values())
    moved = size_text(host["bytes_read"] + host["bytes_written"])
    return table([*rows, ["  all", number(total), moved, number(host["iops"]), number(host["mb_per_s"], 2)]])


def _latency(result: Figures) -> list[str]:
    keys = latency_statistics(result)
    rows = [
        [f"  {name}", *(number(result["latency"][name][key]) for key in keys.values())]
        for name in operations(result)
    ]
    title = "Latency (us), overloaded" if result["host"].get("overloaded") else "Latency (us)"
    return table([[title, *keys], *rows]) + wrapped(latency_notes(result), "  ")


def _breakdown(result: Figures) -> list[str]:
    names = operations(result)
    rows = [
        [f"  {label}", *(number(result["breakdown"][name][f"{part}_us"]) for name in names)]
        for part, label in parts_of(result).items()
        if part != "heating" or "healing" in result
    ]
    return table([["Where the mean went (us)", *names], *rows])


def _withheld(result: Figures, name: str, figure: str) -> list[str]:
    return wrapped(null_notes([(name, why_null(flattened(result), figure))]))


def _amplification(result: Figures) -> list[str]:
    if result["write_amplification"] is None:
        return _withheld(result, "write amplification", "write_amplification")
    causes = sorted(
        result["write_amplification_by_cause"].items(), key=lambda cause: (cause[0] != "host", -cause[1])
    )
    rows = [[f"  {cause.replace('_', ' ')}", number(share, 3)] for cause, share in causes if share]
    lines = table([["Write amplification", number(result["write_amplification"], 3)], *rows])
    places = {
        "the RAM region": result.get("ram"),
        "NVM": result.get("nvm"),
        "the log region": result["schemes"].get("pram-log"),
    }
    lines += [
        f"  not counted: {size_text(held['resident_bytes'])} that is still in {place}"
        for place, held in places.items()
        if held
    ]
    return lines + wrapped(_window_notes(result), "  ")


def _window_notes(result: Figures) -> list[str]:
    """Only what is more than a hundredth of the bytes programmed."""
    notes = {
        "closing_bytes_programmed": "counted: {} programmed after the last request, to empty the cache and "
        "win back the free space that the run used",
        "left_out_bytes_programmed": "not counted: {} programmed to win back space that was used before the run",
    }
    window, programmed = result.get("window", {}), result["nand"]["bytes_programmed"]
    if "power_loss" in result or "warmup_requests" not in result["workload"]:  # the window was left open
        notes["unpaid_bytes"] = (
            "not counted: whatever it takes to win back {} of free space and cache that the run used"
        )
    return [
        note.format(size_text(window[key]))
        for key, note in notes.items()
        if window.get(key, 0) > programmed / 100
    ]


def _handles(result: Figures) -> list[str]:
    if not (fdp := result["schemes"].get("fdp")):
        return []
    rows = [
        [
            f"  {handle}",
            size_text(own["host_bytes"]),
            size_text(own["copied_bytes"]),
            number(own["write_amplification"], 3),
        ]
        for handle, own in used_handles(fdp)
    ]
    if fdp["aged_copied_bytes"]:
        rows.append(["  preconditioned", "", size_text(fdp["aged_copied_bytes"]), ""])
    return table([["FDP handle", "written", "copied", "amplification"], *rows]) + wrapped(
        handle_notes(result), "  "
    )


def _flash(result: Figures) -> list[str]:
    nand, wear, lifetime = result["nand"], result["wear"], result["lifetime"]
    lines = [
        f"Flash: {nand['reads']:,} page reads ({result['errors']['read_retries']:,} retries), "
        f"{nand['programs']:,} page programs, {nand['erases']:,} erases",
        f"Wear: {wear['min_erases']:,} to {wear['max_erases']:,} erases a block, mean {number(wear['mean_erases'], 3)}; "
        f"{wear['bad_blocks']:,} blocks bad, {wear['retired_blocks']:,} retired",
    ]
    lines += ageing_lines(result)
    if healing := result.get("healing"):
        lines.append(
            f"Heatings: {healing['heatings']:,}, {number(healing['mean_interval_s'])} s apart on average and "
            f"{number(healing['shortest_interval_s'], 3)} s at the least"
        )
    if lifetime.get("reached"):
        lines.append(
            f"Lifetime: {result['workload']['until']} after {size_text(result['host']['bytes_written'])} of host writes and "
            f"{duration_text(result['simulated_s'] / 86400)}, in pass {lifetime['passes']:,}"
        )
    elif lifetime["worn_out"]:
        lines.append(
            f"Lifetime: worn out, after {size_text(result['host']['bytes_written'])} of host writes in this run"
        )
    elif lifetime["host_bytes_left"] is not None:
        days = lifetime["days_left"]
        time = "" if days is None else f", or {duration_text(days)} at this pace"
        lines.append(
            f"Projected lifetime: {size_text(lifetime['host_bytes_left'])} more of host writes{time}"
        )
    else:
        lines += _withheld(result, "projected lifetime", "lifetime.host_bytes_left")
    return lines


def _idle(result: Figures) -> list[str]:
    idle = result["idle"]
    if not idle["jobs"]:
        return []
    return [
        f"Idle time: {idle['jobs']:,} jobs in {idle['usable_s']:.4g} usable s, mean time-out "
        f"{number(idle['mean_timeout_ms'], 2)} ms; {idle['penalised_requests']:,} requests waited for one"
    ]


def _energy(result: Figures) -> list[str]:
    parts = dict(result["energy"])
    total = parts.pop("total_j")
    if not total:
        return ["Energy: none, with this device's energy and power keys"]
    largest_first = sorted(parts.items(), key=lambda part: -part[1])
    rows = [
        [f"  {key.removesuffix('_j')}", f"{joules:.4g}", f"{joules / total:.1%}"]
        for key, joules in largest_first
        if joules
    ]
    return table([["Energy (J)", f"{total:.4g}", ""], *rows])


def _temperature(result: Figures) -> list[str]:
    thermal = result.get("thermal", {})
    if thermal.get("mean_c") is None:
        return []
    throttled = (
        f"throttled for {thermal['throttled_s']:.4g} s" if thermal["throttled_s"] else "never throttled"
    )
    return [
        f"Temperature: mean {thermal['mean_c']:.1f} C, at most {thermal['max_c']:.1f} C; {throttled}; "
        f"data aged {thermal['retention_factor']:.3g} times as fast as at 30 C"
    ]


def _schemes(result: Figures) -> list[str]:
    rows = []
    for scheme, counters in result["schemes"].items():
        if scheme == "fdp":
            continue
        rows += [
            [scheme, ""],
            *(
                [f"  {key.replace('_', ' ')}", _own_figure(value)]
                for key, value in flattened(counters).items()
            ),
        ]
    return table(rows)


def _own_figure(value: float | str | None) -> str:
    if isinstance(value, str | bool):
        return str(value).lower() if isinstance(value, bool) else value
    return f"{value:.3g}" if isinstance(value, float) and 0 < abs(value) < 0.001 else number(value, 3)


def _power_loss(result: Figures) -> list[str]:
    if not (loss := result.get("power_loss")):
        return []
    mount = loss["mount"]
    lines = [
        f"Power cut at {loss['at_s']:.6g} s: {loss['requests_unanswered']:,} requests unanswered, "
        f"{size_text(loss['dirty_bytes'])} of the cache lost",
        f"  interrupted: {loss['interrupted_programs']:,} programs (with {loss['paired_pages_destroyed']:,} paired pages), "
        f"{loss['interrupted_erases']:,} erases",
        f"  mount {'from a checkpoint' if mount['used_checkpoint'] else 'by a full scan'}: {mount['time_s']:.4g} s, "
        f"{mount['page_reads']:,} page reads; then {mount['repair_s']:.4g} s to come to rest",
    ]
    if scan := mount.get("host_layer_s"):
        lines.append(f"  the host layer then needs {scan:.4g} s to rebuild its table")
    if merges := mount.get("unfinished_merges"):
        lines.append(f"  unfinished merges, repeated or undone: {merges:,}")
    if keys := result["workload"].get("power_cut_sets"):
        changed = " and ".join(f'{key} = "{value}"' for key, value in keys.items())
        lines.append(f"  to survive it, the whole run had {changed}")
    if "units_checked" in loss:
        lines.append(
            f"  of {loss['units_checked']:,} units, {loss['flushed_units_lost']:,} lost flushed data, "
            f"{loss['unflushed_units_lost']:,} lost unflushed data, {loss['discards_undone']:,} came back from a "
            f"discard and {loss['units_with_foreign_data']:,} hold foreign data"
        )
    return lines


def _streams(title: str, streams: Sequence[Figures]) -> list[str]:
    percentiles = {
        f"{name} us": f"latency.all.{key}"
        for name, key in (latency_statistics(streams[0]) if "all" in streams[0]["latency"] else {}).items()
        if name == "p99" or name not in ("mean", "max", *_USUAL_PERCENTILES)
    }
    columns = {
        "reads": "host.reads",
        "writes": "host.writes",
        "IOPS": "host.iops",
        "read mean us": "latency.read.mean_us",
        "write mean us": "latency.write.mean_us",
        **percentiles,
        "max us": "latency.all.max_us",
        "total s": TOTAL_TIME,
    }
    flat = [flattened(stream) for stream in streams]
    columns = columns_with_figures(flat, columns)
    rows = [
        [
            f"  {stream['name']}",
            *(number(stream.get(key), 3 if key == TOTAL_TIME else 1) for key in columns.values()),
        ]
        for stream in flat
    ]
    return table([[title, *columns], *rows]) + wrapped(stream_notes(flat, columns), "  ")


def _logical_units(result: Figures) -> list[str]:
    reasons = result.get(WHY_NULL, {}).get("logical_units", {})
    units = [
        {"name": f"{name} ({size_text(unit['capacity_bytes'])})", **unit, WHY_NULL: reasons.get(name, {})}
        for name, unit in sorted(result.get("logical_units", {}).items(), key=lambda item: int(item[0]))
    ]
    return _streams("Logical unit", units) if units else []


def _apps(apps: Sequence[Figures]) -> list[str]:
    busiest = sorted(apps, key=lambda app: -app["host"]["reads"] - app["host"]["writes"])
    others = len(apps) - _MOST_APPS
    return _streams("App", busiest[:_MOST_APPS]) + ([f"  and {others} more, in --json"] if others > 0 else [])

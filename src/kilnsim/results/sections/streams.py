"""The tables with a row for each flow, app or logical unit."""

from collections.abc import Mapping, Sequence

from kilnsim.results.figures import TOTAL_TIME, flattened
from kilnsim.results.nulls import WHY_NULL, null_notes, why_null
from kilnsim.results.sections.requests import latency_statistics
from kilnsim.results.text import Figures, number, table, wrapped
from kilnsim.support.sizes import size_text

_USUAL_PERCENTILES = ("p50", "p95", "p99", "p99.9", "p99.99")


_MOST_APPS = 12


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


def logical_unit_lines(result: Figures) -> list[str]:
    reasons = result.get(WHY_NULL, {}).get("logical_units", {})
    units = [
        {"name": f"{name} ({size_text(unit['capacity_bytes'])})", **unit, WHY_NULL: reasons.get(name, {})}
        for name, unit in sorted(result.get("logical_units", {}).items(), key=lambda item: int(item[0]))
    ]
    return _streams("Logical unit", units) if units else []


def flow_lines(result: Figures) -> list[str]:
    return _streams("Flow", result["flows"]) if len(result["flows"]) > 1 else []


def app_lines(result: Figures) -> list[str]:
    apps = result["apps"]
    if not apps or [app["name"] for app in apps] == [flow["name"] for flow in result["flows"]]:
        return []
    others = len(apps) - _MOST_APPS
    return _streams("App", _busiest(apps)) + ([f"  and {others} more, in --json"] if others > 0 else [])


def _busiest(apps: Sequence[Figures]) -> list[Figures]:
    return sorted(apps, key=lambda app: -app["host"]["reads"] - app["host"]["writes"])[:_MOST_APPS]


def slowdown_lines(result: Figures) -> list[str]:
    if not (kind := result["workload"].get("slowdown")):
        return []
    flat = [flattened(each) for each in (_busiest(result["apps"]) if kind == "apps" else result["flows"])]
    columns = {
        "requests": ("slowdown_basis.requests", 0),
        "alone us": ("slowdown_basis.alone_mean_us", 1),
        "shared us": ("slowdown_basis.shared_mean_us", 1),
        "slowdown": ("slowdown", 2),
    }
    rows = [
        [f"  {each['name']}", *(number(each[key], digits) for key, digits in columns.values())]
        for each in flat
        if each["slowdown"] is not None
    ]
    lines = table([["Against running alone", *columns], *rows]) if rows else []
    if result["fairness"] is None:
        notes = null_notes([("fairness", result[WHY_NULL]["fairness"])])
    else:
        notes = [
            f"Fairness {result['fairness']:.3f}, maximum slowdown {result['max_slowdown']:,.2f}, "
            f"weighted speedup {result['weighted_speedup']:.2f}."
        ]
    if not rows:
        return wrapped(notes)
    if result["shared_s"] is not None:
        notes.append(
            f"These are the requests that arrived in the {result['shared_s']:.4g} s that the flows shared."
        )
    return lines + wrapped(notes + stream_notes(flat, {"slowdown": "slowdown"}), "  ")

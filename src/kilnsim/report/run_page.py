"""The report of one run."""

from collections.abc import Iterator, Sequence
from typing import Any

from kilnsim.report import apps, latency, over_time, shares, wear
from kilnsim.report.content import Item, Page
from kilnsim.results.bottleneck.text import bottleneck_notes
from kilnsim.results.figures import NOT_FIGURES, TOTAL_TIME, flattened
from kilnsim.results.headline import headline, headline_notes
from kilnsim.results.losses import loss_text
from kilnsim.results.nulls import why_null
from kilnsim.results.overload import OVERLOADED
from kilnsim.results.request_columns import request_name
from kilnsim.results.result import Result
from kilnsim.results.sections.requests import (
    latency_notes,
    latency_statistics,
    operations,
    overload_notes,
    parts_of,
)
from kilnsim.results.sections.streams import columns_with_figures, stream_notes
from kilnsim.results.table import Cell, Table
from kilnsim.results.timeline.window import around
from kilnsim.results.wording import cell_text, time_text
from kilnsim.results.zones import zone_notes
from kilnsim.support.sizes import size_text

_MOST_ROWS = 200


def run_page(result: Result) -> Page:
    figures, alone, variants = result.to_dict(), {"": result}, {"": [result]}
    page = Page(
        f"{result['workload.name']} on {' + '.join([result['device'], *result['with']])}",
        f"{size_text(result['capacity_bytes'])}, {result['workload.precondition']}; "
        f"{result['simulated_s']:.6g} s simulated{'' if result['timed'] else ', untimed'}; "
        f"seed {result['seed']}; Kilnsim {result['version']}",
        headline(figures),
        [*alerts(result), *overload_notes(figures)],
        headline_notes(figures),
    )
    page.add("Bottleneck", [*bottleneck_notes(figures)])
    if result["timed"]:
        page.add(
            "Latency",
            [
                latency.distribution(result),
                _percentiles(figures),
                *latency_notes(figures),
                latency.breakdown(variants),
                _slowest(result),
            ],
        )
    page.add("Throughput", [over_time.throughput(result)])
    page.add(
        "Write amplification", [over_time.amplification(result), shares.amplification_by_cause(variants)]
    )
    page.add("Zones", [*zone_notes(figures)])
    page.add("Wear", [wear.wear_map(alone) or "No block was erased in this run.", wear.spread(alone)])
    page.add("Energy", [shares.energy(variants) or "This device's energy and power keys give no energy."])
    page.add(
        "Apps",
        [
            apps.apps(result),
            *_streams("app", apps.busiest(result)),
            *_streams("flow", result["flows"] if len(result["flows"]) > 1 else []),
        ],
    )
    counters = [
        (scheme, key.replace("_", " "), value)
        for scheme, own in result["schemes"].items()
        for key, value in flattened(own).items()
    ]
    page.add(
        "Schemes",
        [
            over_time.own_series(alone),
            Table("Counters", ("scheme", "counter", "value"), counters, text_columns=2),
            *_own_tables(result),
        ],
    )
    page.add("Power cut", [_pairs("The cut and the mount", figures.get("power_loss", {}), folded=False)])
    workload = {**result["workload"], "flow": dict(enumerate(result["workload"].get("flow", [])))}
    page.add(
        "Details",
        [
            _all_figures(figures),
            _pairs("The device's keys", result["config"]),
            _pairs("The workload's keys", workload),
        ],
    )
    return page


def alerts(result: Result) -> Iterator[str]:
    """What a reader must know before quoting a result."""
    if wrong := result.to_dict().get("verify", {}).get("mismatches"):
        yield f"{wrong:,} reads returned the wrong data. The model has a fault: do not use these results."
    if result["lifetime.worn_out"]:
        yield "The device wore out, and the run ended there."
    if loss := loss_text(result.to_dict()["errors"]):
        yield f"{loss}."


def _percentiles(figures: dict[str, Any]) -> Table:
    keys = latency_statistics(figures)
    rows = [[op, *(figures["latency"][op][key] for key in keys.values())] for op in operations(figures)]
    return Table("Latency (µs)" + ", overloaded" * bool(figures["host"].get("overloaded")), ["", *keys], rows)


def _all_figures(figures: dict[str, Any]) -> Table:
    flat = flattened(figures)
    rows = [
        (key, (cell_text(None), reason) if (reason := why_null(flat, key)) else value)
        for key, value in flat.items()
        if key.partition(".")[0] not in NOT_FIGURES
    ]
    return Table("All metrics", ("key", "value"), rows, folded=True, text_columns=2)


def _slowest(result: Result) -> Table:
    rows: list[list[Cell]] = []
    parts = parts_of(result.parts()[0])
    for request in result["slowest"]:
        part = max(parts, key=lambda part: request[f"{part}_ns"])
        rows.append(
            [
                request_name(request),
                request["app"] or result["flows"][request["flow"]]["name"],
                f"{parts[part]} ({request[f'{part}_ns'] / request['latency_ns']:.0%})",
                request["number"],
                time_text(request["latency_ns"]),
                str(around(request)),
            ]
        )
    header = ("request", "of", "largest part", "number", "latency", "--timeline-window")
    return Table("The slowest requests", header, rows, text_columns=3)


def _own_tables(result: Result) -> Iterator[Table]:
    for name, rows in result.tables.items():
        cut = f", the first {_MOST_ROWS} rows of {rows.height:,}" * (rows.height > _MOST_ROWS)
        shown = rows.head(_MOST_ROWS).rows()
        yield Table(f"Table {name}{cut}", rows.columns, shown, folded=len(shown) > 20, text_columns=0)


def _streams(kind: str, streams: Sequence[dict[str, Any]]) -> list[Item]:
    columns = {
        "reads": "host.reads",
        "writes": "host.writes",
        "read": "host.bytes_read",
        "written": "host.bytes_written",
        "to NVM": "nvm.bytes_written",
        "mean read (µs)": "latency.read.mean_us",
        "mean write (µs)": "latency.write.mean_us",
        "p99 (µs)": "latency.all.p99_us",
        "max (µs)": "latency.all.max_us",
        "total time (s)": TOTAL_TIME,
        "slowdown": "slowdown",
    }
    flat = [flattened(stream) for stream in streams]
    columns = columns_with_figures(flat, columns)
    rows = [
        [
            (stream["name"], "overloaded") if stream.get(OVERLOADED) else stream["name"],
            *(size_text(stream[key]) if "bytes" in key else stream.get(key) for key in columns.values()),
        ]
        for stream in flat
    ]
    return [
        Table(f"Each {kind}", [kind, *columns], rows, folded=len(rows) > 20),
        *stream_notes(flat, columns),
    ]


def _pairs(caption: str, tree: dict[Any, Any], *, folded: bool = True) -> Table:
    def keyed(node: Any) -> Any:
        return {str(key): keyed(value) for key, value in node.items()} if isinstance(node, dict) else node

    rows = [
        (key, ", ".join(map(str, value)) if isinstance(value, list) else value)
        for key, value in flattened(keyed(tree)).items()
    ]
    return Table(caption, ("key", "value"), rows, folded, text_columns=2)

"""The report of one run."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kilnsim.report import apps, latency, over_time, shares, wear
from kilnsim.report.content import Cell, Item, Page, Table
from kilnsim.report.wording import cell_text, time_text
from kilnsim.results.figures import NOT_FIGURES, TOTAL_TIME, flattened
from kilnsim.results.losses import loss_text
from kilnsim.results.nulls import null_notes, why_null
from kilnsim.results.overload import OVERLOADED, includes_queue
from kilnsim.results.request_columns import OPERATIONS, request_name
from kilnsim.results.result import Result
from kilnsim.results.summary import (
    columns_with_figures,
    latency_notes,
    latency_statistics,
    operations,
    overload_notes,
    parts_of,
    stream_notes,
)
from kilnsim.results.timeline.window import around
from kilnsim.results.zones import zone_notes
from kilnsim.support.sizes import size_text

_MOST_ROWS = 200
_TILES: dict[str, tuple[str, Callable[[float], str]]] = {
    "read p99": ("latency.read.p99_us", lambda us: time_text(1000 * us)),
    "write p99": ("latency.write.p99_us", lambda us: time_text(1000 * us)),
    "write amplification": ("write_amplification", cell_text),
    "energy": ("energy.total_j", lambda joules: f"{cell_text(joules)} J"),
    "projected lifetime": ("lifetime.host_bytes_left", lambda size: f"{size_text(size)} written"),
}


def run_page(result: Result) -> Page:
    figures, alone, variants = result.to_dict(), {"": result}, {"": [result]}
    page = Page(
        f"{result['workload.name']} on {' + '.join([result['device'], *result['with']])}",
        f"{size_text(result['capacity_bytes'])}, {result['workload.precondition']}; "
        f"{result['simulated_s']:.6g} s simulated{'' if result['timed'] else ', untimed'}; "
        f"seed {result['seed']}; Kilnsim {result['version']}",
        _headline(result),
        [*alerts(result), *overload_notes(figures)],
        null_notes((name, result.why_null(key)) for name, (key, _) in _TILES.items()),
    )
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
    """What a reader must know before quoting a figure."""
    if wrong := result.to_dict().get("verify", {}).get("mismatches"):
        yield f"{wrong:,} reads returned the wrong data. The model has a fault: do not use these figures."
    if result["lifetime.worn_out"]:
        yield "The device wore out, and the run ended there."
    if loss := loss_text(result.to_dict()["errors"]):
        yield f"{loss}."


def _headline(result: Result) -> dict[str, str]:
    flat = flattened(result.parts()[0])
    tiles = {"requests": cell_text(sum(flat.get(f"host.{count}", 0) for count in OPERATIONS.values()))}
    for name, (key, words) in _TILES.items():
        if why_null(flat, key):
            tiles[name] = cell_text(None)
        elif flat[key]:
            tiles[name] = "overloaded" if flat.get(OVERLOADED) and includes_queue(key) else words(flat[key])
    return tiles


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
    return Table("All figures", ("key", "value"), rows, folded=True, text_columns=2)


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

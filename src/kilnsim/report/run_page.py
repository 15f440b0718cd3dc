"""The report of one run."""

from collections.abc import Iterator, Sequence
from typing import Any

from kilnsim.report import apps, latency, over_time, shares, wear
from kilnsim.report.content import Cell, Page, Table
from kilnsim.report.wording import cell_text, time_text
from kilnsim.result import NOT_FIGURES, Result, flattened
from kilnsim.summary import PARTS, duration_text, operations, size_text
from kilnsim.timeline.window import around

_STATISTICS = {"mean": "mean_us", "p50": "p50_us", "p99": "p99_us", "p99.9": "p999_us", "max": "max_us"}


def run_page(result: Result) -> Page:
    figures, alone, variants = result.to_dict(), {"": result}, {"": [result]}
    page = Page(
        f"{result['workload.name']} on {' + '.join([result['device'], *result['with']])}",
        f"{size_text(result['capacity_bytes'])}, {result['workload.precondition']}; "
        f"{result['simulated_s']:.6g} s simulated{'' if result['timed'] else ', untimed'}; "
        f"seed {result['seed']}; Kilnsim {result['version']}",
        _headline(result),
        list(alerts(result)),
    )
    if result["timed"]:
        page.add(
            "Latency",
            [
                latency.distribution(result),
                _percentiles(figures),
                latency.breakdown(variants),
                _slowest(result),
            ],
        )
    page.add("Throughput", [over_time.throughput(result)])
    page.add(
        "Write amplification", [over_time.amplification(result), shares.amplification_by_cause(variants)]
    )
    page.add("Wear", [wear.wear_map(alone) or "No block was erased in this run.", wear.spread(alone)])
    page.add("Energy", [shares.energy(variants) or "This device's energy and power keys give no energy."])
    page.add(
        "Apps",
        [
            apps.apps(result),
            _streams("app", apps.busiest(result)),
            _streams("flow", result["flows"]) if len(result["flows"]) > 1 else None,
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
        ],
    )
    page.add("Power cut", [_pairs("The cut and the mount", figures.get("power_loss", {}), folded=False)])
    workload = {**result["workload"], "flow": dict(enumerate(result["workload"].get("flow", [])))}
    page.add(
        "Details",
        [
            _pairs("All figures", {key: value for key, value in figures.items() if key not in NOT_FIGURES}),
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
    if lost := result["errors.uncorrectable_reads"]:
        yield f"{lost:,} flash reads were beyond the code: a real drive would have lost data."


def _headline(result: Result) -> dict[str, str]:
    def shown(key: str, words: Any) -> str | None:
        return words(result[key]) if result[key] else None

    tiles = {
        "requests": cell_text(
            sum(result[f"host.{count}"] for count in ("reads", "writes", "discards", "flushes"))
        ),
        "read p99": shown("latency.read.p99_us", lambda us: time_text(1000 * us)),
        "write p99": shown("latency.write.p99_us", lambda us: time_text(1000 * us)),
        "write amplification": shown("write_amplification", cell_text),
        "energy": shown("energy.total_j", lambda joules: f"{cell_text(joules)} J"),
        "projected lifetime": shown("lifetime.days_left", duration_text),
    }
    return {name: value for name, value in tiles.items() if value}


def _percentiles(figures: dict[str, Any]) -> Table:
    rows = [
        [op, *(figures["latency"][op][key] for key in _STATISTICS.values())] for op in operations(figures)
    ]
    return Table("Latency (µs)", ["", *_STATISTICS], rows)


def _slowest(result: Result) -> Table:
    rows: list[list[Cell]] = []
    for request in result["slowest"]:
        part = max(PARTS, key=lambda part: request[f"{part}_ns"])
        rows.append(
            [
                request["op"] + f" {size_text(request['size'])}" * bool(request["size"]),
                request["app"] or result["flows"][request["flow"]]["name"],
                f"{PARTS[part]} ({request[f'{part}_ns'] / request['latency_ns']:.0%})",
                request["number"],
                time_text(request["latency_ns"]),
                str(around(request)),
            ]
        )
    header = ("request", "of", "largest part", "number", "latency", "--timeline-window")
    return Table("The slowest requests", header, rows, text_columns=3)


def _streams(kind: str, streams: Sequence[dict[str, Any]]) -> Table:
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
    }
    flat = [flattened(stream) for stream in streams]
    columns = {
        name: key for name, key in columns.items() if any(stream.get(key) is not None for stream in flat)
    }
    rows = [
        [
            stream["name"],
            *(size_text(stream[key]) if "bytes" in key else stream[key] for key in columns.values()),
        ]
        for stream in flat
    ]
    return Table(f"Each {kind}", [kind, *columns], rows, folded=len(rows) > 20)


def _pairs(caption: str, tree: dict[Any, Any], *, folded: bool = True) -> Table:
    def keyed(node: Any) -> Any:
        return {str(key): keyed(value) for key, value in node.items()} if isinstance(node, dict) else node

    rows = [
        (key, ", ".join(map(str, value)) if isinstance(value, list) else value)
        for key, value in flattened(keyed(tree)).items()
    ]
    return Table(caption, ("key", "value"), rows, folded, text_columns=2)

"""A trace's summary as tables for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kilnsim.support.sizes import size_text

_ROWS_SHOWN = 20


def _plain(value: object) -> Text:
    """Names come from the trace, so neither markup nor control characters may take effect."""
    return Text("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value)))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number and heading else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_plain(f"{cell:,}" if isinstance(cell, int) else cell) for cell in row))
    return table


def _overview(summary: dict[str, Any]) -> Iterable[tuple[str, object]]:
    yield "format", summary["format"]
    yield "duration", "no times" if summary["duration_s"] is None else f"{summary['duration_s']:,.6f} s"
    yield "requests", summary["requests"]
    for requests, volume in (
        ("reads", "bytes_read"),
        ("writes", "bytes_written"),
        ("discards", "bytes_discarded"),
    ):
        count = summary[requests]
        detail = f"{_percent(count / max(1, summary['requests']))}, {size_text(summary[volume])}"
        yield requests, f"{count:,} ({detail}, mean {size_text(summary[volume] // count)})" if count else 0
    yield "flushes", summary["flushes"]
    if "zone_operations" in summary:
        yield "zone operations", summary["zone_operations"]
    yield "with FUA", summary["fua_requests"]
    yield "with a flush first", summary["preflush_requests"]
    yield (
        "footprint",
        f"{size_text(summary['footprint_bytes'])} ({size_text(summary['written_footprint_bytes'])} written)",
    )
    yield "addresses reach", size_text((summary["highest_byte_address"] or -1) + 1)
    yield "sequential", f"{_percent(summary['sequential_fraction'])} of reads and writes"
    yield "off the 4 KiB grid", f"{_percent(summary['unaligned_fraction'])} of reads and writes"
    yield "updates", f"{_percent(summary['update_fraction'])} of bytes written"
    if summary["idle"]:
        yield "longest gap", f"{summary['idle']['longest_s']:,.6f} s"


def _group_table(title: str, groups: dict[str, dict[str, int]]) -> Table:
    rows = [
        (name, one["reads"], one["writes"], size_text(one["bytes_read"]), size_text(one["bytes_written"]))
        for name, one in list(groups.items())[:_ROWS_SHOWN]
    ]
    table = _table((title, "reads", "writes", "read", "written"), rows)
    if len(groups) > _ROWS_SHOWN:
        table.caption, table.caption_justify = (
            f"and {len(groups) - _ROWS_SHOWN:,} more; --json lists all",
            "left",
        )
    return table


def _tables(summary: dict[str, Any]) -> Iterable[Table]:
    yield _table(("", ""), _overview(summary))
    sizes = (
        (size_text(one["up_to_bytes"]) if one["up_to_bytes"] else "larger", one["reads"], one["writes"])
        for one in summary["sizes"]
    )
    yield _table(("size up to", "reads", "writes"), sizes)
    if summary["duration_s"]:
        gaps = (
            (f"{gap['at_least_s']:g} s", gap["count"], _percent(gap["total_s"] / summary["duration_s"]))
            for gap in summary["idle"]["gaps"]
        )
        yield _table(("idle for at least", "periods", "of the time"), gaps)
    if summary["apps"]:
        yield _group_table("app", summary["apps"])
    if len(summary["devices"]) > 1:
        yield _group_table("device", summary["devices"])
    if set(summary["kinds"]) != {"data"}:
        yield _group_table("kind", summary["kinds"])
    notes = [(key.replace("_", " "), value) for key, value in summary["notes"].items() if key != "format"]
    if notes:
        yield _table(("notes", ""), notes)


def print_summary(summary: dict[str, Any]) -> None:
    console = Console(highlight=False)
    for number, table in enumerate(_tables(summary)):
        if number:
            console.print()
        console.print(table)

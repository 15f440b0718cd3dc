"""The few metrics that head a run's page."""

from collections.abc import Callable, Mapping
from typing import Any

from kilnsim.results.figures import flattened
from kilnsim.results.nulls import null_notes, why_null
from kilnsim.results.overload import OVERLOADED, includes_queue
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.wording import cell_text, time_text
from kilnsim.support.sizes import size_text

_TILES: dict[str, tuple[str, Callable[[float], str]]] = {
    "read p99": ("latency.read.p99_us", lambda us: time_text(1000 * us)),
    "write p99": ("latency.write.p99_us", lambda us: time_text(1000 * us)),
    "write amplification": ("write_amplification", cell_text),
    "fairness": ("fairness", cell_text),
    "energy": ("energy.total_j", lambda joules: f"{cell_text(joules)} J"),
    "projected lifetime": ("lifetime.host_bytes_left", lambda size: f"{size_text(size)} written"),
}


def headline(figures: Mapping[str, Any]) -> dict[str, str]:
    flat = flattened(figures)
    tiles = {"requests": cell_text(sum(flat.get(f"host.{count}", 0) for count in OPERATIONS.values()))}
    for name, (key, words) in _TILES.items():
        if why_null(flat, key):
            tiles[name] = cell_text(None)
        elif flat.get(key):
            tiles[name] = "overloaded" if flat.get(OVERLOADED) and includes_queue(key) else words(flat[key])
    return tiles


def headline_notes(figures: Mapping[str, Any]) -> list[str]:
    flat = flattened(figures)
    return null_notes((name, why_null(flat, key)) for name, (key, _) in _TILES.items())

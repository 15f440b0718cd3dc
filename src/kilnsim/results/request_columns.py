"""The numbers by which the core describes a completed request."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from kilnsim.support.batch import Kind
from kilnsim.support.sizes import size_text

OPERATIONS = {
    "read": "reads",
    "write": "writes",
    "discard": "discards",
    "flush": "flushes",
    "zone": "zone_operations",
}
"""In the core's order, each with its count in `host`. Only a run that has zone operations has their figures."""

WORDS: dict[str, Sequence[str | None]] = {
    "op": list(OPERATIONS),
    "kind": [kind.name.lower() for kind in Kind],
    "zone_action": [None, "append", "open", "close", "finish", "reset", "report"],
    "zone_error": [
        *(None, "invalid_write", "boundary", "full", "too_many_open", "too_many_active"),
        *("invalid_transition", "invalid_field"),
    ],
}
"""For the columns whose numbers stand for words."""

_LATER_COLUMNS = ("stream", "zone_action", "zone_error")


def columns(parts: Sequence[str]) -> list[str]:
    """`parts` are the names of a latency's parts on the device."""
    return [
        *("number", "flow", "op", "offset", "size", "app", "kind", "failed"),
        *("arrival_ns", "taken_ns", "completed_ns"),
        *(f"{part}_ns" for part in parts),
        *_LATER_COLUMNS,
    ]


def described(row: Sequence[int], parts: Sequence[str], apps: Sequence[str]) -> dict[str, Any]:
    """As a row of the request log. Those of an older stored report lack the last columns."""
    request: dict[Any, Any] = dict(zip_longest(columns(parts), row, fillvalue=0))
    return {
        **request,
        **{column: words[request[column]] for column, words in WORDS.items()},
        "app": apps[request["app"]],
        "failed": bool(request["failed"]),
        "latency_ns": request["completed_ns"] - request["arrival_ns"],
    }


def request_name(request: Mapping[str, Any]) -> str:
    """Of a described request, such as "write 4 KiB". A zone operation's size is what its zone held."""
    name: str = request.get("zone_action") or request["op"]
    return name + f" {size_text(request['size'])}" * bool(request["size"])

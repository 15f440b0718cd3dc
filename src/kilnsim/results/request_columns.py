"""The numbers by which the core describes a completed request."""

from collections.abc import Sequence
from typing import Any

from kilnsim.support.batch import Kind, Op


def columns(parts: Sequence[str]) -> list[str]:
    """`parts` are the names of a latency's parts on the device."""
    return [
        *("number", "flow", "op", "offset", "size", "app", "kind", "failed"),
        *("arrival_ns", "taken_ns", "completed_ns"),
        *(f"{part}_ns" for part in parts),
        "stream",
    ]


def described(row: Sequence[int], parts: Sequence[str], apps: Sequence[str]) -> dict[str, Any]:
    """As a row of the request log. Those of an older stored report end before the stream."""
    request = {"stream": 0} | dict(zip(columns(parts), row, strict=False))
    return {
        **request,
        "op": Op(request["op"]).name.lower(),
        "app": apps[request["app"]],
        "kind": Kind(request["kind"]).name.lower(),
        "failed": bool(request["failed"]),
        "latency_ns": request["completed_ns"] - request["arrival_ns"],
    }

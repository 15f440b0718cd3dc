"""The verdict that a result stores, as sentences."""

from collections.abc import Mapping
from typing import Any


def bottleneck_notes(result: Mapping[str, Any]) -> list[str]:
    """An untimed run has none, and neither has a result of the first release."""
    verdict = result.get("bottleneck", {})
    if not verdict.get("why"):
        return []
    return [
        f"Bottleneck: {verdict['why']}",
        *[f"Keys that bear on it: {verdict['keys']}"] * bool(verdict["keys"]),
    ]

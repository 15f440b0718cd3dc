"""A run's figures, nested as they are stored or flat by dotted name."""

import math
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from kilnsim.results.nulls import WHY_NULL

NOT_FIGURES = (
    "format_version", "version", "device", "with", "workload", "seed", "timed", "config", "flows", "apps", "slowest",
    "record", WHY_NULL,
)  # fmt: skip
"""The fields that describe a run, or are lists."""

TOTAL_TIME = "total_time_s"
"""From the first arrival of a run, a flow or an app to its last completion."""


@lru_cache(maxsize=4096)
def _path(key: str) -> tuple[list[str], str]:
    """Thousands of flows or apps have the same keys."""
    *branches, leaf = map(sys.intern, key.split("."))
    return branches, leaf


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Nests at the dots. A figure that does not exist becomes None."""
    tree: dict[str, Any] = {}
    node, reached = tree, list[str]()
    for key, value in flat.items():
        branches, leaf = _path(key)
        if branches != reached:
            node, reached = tree, branches
            for branch in branches:
                node = node.setdefault(branch, {})
        node[leaf] = None if isinstance(value, float) and not math.isfinite(value) else value
    return tree


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat

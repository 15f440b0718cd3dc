"""The tail of a latency's distribution, as far as the number of requests supports it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from kilnsim.results.result import Result


def takes_time(result: Result, op: str) -> bool:
    return bool(result["latency"].get(op, {}).get("max_us"))


def pooled(results: Sequence[Result], op: str) -> tuple[Any, Any]:
    """Latencies in order, and their counts. Nothing, unless some request took time."""
    frames = [result.latencies.filter(op=op) for result in results if takes_time(result, op)]
    if not frames:
        return np.empty(0), np.empty(0)
    rows = pl.concat(frames, how="vertical_relaxed").sort("latency_us")
    return rows["latency_us"].to_numpy(), rows["requests"].to_numpy()


def tail_of(results: Sequence[Result], op: str) -> tuple[Any, Any]:
    """The corners of a staircase: latencies in microseconds, and the share of the requests that took longer.

    It ends at one request of the shortest run. Further seeds do not lengthen it: they may replay the same requests.
    """
    latencies, counts = pooled(results, op)
    fewest = min((int(result.latencies.filter(op=op)["requests"].sum()) for result in results), default=0)
    if fewest < 2 or not len(latencies):
        return np.empty(0), np.empty(0)
    total = counts.sum()
    longer = total - counts.cumsum()
    steps = int(np.argmax(longer <= total // fewest)) + 1
    shares = np.maximum(longer[:steps] / total, 1 / fewest)
    return latencies[:steps].repeat(2), np.append(1, shares.repeat(2)[:-1])

"""Any percentile of the latency of a run, a flow or an app, from its histogram."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, NamedTuple

from kilnsim.errors import InputError
from kilnsim.results.nulls import WHY_NULL

SOURCE_LATENCIES = "source_latencies"
"""The table with the histograms of each flow and app. An older result lacks it."""

_FIELD = re.compile(r"(?:^|\.)p(\d{1,3}\.\d{1,15}|\d{1,17})_us$", re.ASCII)
_MOST_DECIMALS = 15
_PRECISION_BITS = 7  # as in the core's sim/histogram.h
_EXTREMES = {0: "min_us", 100: "max_us"}
_COLUMNS = {"op": str, "latency_us": int | float, "requests": int}


class Bucket(NamedTuple):
    op: str
    mean_us: float
    requests: int


def percent_in(field: str) -> Decimal | None:
    """Of a name that ends in p99.5_us or in p995_us, whose point follows the second digit."""
    if not (match := _FIELD.search(field)):
        return None
    digits = match[1]
    percent = Decimal(digits if "." in digits or digits == "100" else f"{digits[:2]}.{digits[2:]}")
    return percent if percent <= 100 else None


def checked_percent(given: object) -> Decimal:
    try:
        percent = Decimal(str(given).strip().removeprefix("p"))
        if 0 <= percent <= 100 and percent == round(percent, _MOST_DECIMALS):
            return percent
    except InvalidOperation:
        pass
    raise InputError(f"the percentile is {given!r}: give a percentage from 0 to 100, such as 99.5")


def key_of(percent: Decimal) -> str:
    """It has no point, since fields nest at the points of their names."""
    if percent in (0, 100):
        return _EXTREMES[int(percent)]
    whole, _, decimals = f"{percent.normalize():f}".partition(".")
    return f"p{whole:0>2}{decimals}_us" if decimals else f"p{whole}_us"


class Source(NamedTuple):
    """Whose requests: the whole run's, a flow's or an app's."""

    figures: Mapping[str, Any]
    kind: str = "run"
    number: int = 0
    name: str = ""
    """Its own among its kind: flows that share a name have their numbers after it, as in mail#1."""

    @property
    def prefix(self) -> str:
        return "" if self.kind == "run" else f"{self.kind}s.{self.name}."


def sources_in(result: Mapping[str, Any]) -> Iterator[Source]:
    yield Source(result)
    for kind in ("flow", "app"):
        counts = Counter(figures["name"] for figures in result[f"{kind}s"])
        for number, figures in enumerate(result[f"{kind}s"]):
            name = figures["name"]
            yield Source(figures, kind, number, name + f"#{number}" * (counts[name] > 1))


class Histograms:
    def __init__(self, tables: Mapping[str, Mapping[str, list[Any]]]) -> None:
        self._tables = tables

    @cached_property
    def _by_source(self) -> dict[tuple[str, int], list[Bucket]]:
        buckets = defaultdict(list)
        for kind, number, *bucket in self._rows(SOURCE_LATENCIES, {"source": str, "number": int, **_COLUMNS}):
            buckets[kind, number].append(Bucket(*bucket))
        return buckets

    def _rows(self, name: str, columns: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
        table = self._tables[name]
        for column, kind in columns.items():
            if column not in table or not all(isinstance(each, kind) for each in table[column]):
                raise InputError(f"the column {column} of {name}.csv is missing or was changed: run it again")
        return zip(*(table[column] for column in columns), strict=True)

    def why_none_of(self, source: Source) -> str | None:
        if ("latencies" if source.kind == "run" else SOURCE_LATENCIES) in self._tables:
            return None
        return f"this result was stored without the {source.kind}'s histogram: run it again"

    def of(self, source: Source) -> list[Bucket]:
        if source.kind == "run":
            return [Bucket(*row) for row in self._rows("latencies", _COLUMNS)]
        return self._by_source[source.kind, source.number]

    def percentile(self, source: Source, op: str, percent: Decimal) -> tuple[float | None, str | None]:
        """In microseconds, or else why there is none. Where nothing was measured there is no reason either."""
        measured, key = source.figures["latency"].get(op, {}), key_of(percent)
        if key in measured:
            return measured[key], source.figures.get(WHY_NULL, {}).get("latency", {}).get(op, {}).get(key)
        if measured.get("mean_us") is None:
            return None, None
        if reason := self.why_none_of(source):
            return None, reason
        buckets = _merged(self.of(source), op)
        requests = sum(count for _, count in buckets)
        needed = math.ceil(100 / (min(percent, 100 - percent) or 100))
        if requests < needed:
            return None, f"too few requests: it needs {needed}, and has {requests}"
        return _at_rank(buckets, math.ceil(requests * percent / 100)), None


def _merged(buckets: list[Bucket], wanted: str) -> list[tuple[float, int]]:
    """Into the core's own buckets, so that a percentile lies in order between those that a result stores."""
    sums: dict[int, tuple[float, int]] = {}
    for op, latency, count in buckets:
        if op == wanted or (wanted == "all" and op != "zone"):
            nanoseconds = round(latency * 1000)
            shift = max(0, nanoseconds.bit_length() - 1 - _PRECISION_BITS)
            total, requests = sums.get(start := nanoseconds >> shift << shift, (0, 0))
            sums[start] = total + latency * count, requests + count
    return [(total / requests, requests) for _, (total, requests) in sorted(sums.items())]


def _at_rank(buckets: list[tuple[float, int]], rank: int) -> float:
    for latency, count in buckets[:-1]:
        rank -= count
        if rank <= 0:
            return latency
    return buckets[-1][0]

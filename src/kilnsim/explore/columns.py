"""The figures of a run that a sweep or a comparison keeps."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from kilnsim.results.figures import NOT_FIGURES, flattened
from kilnsim.results.nulls import WHY_NULL
from kilnsim.results.overload import OVERLOAD_FIGURES, OVERLOADED
from kilnsim.results.percentiles import Histograms, percent_in, sources_in


def figures_of(
    result: Mapping[str, Any], patterns: Sequence[str], tables: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Those of flows and apps, and the configuration, only where a pattern asks for them or flows are overloaded.

    A pattern may name any percentile, which comes from the result's `tables`.
    The reason for a null FIGURE is `why_null.FIGURE`.
    """
    figures = flattened({name: value for name, value in result.items() if name not in NOT_FIGURES})
    reasons = flattened(result.get(WHY_NULL, {}))
    if figures.get(OVERLOADED) and len(result["flows"]) > 1:
        patterns = [*patterns, *(f"flows.*.{name}" for name in OVERLOAD_FIGURES)]
    if result and (patterns := [each for each in patterns if each not in figures]):
        further = flattened(result["config"], "config.")
        _, *streams = sources_in(result)
        for stream in streams:
            own = {key: value for key, value in stream.figures.items() if key not in ("name", WHY_NULL)}
            further |= flattened(own, stream.prefix)
            reasons |= flattened(stream.figures.get(WHY_NULL, {}), stream.prefix)
        figures |= {
            name: value for name, value in further.items() if any(matches(name, each) for each in patterns)
        }
        for name, value, why in _percentiles(result, patterns, Histograms(tables or {})):
            figures[name] = value
            reasons |= {name: why} if why else {}
    figures |= {f"{WHY_NULL}.{name}": sys.intern(why) for name, why in reasons.items() if name in figures}
    return {sys.intern(name): value for name, value in figures.items()}


def names_a_percentile(patterns: Sequence[str]) -> bool:
    return any(percent_in(each) is not None for each in patterns)


def _percentiles(
    result: Mapping[str, Any], patterns: Sequence[str], histograms: Histograms
) -> Iterator[tuple[str, float | None, str | None]]:
    for pattern in patterns:
        if (percent := percent_in(pattern)) is None:
            continue
        for source in sources_in(result):
            for op in source.figures["latency"]:
                if matches(name := f"{source.prefix}latency.{op}.p{pattern.rpartition('.p')[2]}", pattern):
                    yield name, *histograms.percentile(source, op, percent)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)

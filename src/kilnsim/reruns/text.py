"""A rerun's verdict as text."""

from collections.abc import Iterator
from typing import Any

from kilnsim.reruns.differences import Difference
from kilnsim.reruns.verdict import Verdict
from kilnsim.results.text import printable

_HEADLINES = (
    *(f"latency.{op}.{name}_us" for op in ("read", "write") for name in ("mean", "p99")),
    *("host.iops", "write_amplification", "energy.total_j"),
)
_MOST_PLACES, _MOST_ROWS, _MOST_LISTED, _WIDEST = 6, 24, 12, 40
_CONTENT = {True: "as recorded", False: "CHANGED", None: "no digest was recorded"}


def verdict_text(verdict: Verdict) -> str:
    inputs = [f"{path} ({_CONTENT[is_same]})" for path, is_same in verdict.inputs.items()]
    paragraphs = [
        [_headline(verdict)],
        list(_differences(verdict)),
        _listed("Not as recorded:", verdict.changed) or _nothing_changed(verdict),
        _listed("Files used:", inputs),
        _listed("Not checked:", verdict.unknown),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _headline(verdict: Verdict) -> str:
    work = f"the {verdict.kind} in {verdict.folder}"
    if verdict.kind != "result":
        work = f"{verdict.runs_repeated:,} of the {verdict.runs:,} points of {work}"
    if verdict.agrees:
        return f"AGREES. Simulated {work} again: all {verdict.values_compared:,} values are the same."
    count = sum(verdict.values_differing.values())
    return (
        f"DIFFERS. Simulated {work} again: {count:,} of {verdict.values_compared:,} values are not the same."
    )


def _nothing_changed(verdict: Verdict) -> list[str]:
    if verdict.unknown:
        return ["Nothing that could be checked differs from the record."] * (not verdict.agrees)
    same = "Kilnsim, its compiled core and every input are as recorded."
    if verdict.agrees:
        return [same]
    return [
        same,
        "Most likely the stored files were changed after the run, or a plug-in does not act alike in every run.",
    ]


def _differences(verdict: Verdict) -> Iterator[str]:
    places = list(verdict.values_differing.items())
    for place, count in places[:_MOST_PLACES]:
        own = sorted((each for each in verdict.differences if each.place == place), key=_importance)
        shown = own[: _MOST_ROWS // max(2, min(len(places), _MOST_PLACES))]
        withheld = sum(each.cells for each in own if each.now is None)
        nulls = f" ({withheld:,} now null)" * bool(withheld)
        yield f"{place}: {count:,} {'value differs' if count == 1 else 'values differ'}{nulls}"
        width = max(len(each.field) for each in shown)
        for each in shown:
            change = "" if each.change is None else f" ({each.change * 100:+.3g}%)"
            more = f", and {each.cells - 1:,} more in that column" * (each.cells > 1)
            yield f"  {each.field:{width}}  stored {_shown(each.stored)}, now {_shown(each.now)}{change}{more}"
    if len(places) > _MOST_PLACES:
        yield f"... and {len(places) - _MOST_PLACES:,} more files or points, which --json lists"


def _importance(difference: Difference) -> tuple[bool, int]:
    field = difference.field
    return difference.now is None, _HEADLINES.index(field) if field in _HEADLINES else len(_HEADLINES)


def _shown(value: Any) -> str:
    text = "null" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _WIDEST else text[: _WIDEST - 3] + "..."


def _listed(title: str, items: list[str]) -> list[str]:
    rest = len(items) - _MOST_LISTED
    lines = items[:_MOST_LISTED] + [f"... and {rest:,} more, which --json lists"] * (rest > 0)
    return [title, *(f"  {line}" for line in lines)] if items else []

"""Repeats a comparison's points, and checks that its tables follow from them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError
from kilnsim.explore.comparisons.result import FILES, Comparison
from kilnsim.explore.execution.outcome import read_description
from kilnsim.reruns.points import Choice, repeat_points, stored_point
from kilnsim.reruns.session import Session
from kilnsim.support.outputs import Output, check_folder, prepare_outputs

_DESCRIPTION, _PAPER = "comparison.json", "paper"
_LABELS = ("workload", "swept", "value", "name")


def repeat_comparison(session: Session, choice: Choice, out: Path | None) -> tuple[int, int]:
    """How many points it has, and how many of them were repeated."""
    folder = session.folder
    if out:
        if not choice.is_of_all:
            raise InputError(
                "a comparison's tables need all its points: leave out --out, or --point and --sample"
            )
        check_folder(out, "comparison")
        prepare_outputs(Output(out / name, kind) for name, kind in FILES.items())
    description = read_description(folder / _DESCRIPTION)
    stored, labels = Comparison.load(folder), dict(_points_in(description))
    for failure in stored.failures:
        session.findings.unknown.add(f"Not repeated, since it has no record: {failure}")
    chosen = {key: labels[key] for key in choice.among(list(labels))}
    keys = repeat_points(session, chosen, choice, out or session.scratch / "repeated")

    (rebuilt := session.scratch / "tables").mkdir()
    stored.write_tables(rebuilt)
    session.compare_files(rebuilt, FILES)
    if (folder / _PAPER).is_dir():
        _check_paper(session, stored, rebuilt)
    if out and all(stored_point(out, key)[0].status == "ok" for key in keys.values()):
        _write_repeated(session, description, keys, out)
    return len(labels), len(keys)


def _check_paper(session: Session, stored: Comparison, rebuilt: Path) -> None:
    if not session.findings.differences.is_strict:
        session.findings.unknown.add(
            f"The tables in {_PAPER}/, which another Kilnsim may have worded otherwise"
        )
        return
    from kilnsim.report.paper import write_paper

    files = write_paper(stored, rebuilt / _PAPER, figures=())
    session.compare_files(rebuilt, (f"{_PAPER}/{file.name}" for file in files))


def _points_in(node: Any, names: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each key, with the workload, the swept value and the variant that it stands under."""
    if isinstance(node, list):
        for each in node:
            yield from _points_in(each, names)
    elif isinstance(node, dict) and not node.get("failure"):
        own = (*names, *(str(node[name]) for name in _LABELS if node.get(name) is not None))
        for number, key in enumerate(node["points"] if isinstance(node.get("points"), list) else (), 1):
            yield key, f"{', '.join(own)}, run {number}"
        yield from _points_in(node.get("cases") or node.get("variants"), () if "cases" in node else own)


def _write_repeated(
    session: Session, description: Mapping[str, Any], keys: Mapping[str, str], out: Path
) -> None:
    """The tables of the repeated points, which are in `out` under their new `keys`."""
    text = re.sub(r'(?<=")[0-9a-f]+(?=")', lambda key: keys.get(key[0], key[0]), json.dumps(description))
    (staged := session.scratch / "staged").mkdir()
    (staged / _DESCRIPTION).write_text(text)
    (staged / "points").symlink_to((out / "points").absolute())
    (repeated := Comparison.load(staged)).write_tables(out)
    if (session.folder / _PAPER).is_dir():
        from kilnsim.report.paper import write_paper

        drawn = {file.suffix[1:] for file in (session.folder / _PAPER).glob("bars-*")}
        write_paper(repeated, out / _PAPER, figures=sorted(drawn & {"pdf", "png", "svg"}))

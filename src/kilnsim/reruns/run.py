"""Repeats whatever a folder holds."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from kilnsim.errors import InputError, KilnsimWarning, warn
from kilnsim.policies.plugins import PluginsLike, shown
from kilnsim.reruns.comparisons import repeat_comparison
from kilnsim.reruns.points import Choice
from kilnsim.reruns.session import Session
from kilnsim.reruns.single import repeat_result
from kilnsim.reruns.sweeps import repeat_sweep
from kilnsim.reruns.text import verdict_text
from kilnsim.reruns.verdict import Verdict
from kilnsim.support.outputs import scratch_folder
from kilnsim.support.progress import ShowProgress, no_progress

_KINDS = ("result", "comparison", "sweep")
_MOST_SUGGESTED = 5


class Rerun(Verdict):
    """`agrees` is the verdict, `differences` has the values that differ, and `changed` what may be why."""

    def __str__(self) -> str:
        return verdict_text(self)


def rerun(
    folder: str | Path,
    *,
    inputs: Iterable[str | Path] | str | Path = (),
    plugins: PluginsLike = None,
    points: Iterable[str] | str = (),
    sample: int | None = None,
    sample_seed: int = 1,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ShowProgress = no_progress,
) -> Rerun:
    """Simulates a stored result, comparison or sweep again from its own record, and compares every value.

    `inputs` are files or folders in which to look for its traces, beside those near `folder`.
    `plugins` are the files of code that it may run.
    `points` (keys, or "pareto") and a random `sample` of so many limit it to a part of a comparison or a sweep.
    `out` gets the new results. Nothing in `folder` is changed.
    """
    folder, kind = _stored_in(Path(folder).expanduser())
    if sample is not None and sample < 1:
        raise InputError(f"sample is {sample}: give 1 or more")
    choice = Choice(
        [points] if isinstance(points, str) else list(points), sample, sample_seed, jobs, scheduler
    )
    if kind == "result" and (not choice.is_of_all or jobs or scheduler):
        raise InputError(f"{folder} holds one run: --point, --sample, --jobs and --scheduler are for several")
    out = Path(out).expanduser() if out else None
    if out:
        _check_apart(folder, out)
    # The stored run had its warnings when it was made, and those about its files' wording no longer apply.
    with scratch_folder() as scratch, warnings.catch_warnings(action="ignore", category=KilnsimWarning):
        session = Session(
            folder, [inputs] if isinstance(inputs, str | Path) else inputs, plugins, scratch, progress
        )
        runs = 1, 1
        if kind == "result":
            repeat_result(session, out)
        else:
            runs = (repeat_sweep if kind == "sweep" else repeat_comparison)(session, choice, out)
    for path in session.code.unused if choice.is_of_all else ():  # a point that was left out may name it
        warn(f"the record does not name the plug-in {shown(path)}, so it takes no part")
    findings, differences = session.findings, session.findings.differences
    findings.unknown.add_names("Fields that were not stored", sorted(differences.new_fields))
    return Rerun(
        folder,
        kind,
        *runs,
        differences.compared,
        dict(differences.by_place),
        differences.found,
        findings.changed.sentences(),
        findings.unknown.sentences(),
        findings.inputs,
    )


def _stored_in(path: Path) -> tuple[Path, str]:
    folder = path.parent if path.is_file() and path.name in (f"{kind}.json" for kind in _KINDS) else path
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder: give the --out of a run, a comparison or a sweep")
    for kind in (kind for kind in _KINDS if (folder / f"{kind}.json").exists()):
        return folder, kind
    below = sorted(
        str(file.parent)
        for depth in ("*", "*/*")
        for kind in _KINDS
        for file in folder.glob(f"{depth}/{kind}.json")
    )
    advice = f"give one of {', '.join(below[:_MOST_SUGGESTED])}" if below else "give the --out of one"
    raise InputError(f"{folder} holds no run, comparison or sweep: {advice}")


def _check_apart(folder: Path, out: Path) -> None:
    """An output follows a link that stands in its place."""
    places = [out, *(out.iterdir() if out.is_dir() else ())]
    linked = (place for place in places if place is out or place.is_symlink())
    if any(place.resolve().is_relative_to(folder.resolve()) for place in linked):
        raise InputError(f"--out {out} would change {folder}, which is being checked: choose another place")

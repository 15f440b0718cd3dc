"""Finds studies, runs them side by side, and writes their pages."""

import dataclasses
import json
import multiprocessing
import os
import runpy
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError, UnsavedError, suggestion
from kilnsim.explore.studies import headlines
from kilnsim.explore.studies.grades import Published
from kilnsim.explore.studies.study import Claim, Study
from kilnsim.support.files import bundled
from kilnsim.support.outputs import Content, Output, kinds, prepare_outputs, write_together
from kilnsim.support.progress import ShowProgress, no_progress


def study_files() -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in sorted(bundled("validation").glob("[a-z]*.py"))}


def validate(
    names: Sequence[str],
    folder: Path,
    *,
    traces: Path | None = None,
    exact_only: bool = False,
    progress: ShowProgress = no_progress,
) -> list[Study]:
    known = study_files()
    for name in set(names) - known.keys():
        raise InputError(f"there is no study {name}; {suggestion(name, known)}")
    if traces and not traces.is_dir():
        raise InputError(f"--traces {traces} is not a folder")
    wanted = [Study(name, folder, traces, exact_only) for name in dict.fromkeys(names or known)]
    if not exact_only:
        prepare_outputs([*(output for study in wanted for output in _outputs(study)), *_summary(folder)])

    done: dict[str, Study] = {}
    unsaved = []
    workers = min(len(wanted), os.cpu_count() or 1)
    # Ctrl-C is left to this process, which then ends the workers.
    with multiprocessing.get_context("spawn").Pool(
        workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    ) as pool:
        finished = pool.imap_unordered(_with_its_warnings, wanted)
        while left := [study.name for study in wanted if study.name not in done]:
            progress(", ".join(left), len(done) / len(wanted))
            try:
                study, raised = finished.next(timeout=1)
            except multiprocessing.TimeoutError:
                continue
            done[study.name] = study
            if not exact_only and not study.lacks:
                try:
                    _save(study)
                except InputError as error:
                    unsaved.append(f"{error}, so the study {study.name} was not written")
            for warning in raised:
                warnings.warn(warning, stacklevel=2)
    studies = [done[study.name] for study in wanted]
    if unsaved:
        raise UnsavedError("; ".join(unsaved), studies)
    return studies


def _outputs(study: Study) -> list[Output]:
    """Its page, its claims, and whatever has a name that one of its plots could have."""
    longer = tuple(f"{name}-" for name in study_files() if name.startswith(f"{study.name}-"))
    plots = [path for path in study.folder.glob(f"{study.name}-*.png") if not path.name.startswith(longer)]
    return [
        Output(study.folder / f"{study.name}.md", kinds.STUDY_PAGE),
        Output(study.folder / f"{study.name}.json", kinds.STUDY_CLAIMS),
        *(Output(path, kinds.STUDY_PLOT) for path in plots),
    ]


def _save(study: Study) -> None:
    page, claims, *earlier_plots = _outputs(study)
    files: dict[Output, Content] = dict.fromkeys(earlier_plots)
    files |= {Output(study.folder / name, kinds.STUDY_PLOT): png for name, png in study.plots.items()}
    document = {"format_version": 1, "claims": [as_dict(claim) for claim in study.claims]}
    write_together(files | {page: _page(study), claims: json.dumps(document, indent=1) + "\n"})
    if any(claim.headline for claim in study.claims):
        _save_headlines(study.folder)


def _summary(folder: Path) -> list[Output]:
    return [
        Output(folder / "headlines.md", kinds.STUDY_PAGE),
        Output(folder / headlines.PICTURE, kinds.STUDY_PLOT),
    ]


def _save_headlines(folder: Path) -> None:
    files = (folder / f"{name}.json" for name in study_files())
    found = headlines.stored_headlines(f for f in files if f.is_file() and kinds.STUDY_CLAIMS.matches(f))
    page, picture = _summary(folder)
    write_together({page: headlines.page(found), picture: headlines.picture(found)})


def _with_its_warnings(study: Study) -> tuple[Study, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as raised:
        return _run_study(study), [each.message for each in raised]


def _run_study(study: Study) -> Study:
    file = study_files()[study.name]
    sys.path.append(str(file.parent))  # for the modules that studies share, whose names start with _
    module = runpy.run_path(str(file))
    module["run"](study)
    if study.exact_only or study.lacks:
        study.claims = [claim for claim in study.claims if claim.kind == "exact"]
    study.introduction = module["__doc__"]
    return study


def as_dict(claim: Claim) -> dict[str, Any]:
    return {
        key: value
        for key, value in dataclasses.asdict(claim).items()
        if value
        or key not in ("cause", "by_seed", "published_range")
        or (key, claim.status) == ("cause", "differs")
    }


def row(claim: Claim) -> list[str]:
    published = "-" if claim.published is None else f"{claim.published:,.7g}"
    if claim.published_range:
        published = str(Published(*claim.published_range))
    name = claim.claim + " (headline)" * claim.headline
    return [name, claim.kind, published, f"{claim.measured:,.7g}", claim.bar, claim.status, claim.grade]


def _page(study: Study) -> str:
    command = f"kilnsim validate {study.name}{' --traces DIR' if study.traces else ''}"
    rows = [["claim", "kind", "published", "measured", "tolerance", "status", "grade", "cause"], ["---"] * 8]
    rows += [[*row(claim), claim.cause or ""] for claim in study.claims]
    parts = [
        f"# Study: {study.name}",
        study.introduction.strip(),
        f"Written by `{command}`.",
        "\n".join(f"| {' | '.join(cells)} |" for cells in rows),
        *study.notes,
        *(f"![{plot}]({plot})" for plot in study.plots),
    ]
    return "\n\n".join(parts) + "\n"

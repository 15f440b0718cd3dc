"""`kilnsim rerun`."""

import sys
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.explore import Jobs, Scheduler
from kilnsim.cli.parsing import Argument, Option
from kilnsim.reruns.run import rerun as repeat
from kilnsim.support.progress import progress_bar


def rerun(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of a run, a comparison or a sweep.")],
    inputs: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A trace or saved device that it read, or a folder to search for them."),
    ] = None,
    plugins: options.Plugins = None,
    points: Annotated[
        list[str] | None,
        Option("--point", metavar="KEY|pareto", help="Repeat only this point, or those on the Pareto front."),
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Repeat only N points, drawn at random.")] = None,
    sample_seed: Annotated[int, Option(help="Another seed draws other points.")] = 1,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the new results here.")] = None,
    as_json: options.AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Repeat stored results from their own record, and say whether they agree. Exits with 1 if they differ."""
    with progress_bar() as progress:
        verdict = repeat(
            folder,
            inputs=inputs or (),
            plugins=plugins,
            points=points or (),
            sample=sample,
            sample_seed=sample_seed,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    print(verdict.to_json() if as_json else verdict)
    if not verdict.agrees:
        sys.exit(1)

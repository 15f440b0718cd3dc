"""`kilnsim validate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Option
from kilnsim.errors import RunError, warn
from kilnsim.support.progress import progress_bar


def validate(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[STUDY]...", help="The studies to run, such as theory. By default all are run."),
    ] = None,
    traces: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of real traces, with a subfolder for each format.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the tables and plots go.")] = Path("results"),
    exact: Annotated[bool, Option("--exact", help="Check only the exact claims, and write nothing.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare the model with formulas, papers, peers and measurements."""
    from kilnsim.explore.studies import runner
    from kilnsim.results.text import table

    with progress_bar() as progress:
        studies = runner.validate(names or [], out, traces=traces, exact_only=exact, progress=progress)
    for study in studies:
        if study.lacks:
            warn(f"the study {study.name} was not run, for lack of {study.lacks}")
    studies = [study for study in studies if study.claims]
    claims = [claim for study in studies for claim in study.claims]
    if as_json:
        print(json.dumps([runner.as_dict(claim) for claim in claims], indent=2))
    else:
        for study in studies:
            heading = [study.name, "kind", "published", "measured", "tolerance", "status", "grade"]
            causes = [f"{claim.claim}: {claim.cause}" for claim in study.claims if claim.cause]
            print(*table([heading, *map(runner.row, study.claims)]), *causes, "", sep="\n")
    if not exact:
        print(f"Tables and plots are in {out}", file=sys.stderr)
    if unexplained := [claim.claim for claim in claims if claim.status == "differs" and not claim.cause]:
        raise RunError(f"these claims should hold and do not: {'; '.join(unexplained)}")

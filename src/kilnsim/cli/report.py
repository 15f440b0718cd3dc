"""`kilnsim report`."""

from pathlib import Path
from typing import Annotated

from kilnsim.cli.parsing import Argument, Option
from kilnsim.explore.comparisons.result import Comparison
from kilnsim.report import write_report


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of a run, a comparison or a sweep.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write it, in place of DIR/report.html.")
    ] = None,
    figures: Annotated[
        list[str] | None,
        Option(metavar="svg|pdf|png", help="Also write each figure, in figures/ beside the report."),
    ] = None,
    workload: Annotated[
        str | None, Option(metavar="LABEL", help="Of a comparison: show only this workload, in detail.")
    ] = None,
) -> None:
    """Show results in one HTML file that needs no network."""
    source = Comparison.load(folder)[workload] if workload else folder
    print(write_report(source, out or folder / "report.html", figures=figures or []))

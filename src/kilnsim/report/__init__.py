"""A run, a comparison or a sweep as one HTML file, and as figures for a paper."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kilnsim.errors import InputError
from kilnsim.report.formats import checked_formats
from kilnsim.results.result import Result
from kilnsim.support.outputs import Output, kinds, prepare_outputs, write_together

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kilnsim.explore.comparisons.result import Comparison
    from kilnsim.explore.sweeps.result import Sweep
    from kilnsim.report.content import Page

Source: TypeAlias = "str | Path | Result | Comparison | Sweep"


def figures(source: Source) -> "dict[str, Figure]":
    """The report's Matplotlib figures by name, to change or to save."""
    return {chart.name: chart.figure for chart in _page(source).charts()}


def write_report(source: Source, path: str | Path | None = None, *, figures: Iterable[str] = ()) -> Path:
    """`source` is a result, a comparison or a sweep, or its folder, whose report.html is the default `path`.

    `figures` are formats among svg, pdf and png. Each figure is written in them, to figures/ beside the report.
    """
    formats = checked_formats(figures)
    if path is None:
        if not isinstance(source, str | Path):
            raise InputError("give the path of the HTML file to write")
        path = Path(source, "report.html")
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is an HTML file: end the name {path} in .html")

    from kilnsim.report.drawing import rendered
    from kilnsim.report.html import as_html

    page = _page(source)
    files = {
        Output(path.parent / "figures" / f"{chart.name}.{kind}", kinds.FIGURE): (chart.figure, kind)
        for chart in page.charts()
        for kind in formats
    }
    report = Output(path, kinds.REPORT)
    prepare_outputs([report, *files])
    drawn = {file: rendered(figure, kind) for file, (figure, kind) in files.items()}
    write_together({report: as_html(page), **drawn})
    return path


def _page(source: Source) -> "Page":
    from kilnsim.explore.comparisons.result import Comparison
    from kilnsim.report.comparison_page import comparison_page
    from kilnsim.report.drawing import style
    from kilnsim.report.run_page import run_page
    from kilnsim.report.sweep_page import sweep_page

    loaded = _load(Path(source)) if isinstance(source, str | Path) else source
    with style():
        if isinstance(loaded, Result):
            return run_page(loaded)
        return comparison_page(loaded) if isinstance(loaded, Comparison) else sweep_page(loaded)


def _load(folder: Path) -> "Result | Comparison | Sweep":
    from kilnsim.explore.comparisons.result import Comparison
    from kilnsim.explore.sweeps.result import Sweep

    loaders: dict[str, type[Result | Comparison | Sweep]] = {
        "result.json": Result,
        "comparison.json": Comparison,
        "sweep.json": Sweep,
    }
    if folder.name in loaders:
        raise InputError(f"give the folder that holds {folder.name}: {folder.parent}")
    found = [name for name in loaders if (folder / name).is_file()]
    if not found:
        raise InputError(f"{folder} holds no results: give the --out folder of run, compare or sweep")
    if len(found) > 1:
        raise InputError(f"{folder} holds both {' and '.join(found)}: give each command a folder of its own")
    return loaders[found[0]].load(folder)

"""A comparison as what a paper prints: figures that fit a column, and tables in LaTeX and Markdown."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from kilnsim.errors import InputError, each_warning_once, suggestion
from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.metrics import check_metric
from kilnsim.explore.comparisons.ratios import Ratios
from kilnsim.report.drawing import rendered, style
from kilnsim.report.formats import COLUMN, checked_formats, checked_width
from kilnsim.report.paper import latex, markdown
from kilnsim.report.paper.bars import bars
from kilnsim.report.paper.contents import paper_charts, paper_tables
from kilnsim.report.paper.sensitivity import sensitivity
from kilnsim.report.paper.tails import tails
from kilnsim.support.outputs import Content, Output, kinds, prepare_outputs, write_together


def plot_bars(comparison: Cases, metric: str, *, normalise: bool = True, width: float = COLUMN) -> Figure:
    """Each variant's ratio to the baseline under each workload, and the geometric means; or else the values.

    `metric` is any field of the results, whether or not the comparison named it. `width` is in inches.
    """
    check_metric(metric, comparison.unswept)
    with style():
        return bars(comparison, Ratios(comparison, metric), checked_width(width), normalise=normalise).figure


def plot_tail(comparison: Cases, op: str = "read", *, width: float = COLUMN) -> Figure:
    """The percentiles of the latency of `op`, read or write, in a panel for each workload that has such requests."""
    with style():
        if not (chart := tails(comparison, op, checked_width(width))):
            raise InputError(
                f"no run has timed requests of the kind {op!r}: choose read or write, as the runs have"
            )
        return chart.figure


def plot_sensitivity(comparison: Cases, key: str, metric: str, *, width: float = COLUMN) -> Figure:
    """A metric against a swept key: its values under one workload, or the geometric mean of its ratios under several."""
    if key not in comparison.swept:
        hint = (
            suggestion(key, comparison.swept)
            if comparison.swept
            else f"give compare sweep={{{key!r}: [...]}}"
        )
        raise InputError(f"the comparison did not sweep {key}; {hint}")
    check_metric(metric, comparison.cases)
    with style():
        return sensitivity(comparison, Ratios(comparison, metric, key), checked_width(width)).figure


def write_paper(
    comparison: Cases, folder: str | Path, *, figures: Iterable[str] = ("pdf",), width: float = COLUMN
) -> list[Path]:
    """Writes every figure, in those of the formats pdf, png and svg, and every table. Gives the files' paths."""
    folder, formats = Path(folder), checked_formats(figures)
    with style():
        charts = paper_charts(comparison, checked_width(width)) if formats else []
    tables = paper_tables(comparison)
    caveats = comparison.caveats()
    texts = {
        "evaluation.tex": latex.document(caveats, list(tables), charts if {"pdf", "png"} & {*formats} else [])
    }
    for name, own in tables.items():
        texts |= {f"{name}.tex": latex.tables(own, name, width), f"{name}.md": markdown.tables(own)}
    files: dict[Output, Content] = {
        Output(folder / name, kinds.PAPER_TEXT): kinds.sealed(text, Path(name).suffix)
        for name, text in texts.items()
    }
    drawn = {
        Output(folder / f"{chart.name}.{kind}", kinds.FIGURE): (chart.figure, kind)
        for chart in charts
        for kind in formats
    }
    prepare_outputs([*files, *drawn])
    with each_warning_once():
        files |= {output: rendered(figure, kind) for output, (figure, kind) in drawn.items()}
    write_together(files)
    return [output.path for output in files]

"""Totals that are made of parts: energy, and write amplification."""

from collections.abc import Callable, Mapping

from kilnsim.report.content import Chart
from kilnsim.report.drawing import COLOURS, legend, name_rows, panels, plain_numbers, stack
from kilnsim.report.latency import Variants
from kilnsim.report.means import mean_parts
from kilnsim.results.result import Result
from kilnsim.results.wording import cell_text, part_name


def energy(variants: Variants) -> Chart | None:
    def parts(result: Result) -> dict[str, float]:
        return {
            key.removesuffix("_j"): joules for key, joules in result["energy"].items() if key != "total_j"
        }

    return _shares(variants, parts, "energy", "energy (J)", "Where the energy goes.")


def amplification_by_cause(variants: Variants) -> Chart | None:
    return _shares(
        variants,
        lambda result: result["write_amplification_by_cause"],
        "amplification-by-cause",
        "bytes programmed for each that the host wrote",
        "Why flash is programmed. Data that is still in NVM or battery-backed RAM at the end is not counted.",
    )


def _shares(
    variants: Variants,
    parts_of: Callable[[Result], Mapping[str, float | None]],
    name: str,
    axis: str,
    caption: str,
) -> Chart | None:
    rows = {
        variant: {part_name(part): mean for part, mean in mean_parts(list(map(parts_of, results))).items()}
        for variant, results in variants.items()
    }
    totals = {part: sum(row.get(part, 0) for row in rows.values()) for row in rows.values() for part in row}
    parts = sorted(
        (part for part in totals if totals[part]), key=lambda part: (part != "host", -totals[part])
    )
    if not parts:
        return None
    figure, (axes,) = panels(1, 0.1 + 0.2 * (len(rows) if len(rows) > 1 else len(parts)))
    if len(rows) > 1:
        legend(figure, stack(axes, rows, parts))
    else:
        sizes = [totals[part] for part in parts]
        bars = axes.barh(range(len(parts)), sizes, 0.68, color=COLOURS[0])
        words = [f"{cell_text(size)} ({size / sum(sizes):.1%})" for size in sizes]
        axes.bar_label(bars, words, padding=3, fontsize=7)
        axes.set_xlim(0, 1.2 * max(sizes))
        name_rows(axes, parts)
        plain_numbers(axes.xaxis)
    axes.set_xlabel(axis)
    return Chart(name, caption, figure)

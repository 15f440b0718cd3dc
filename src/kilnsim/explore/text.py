"""Comparisons and sweeps as text for a terminal."""

import math
from typing import TYPE_CHECKING, Any

from kilnsim.explore.point import PLAIN, is_scheme_axis
from kilnsim.summary import printable, table

if TYPE_CHECKING:
    from kilnsim.explore.comparison import Comparison, Statistics
    from kilnsim.explore.sweep import Sweep

_HEADLINES = {
    "host.iops": "IOPS",
    "latency.read.mean_us": "read mean (us)",
    "latency.read.p99_us": "read p99 (us)",
    "latency.write.mean_us": "write mean (us)",
    "latency.write.p99_us": "write p99 (us)",
    "latency.all.p999_us": "p99.9 of all (us)",
    "write_amplification": "write amplification",
    "nand.erases": "erases",
    "energy.total_j": "energy (J)",
    "lifetime.days_left": "lifetime left (days)",
    "nvm.resident_bytes": "bytes still in NVM",
    "ram.resident_bytes": "bytes still in RAM",
    "schemes.pram-log.resident_bytes": "bytes still in the log",
    "power_loss.mount.time_s": "mount (s)",
    "verify.reads_checked": "reads verified",
}
_LIFETIME = {"host.bytes_written": "bytes written", "simulated_s": "lasted (s)"}
_MOST_ROWS, _MOST_REASONS = 30, 5


def comparison_text(comparison: "Comparison") -> str:
    statistics, seeds = comparison.statistics, comparison.seeds
    headlines = _HEADLINES | (_LIFETIME if "until" in comparison.results[PLAIN][0]["workload"] else {})
    rows = [["", *statistics]]
    for figure, label in headlines.items():
        cells = [each.get(figure) for each in statistics.values()]
        if any(cells):
            rows.append([label, *(_mean(cell) if cell else "-" for cell in cells)])
        if any(changes := [_change(cell, cells[0]) for cell in cells]):
            rows.append(["", *changes])
    which = f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds)} seeds"
    note = (
        "Percentages are changes from the plain device. --seeds 5 adds confidence intervals."
        if len(seeds) == 1
        else f"± is the {comparison.confidence:.0%} interval. Percentages are changes from the plain device, paired "
        "by seed;\n* marks those whose interval leaves out 0."
    )
    title = printable(f"{comparison.workload} on {comparison.device}, {which}")
    return "\n".join([title, "", *table(rows), "", note, *map(printable, comparison.caveats())])


def _mean(cell: "Statistics") -> str:
    mean, high = cell["mean"] or 0, cell["high"]
    return _number(mean) + ("" if high is None else f" ± {_number(high - mean, 2)}")


def _change(cell: "Statistics | None", plain: "Statistics | None") -> str:
    if not cell or not plain or cell["change"] is None:
        return ""
    low, high = cell["difference_low"], cell["difference_high"]
    if low is None or high is None:
        return f"{cell['change']:+.1%}"
    margin = (high - low) / 2 / abs(plain["mean"] or 1)
    return f"{'* ' * (low > 0 or high < 0)}{cell['change']:+.1%} ± {margin:.1%}"


def _number(value: float, digits: int = 4) -> str:
    if not value or not 1e-3 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return (
        f"{value:,.{0 if value.is_integer() else max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    )


def sweep_text(sweep: "Sweep") -> str:
    points = sweep.table
    counts = points["status"].value_counts().sort("count", "status", descending=[True, False])
    lines = [
        f"{points.height:,} points: {', '.join(f'{count:,} {status}' for status, count in counts.iter_rows())}"
        + (f". {sweep.reused:,} were there already" if sweep.reused else ""),
    ]
    reasons = points.filter(points["status"] != "ok").group_by("status", "reason", maintain_order=True).len()
    lines += [
        printable(f"  {count:,} {status}: {reason}")
        for status, reason, count in reasons.head(_MOST_REASONS).iter_rows()
    ]
    if reasons.height > _MOST_REASONS:
        lines.append(f"  and {reasons.height - _MOST_REASONS:,} more reasons")
    if sweep.constraints:
        designs = sweep.designs
        limits = " and ".join(map(str, sweep.constraints))
        lines.append(printable(f"{designs['feasible'].sum():,} of {designs.height:,} designs have {limits}"))
    if (front := sweep.pareto).height:
        labels = list(
            dict.fromkeys("with" if is_scheme_axis(name) else name for name in sweep.varied if name != "seed")
        )
        names = list(dict.fromkeys([*(labels or ["device"]), *sweep.objectives]))
        rows = [
            [_cell(value, name in labels) for name, value in row.items()]
            for row in front[names].head(_MOST_ROWS).to_dicts()
        ]
        lines += [
            "",
            f"The Pareto front has {front.height:,} of {sweep.designs.height:,} designs:",
            *table([names, *rows]),
        ]
        lines += [f"and {front.height - _MOST_ROWS:,} more, in pareto.csv"] * (front.height > _MOST_ROWS)
    return "\n".join(
        [
            *lines,
            "",
            printable(f"The table is {sweep.folder / 'results.csv'}, and results.parquet beside it."),
        ]
    )


def _cell(value: Any, is_label: bool) -> str:
    return (
        "-" if value is None else str(value) if is_label or not isinstance(value, float) else _number(value)
    )

"""Numbers and the names of metrics, as a reader wants them."""

import math
import re

from kilnsim.results.percentiles import percent_in
from kilnsim.results.table import Cell, Table

HEADLINE = (
    *(f"latency.{op}.{figure}_us" for op in ("read", "write") for figure in ("mean", "p99")),
    "host.iops",
    "total_time_s",
    "write_amplification",
    "energy.total_j",
    "lifetime.host_bytes_left",
)
_NAMES = {
    "host.iops": "IOPS",
    "host.read_iops": "read IOPS",
    "host.write_iops": "write IOPS",
    "total_time_s": "total time (s)",
    "host.bytes_written": "bytes written",
    "host.mb_per_s": "throughput (MB/s)",
    "host.read_mb_per_s": "read throughput (MB/s)",
    "host.write_mb_per_s": "write throughput (MB/s)",
    "write_amplification": "write amplification",
    "nand.erases": "block erases",
    "nand.programs": "page programs",
    "nand.reads": "page reads",
    "cleaning.victims": "GC victims",
    "cleaning.units_moved": "GC copies",
    "wear.max_erases": "most P/E cycles of a block",
    "errors.mean_raw_bit_error_rate": "mean RBER",
    "errors.read_retries": "read retries",
    "max_slowdown": "maximum slowdown",
    "weighted_speedup": "weighted speedup",
    "energy.total_j": "energy (J)",
    "lifetime.days_left": "projected lifetime (days)",
    "lifetime.host_bytes_left": "projected lifetime (bytes written)",
}
_OF_EACH = re.compile(r"(?:flows|apps)\.\*\.(.+)")
_LATENCY = re.compile(r"latency\.(\w+)\.(.+)_us")
_PARTS = {
    "cleaning": "garbage collection",
    "host_cleaning": "the host's garbage collection",
    "tables": "L2P table",
    "migration": "migration out of SLC mode",
    "read_modify_write": "read-modify-write",
}


def figure_name(key: str) -> str:
    if each := _OF_EACH.fullmatch(key):
        key = each[1]
    if latency := _LATENCY.fullmatch(key):
        op, statistic = latency.groups()
        statistic = f"p{percent}" if (percent := percent_in(key)) else statistic.replace("_", " ")
        return " ".join([statistic, *[op] * (op != "all"), "latency (µs)"])
    return _NAMES.get(key, key)


def without_unit(name: str) -> str:
    return re.sub(r" \([^()]*\)$", "", name)


def capitalised(text: str) -> str:
    """A percentile and a field's own name keep their spelling."""
    return text if re.match(r"p\d|\S*[._]\S", text) else text[:1].upper() + text[1:]


def part_name(part: str) -> str:
    """Of a cause of programs, or a use of energy."""
    return _PARTS.get(part, part.replace("_", " "))


def cell_text(value: Cell) -> str:
    if value is None:
        return "-"
    if isinstance(value, tuple):
        return f"{value[0]} ({value[1]})"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or 999.95 <= abs(value) < 1e15 else f"{value:.4g}"


def text_rows(table: Table) -> list[list[str]]:
    """The header first."""
    return [[cell_text(cell) for cell in row] for row in (table.header, *table.rows)]


def short_number(value: float) -> str:
    """For an axis."""
    power = min(5, int(math.log10(abs(value)) // 3)) if abs(value) >= 1e5 else 0
    return f"{value / 1000**power:,.6g}{('', 'k', 'M', 'G', 'T', 'P')[power]}"


def with_margin(mean: float | None, margin: float | None) -> str:
    return cell_text(mean) + (f" ± {cell_text(float(f'{margin:.2g}'))}" if margin else "")


def time_text(nanoseconds: float) -> str:
    power = min(3, int(math.log10(max(1, nanoseconds)) // 3))
    return f"{cell_text(nanoseconds / 1000**power)} {('ns', 'µs', 'ms', 's')[power]}"

"""The trace formats, one reader a module, and how a file's format is recognised."""

import re
from importlib import import_module

from kilnsim.errors import InputError
from kilnsim.traces.formats.format import Format
from kilnsim.traces.source import Source

NAMES = (
    "nexus5", "msr", "ascii-ns", "disksim-ms", "ascii-ms-bytes", "blkparse", "blktrace", "ftrace", "perfetto",
    "most", "fiu", "fio", "spc", "alibaba", "tencent", "systor", "wpa", "csv", "parquet",
)  # fmt: skip

_LOOK_ALIKES = {
    "ascii-ns": "nanoseconds and sectors, as MQSim and SSDsim take",
    "disksim-ms": "milliseconds and sectors",
    "ascii-ms-bytes": "milliseconds and bytes",
}
_SAMPLED_LINES, _SAMPLED_LENGTH = 100, 1000


def named(name: str) -> Format:
    if name.lower() not in NAMES:
        raise InputError(f"unknown trace format {name!r}; --format takes {', '.join(NAMES)}")
    found: Format = import_module(f"{__name__}.{name.lower().replace('-', '_')}").FORMAT
    return found


def recognise(source: Source) -> Format:
    formats = [named(name) for name in NAMES]
    for format in formats:
        if format.is_binary_start and format.is_binary_start(source.head):
            return format
    lines = [text for line in source.head_lines if (text := line.replace('"', "").strip(" \t,;"))]
    if not lines:
        raise InputError(f"{source.name} is empty")
    lines = [line[:_SAMPLED_LENGTH] for line in lines[:_SAMPLED_LINES]]
    for format in formats:
        if format.banner and any(map(re.compile(format.banner, re.IGNORECASE).match, lines)):
            return format
    matches = {format.name: _matching_lines(format, lines) for format in formats}
    most = max(matches.values())
    if not most:
        raise InputError(
            f"cannot recognise the format of {source.name}. Has a spreadsheet respelled its numbers? "
            f"Name the format with --format to see the fault: {', '.join(NAMES)}"
        )
    best = [name for name, count in matches.items() if count == most]
    if len(best) > 1:
        choices = (
            f"--format {name}" + (f" ({_LOOK_ALIKES[name]})" if name in _LOOK_ALIKES else "") for name in best
        )
        raise InputError(f"nothing in {source.name} says which of these it is. Choose: {'; '.join(choices)}")
    return named(best[0])


def _matching_lines(format: Format, lines: list[str]) -> int:
    if format.record is None:
        return 0
    # A run of separators is taken whole: trying each way to split it can take hours.
    pattern = re.compile(format.record.replace(" ", r"(?<![\s,;|])[\s,;|]++"), re.IGNORECASE)
    # Data frame libraries save whole numbers as "4096.0".
    return sum(
        bool(pattern.fullmatch(line) or pattern.fullmatch(re.sub(r"\.0\b", "", line))) for line in lines
    )

"""A drive's own counts of what it has written to flash, as nvme-cli and smartctl print them, in text or JSON."""

import re
from pathlib import Path

from kilnsim.errors import InputError, warn
from kilnsim.support.files import read_document

_COUNT = r"(\d{1,3}(?:[,.'\u00a0\u202f]\d{3})+|\d+)"  # some versions group the digits by the locale
_OCP = r"physical[ _]media[ _]units[ _]written"


def _attribute(name: str) -> list[str]:
    """A SMART attribute's raw value: the last of its row, or in JSON."""
    return [rf'"{name}".*?"raw"\s*:\s*\{{\s*"value"\s*:\s*(\d+)', rf"\b{name} [^\n]*[ \t](\d+)\s*$"]


def _of_intel(name: str) -> list[str]:
    return [rf'"{name}"\s*:\s*\{{[^}}]*"raw"\s*:\s*(\d+)', rf"\b{name} [^\n]*[ \t](\d+)\s*$"]


_PATTERNS = {
    "media bytes": [
        rf'"{_OCP}"\s*:\s*\{{[^}}]*"lo"\s*:\s*"?(\d+)',
        rf"{_OCP}\s*-\s*0\s+(\d+)\s*$",  # in two halves of 64 bits
        rf'{_OCP}"?\s*:\s*"?{_COUNT}"?,?\s*$',
    ],
    "media units": [*_of_intel("nand_bytes_written"), *_attribute("NAND_Writes_32MiB")],
    "host units": [*_of_intel("host_bytes_written"), *_attribute("Host_Writes_32MiB")],
    "own pages": _attribute("(?:FTL|Bckgnd)_Program_Page_(?:Count|Cnt)"),
    "host pages": _attribute("Host_Program_Page_Count"),
}


def read_counters(path: Path) -> dict[str, int]:
    text, counts = read_document(path), {}
    for name, patterns in _PATTERNS.items():
        found = (re.findall(pattern, text, re.IGNORECASE | re.MULTILINE | re.DOTALL) for pattern in patterns)
        if values := {int(re.sub(r"\D", "", each)) for each in next(filter(None, found), [])}:
            if len(values) > 1:
                raise InputError(f"{path} has {len(values)} different counts of {name}: keep one reading")
            counts[name] = values.pop()
    return counts


def write_amplification(before: Path, after: Path, host_bytes: int) -> float | None:
    """Between two readings. None where the drive does not tell."""
    first, last = read_counters(before), read_counters(after)
    grown = {name: last[name] - first[name] for name in first.keys() & last.keys()}
    if any(count < 0 for count in grown.values()):
        raise InputError(f"{after} has lower counts than {before}: are they swapped, or of two drives?")
    if grown.get("media bytes"):
        found = grown["media bytes"] / host_bytes
    elif grown.get("media units") and grown.get("host units"):
        found = grown["media units"] / grown["host units"]
    elif "own pages" in grown and grown.get("host pages"):
        found = 1 + grown["own pages"] / grown["host pages"]
    else:
        warn(
            f"{before.parent}: no known count of flash writes has grown, so write amplification is not fitted"
        )
        return None
    if not 0.95 < found < 100:
        warn(f"{before.parent}: the counters give a write amplification of {found:.3g}, which is left out")
        return None
    return found

"""Turns one of NVMain's configuration files into the keys of the banked model."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from kilnsim.errors import InputError, about, warn
from kilnsim.support.files import read_document

# NVMain's defaults that its stock files lean on.
_DEFAULTS = {
    "OffChipLatency": "10", "RBSize": "32", "StarvationThreshold": "4", "Ereset": "0.054331", "Eset": "0.101581",
    "QueueSize": "32", "ReadQueueSize": "32", "WriteQueueSize": "8", "tWP": "0",
    "UseRefresh": "true", "UniformWrites": "true", "INTERCONNECT": "OnChipBus", "EnergyModel": "current",
}  # fmt: skip
# Its other defaults describe a DDR3 DRAM, so their use is named, as NVMain names it.
_DRAM_DEFAULTS = {
    "CLK": "666", "RATE": "2", "BusWidth": "64", "CHANNELS": "2", "RANKS": "2", "BANKS": "8", "ROWS": "65536",
    "COLS": "32", "AddressMappingScheme": "R:SA:RK:BK:CH:C", "ClosePage": "1", "RAW": "4", "tRAW": "20",
    "tBURST": "4", "tCAS": "10", "tCCD": "4", "tCWD": "7", "tRAS": "24", "tRCD": "9", "tRP": "9", "tRRDR": "5",
    "tRTP": "5", "tWR": "10", "tWTR": "5", "RefreshRows": "4", "tREFW": "42666667", "tRFC": "107",
    "Erd": "3.405401", "Eopenrd": "1.081080", "Ewr": "1.023750",
}  # fmt: skip
_KEYS = {*_DEFAULTS, *_DRAM_DEFAULTS, "MEM_CTL", "MATHeight", "HighWaterMark", "LowWaterMark"}
_CYCLES = {
    "t_rcd": "tRCD", "t_cas": "tCAS", "t_cwd": "tCWD", "t_burst": "tBURST", "t_ccd": "tCCD", "t_wp": "tWP", "t_wr": "tWR",
    "t_rtp": "tRTP", "t_ras": "tRAS", "t_rp": "tRP", "t_wtr": "tWTR", "t_rrd": "tRRDR",
}  # fmt: skip
_PARTS = {"R": "row", "BK": "bank", "CH": "channel", "C": "column", "SA": "sub-array"}
_NUMBER = re.compile(r"(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6}


def read_nvmain_config(path: Path) -> dict[str, object]:
    text = read_document(path)
    with about(path):
        given = {}
        for number, line in enumerate(text.splitlines(), 1):
            words = line.partition(";")[0].split()
            key = re.split("[=:,]", words[0])[0] if words else ""
            if key in _KEYS and (len(words) < 2 or key != words[0]):  # or its default would stand in
                raise InputError(f"line {number}: write `{key} VALUE`, with a space between")
            if len(words) > 1:
                given[words[0]] = words[1]
        return banked_keys(given)


class _Values:
    def __init__(self, given: Mapping[str, object]) -> None:
        self._texts = _DEFAULTS | {key: str(value) for key, value in given.items()}
        self.dram_defaults: dict[str, str] = {}

    def text(self, key: str) -> str:
        if key not in self._texts and key in _DRAM_DEFAULTS:
            self._texts[key] = self.dram_defaults[key] = _DRAM_DEFAULTS[key]
        if key not in self._texts:
            raise InputError(f"{key} is missing: an NVMain configuration has a line such as `{key} VALUE`")
        return self._texts[key]

    def choice(self, key: str, *known: str) -> str:
        if self.text(key) not in known:
            raise InputError(
                f"{key} is {self.text(key)}: the banked model has {', '.join(known)}. NVMain itself can run live"
            )
        return self.text(key)

    def number(self, key: str, text: str | None = None) -> float:
        if not _NUMBER.fullmatch(text := text or self.text(key)):
            raise InputError(f"{key} is {self.text(key)!r}: give a number, 0 or more")
        return float(text)

    def count(self, key: str) -> int:
        if (value := self.number(key)) < 1 or value % 1:
            raise InputError(f"{key} is {self.text(key)}: give a whole number, 1 or more")
        return int(value)

    def cycles(self, key: str) -> int:
        text = self.text(key)
        if text[-2:] not in _NANOSECONDS:
            return math.ceil(self.number(key))
        return math.ceil(
            self.number(key, text[:-2]) * _NANOSECONDS[text[-2:]] * self.number("CLK") / 1000 - 1e-9
        )


def banked_keys(given: Mapping[str, object]) -> dict[str, object]:
    """Without their group. Ranks become further banks of their channel."""
    values = _Values(given)
    for key in given.keys() - _KEYS:
        for known in (each for each in _KEYS if each.lower() == key.lower() and each not in given):
            warn(f"{key} does nothing, here as in NVMain, whose key is {known}")
    word_bits = values.count("BusWidth") * values.count("RATE") * values.count("tBURST")
    sub_arrays = max(1, values.count("ROWS") // values.count("MATHeight" if "MATHeight" in given else "ROWS"))
    keys: dict[str, object] = {
        "timing": "banked",
        "clock": f"{values.number('CLK')}MHz",
        "channels": values.count("CHANNELS"),
        "banks": values.count("BANKS") * values.count("RANKS"),
        "sub_arrays": sub_arrays,
        "rows": values.count("ROWS") // sub_arrays,
        "row_words": values.count("COLS"),
        "buffer_words": values.count("RBSize"),
        "word_bytes": word_bits // 8,
        "address_order": _address_order(values.text("AddressMappingScheme")),
        **{ours: values.cycles(theirs) for ours, theirs in _CYCLES.items()},
        "t_faw": values.cycles("tRAW") * 4 // values.count("RAW"),
        "t_return": values.cycles("OffChipLatency") if values.text("INTERCONNECT") == "OffChipBus" else 0,
        "hit_limit": values.count("StarvationThreshold"),
        "closes_rows": values.choice("ClosePage", "0", "1") == "1",
    }
    if values.choice("UseRefresh", "true", "false") == "true":
        rounds = max(1, values.count("ROWS") // values.count("RefreshRows"))
        keys |= {"t_refi": values.cycles("tREFW") // rounds, "t_rfc": values.cycles("tRFC")}
    if values.text("UniformWrites") != "true":
        warn("UniformWrites is false, but Kilnsim has no data: every write takes tWP")
    keys |= _queues(values, given) | _energies(values, word_bits)
    if values.dram_defaults:
        used = ", ".join(f"{key} {value}" for key, value in values.dram_defaults.items())
        warn(f"the NVMain configuration leaves out keys, which take NVMain's defaults for a DRAM: {used}")
    return keys


def _address_order(scheme: str) -> str:
    names = [name for name in scheme.split(":") if name != "RK"]
    names += [] if "SA" in names else ["SA"]
    if sorted(names) != sorted(_PARTS):
        raise InputError(
            f"AddressMappingScheme is {scheme}: name each of R, RK, BK, CH and C once, between colons"
        )
    return ",".join(_PARTS[name] for name in names)


def _queues(values: _Values, given: Mapping[str, object]) -> dict[str, object]:
    if values.choice("MEM_CTL", "FRFCFS", "FRFCFS-WQF") == "FRFCFS":
        return {"queue": values.count("QueueSize")}
    writes = values.count("WriteQueueSize")
    return {
        "queue": values.count("ReadQueueSize"),
        "write_queue": writes,
        "batches_writes": True,
        "drain_from": min(writes, values.count("HighWaterMark")) if "HighWaterMark" in given else writes,
        "drain_to": values.cycles("LowWaterMark") if "LowWaterMark" in given else 0,
    }


def _energies(values: _Values, word_bits: int) -> dict[str, object]:
    if values.choice("EnergyModel", "energy", "current") == "current":
        warn("EnergyModel is current, which Kilnsim does not read: this memory keeps its default energies")
        return {}
    cells = word_bits / 2 * (values.number("Ereset") + values.number("Eset"))  # half the bits are ones
    nanojoules = {
        "activate": values.number("Erd"),
        "word_read": values.number("Eopenrd"),
        "word_write": values.number("Ewr") + cells,
    }
    return {f"{name}_energy": f"{value:.9f}nJ" for name, value in nanojoules.items()}

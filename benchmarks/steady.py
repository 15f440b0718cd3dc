"""Time and memory for a drive of 1 TB to reach `steady`, by fill and by skew. Usage: steady.py

Each is a whole `kilnsim run` of 100,000 random writes within the fill. The last writes a tenth of the drive, untimed,
so that the whole L2P table is stored.
"""

import sys
import tempfile
from pathlib import Path

import tomli_w
from measure import usage_of, verdict

MOST_SECONDS, MOST_GIB = 10, 4
DRIVES = {
    "superblocks": ["micron-7450-max", "--set=nand.blocks_per_plane=683"],
    "each plane alone": ["nvme-tlc", "--set=nand.blocks_per_plane=2671"],
}
FILLS = (0.001, 0.05, 0.2, 0.5, 1)
SKEWS: dict[str, dict[str, object]] = {
    "Zipf": {"pattern": "zipf"},
    "two zones": {"pattern": "hot-cold", "hot_space": 0.05, "hot_requests": 0.95, "scatter": "4KiB"},
}


def holds(
    name: str, drive: list[str], fill: float, keys: dict[str, object], *, is_short: bool = True
) -> bool:
    flow = {"span": f"{100 * fill:g}%", "queue_depth": 32, "requests": 100_000} | keys
    with tempfile.TemporaryDirectory() as scratch:
        workload = Path(scratch, "writes.toml")
        workload.write_text(tomli_w.dumps({"precondition": "steady", "fill": fill, "flow": [flow]}))
        usage = usage_of([sys.executable, "-m", "kilnsim", "run", drive[0], workload, *drive[1:]])
    is_quick = not is_short or verdict(f"{name}: CPU-s", usage.cpu_s, MOST_SECONDS, at_least=False)
    return verdict(f"{name}: GiB", usage.peak_mib / 1024, MOST_GIB, at_least=False) and is_quick


def main() -> int:
    verdicts = [
        holds(f"{name}, fill {fill}", drive, fill, {}) for name, drive in DRIVES.items() for fill in FILLS
    ]
    verdicts += [
        holds(f"superblocks, {name}", DRIVES["superblocks"], 1, keys) for name, keys in SKEWS.items()
    ]
    untimed = [*DRIVES["superblocks"], "--untimed"]
    verdicts.append(holds("superblocks, a long run", untimed, 1, {"requests": 24_000_000}, is_short=False))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

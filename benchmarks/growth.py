"""Time and memory at ten times the requests, the capacity and the queue depth. Usage: growth.py

Each run is a whole `kilnsim run` of 70% reads on a full `phone-ufs` with an NVMe link. The two sizes take turns.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import Usage, usage_of, verdict

ROUNDS = 3
CLOSED = {"flow.requests": 400_000, "flow.queue_depth": 32}
OVERLOAD = {"flow.requests": 400_000, "flow.rate": 1_000_000}
FOUR_TIB = 23_500  # blocks a plane

# The keys, and the one that is made ten times as large.
CASES = {
    "requests": (CLOSED, "flow.requests"),
    "capacity, to 4 TiB": (CLOSED | {"nand.blocks_per_plane": FOUR_TIB // 10}, "nand.blocks_per_plane"),
    "queue depth, to 320": (CLOSED, "flow.queue_depth"),
    "queue depth, to 32,000": (CLOSED | {"flow.queue_depth": 3200}, "flow.queue_depth"),
    "requests under open-loop overload": (OVERLOAD, "flow.requests"),
}


def cost(workload: Path, keys: dict[str, int]) -> Usage:
    line = [sys.executable, "-m", "kilnsim", "run", "phone-ufs", str(workload), "--set=host.interface=nvme"]
    return usage_of([*line, *(f"--set={key}={value}" for key, value in keys.items())])


def main() -> int:
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        (workload := Path(scratch, "mix.toml")).write_text("[[flow]]\nread_fraction = 0.7\n")
        for name, (keys, grown) in CASES.items():
            pairs = [
                (cost(workload, keys), cost(workload, keys | {grown: 10 * keys[grown]}))
                for _ in range(ROUNDS)
            ]
            one, ten = pairs[-1]
            print(
                f"{name}: {one.cpu_s:.1f} to {ten.cpu_s:.1f} CPU-s, {one.peak_mib:,.0f} to {ten.peak_mib:,.0f} MiB"
            )
            growth = median(ten.cpu_s / one.cpu_s for one, ten in pairs)
            verdicts.append(verdict("  growth of time", growth, 10, at_least=False))
            verdicts.append(verdict("  growth of memory", ten.peak_mib / one.peak_mib, 10, at_least=False))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

"""The cost of a request under each scheme, at 1 and at 10 times the capacity. Usage: scaling.py"""

import sys
from typing import Any

from measure import timed_run

BLOCKS = 4096
ROUNDS = 3
# More than this is not the larger tables' cache misses, but work that grows with the blocks.
TOLERATED = 2.0
HEALING = {"nand.self_healing": True, "nand.endurance": 4, "healing.life_step": 0, "healing.time": "1ms"}
DHEATING = HEALING | {"ftl.wear_levelling": "dheating", "healing.policy": "lazy", "dheating.counter_bits": 4}
SWL = {"ftl.wear_levelling": "swl", "swl.threshold": 2}
SLC_MODE = {"nand.cell": "mlc", "idle.policy": "timeout"}
PLACEMENTS: dict[str, dict[str, Any]] = {
    "slc-cache": SLC_MODE | {"ftl.placement": "slc-cache"},
    "flexfs": SLC_MODE | {"ftl.placement": "flexfs"},
    "dac": {"ftl.placement": "dac"},
    "deb with RAM": {"ftl.placement": "deb", "ram.size": "4MiB"},
}
SCHEMES: dict[str, dict[str, Any]] = {
    "page": {},
    "nftl": {"ftl.mapping": "nftl"},
    "bast": {"ftl.mapping": "bast"},
    "swl": SWL,
    "nftl + swl": {"ftl.mapping": "nftl"} | SWL,
    "dheating": DHEATING,
    "nftl + dheating": {"ftl.mapping": "nftl"} | DHEATING,
    "itex": {"idle.policy": "itex"},
    "bast + itex": {"ftl.mapping": "bast", "idle.policy": "itex"},
    **{
        f"{name}, {cleaning}": keys | {"ftl.cleaning": cleaning}
        for name, keys in PLACEMENTS.items()
        for cleaning in ("greedy", "cost-benefit", "cat")
    },
    "jffs": {"ftl.placement": "single-log", "ftl.cleaning": "fifo", "recovery.method": "scan"},
    "lfss": PLACEMENTS["deb with RAM"] | {"ftl.cleaning": "cat", "recovery.method": "checkpoint"},
    "lrfu": {"nvm.policy": "lrfu", "nvm.size": "4MiB"},
    "vflash": {"nvm.policy": "vflash", "nvm.size": "4MiB", "idle.policy": "timeout"},
    "ipl": {"ftl.mapping": "ipl", "ftl.spare": 0.1},
    "pram-log": {"ftl.mapping": "pram-log"},
}


def cost(keys: dict[str, Any], blocks: int) -> tuple[float, float]:
    """CPU microseconds for each request, and for each page programmed."""
    requests = 20_000 if "ftl.mapping" in keys else 200_000
    flow = {"pattern": "zipf", "rate": 40, "burst_requests": 50, "requests": requests}
    keys = keys | {"sim.run_in": False}  # whose requests would be timed, and not counted
    runs = [
        timed_run(
            "ideal", keys | {"nand.blocks_per_plane": blocks}, {"precondition": "steady", "flow": [flow]}
        )
        for _ in range(ROUNDS)
    ]
    least = 1e6 * min(seconds for _, seconds in runs)
    return least / requests, least / max(1, runs[0][0]["nand.programs"])


def main() -> int:
    print(f"{'':28} {'us a request':>20} {'us a program':>20}")
    worst = 0.0
    for name, keys in SCHEMES.items():
        small, large = cost(keys, BLOCKS), cost(keys, 10 * BLOCKS)
        print(
            f"{name:28}",
            *(f"{one:6.2f} {ten:6.2f} {ten / one:5.2f}x" for one, ten in zip(small, large, strict=True)),
        )
        # A larger table makes a larger checkpoint, so that row goes by the programs.
        figure = 1 if keys.get("recovery.method") == "checkpoint" else 0
        worst = max(worst, large[figure] / small[figure])
    return 0 if worst <= TOLERATED else 1


if __name__ == "__main__":
    sys.exit(main())

"""Each scheme's CPU time for a flash operation, against the plain device's. Usage: schemes.py PHONE_TRACE

The trace is replayed on an aged `phone-ufs`. An operation is a page read, a page program or an erase.
"""

import sys
import warnings
from statistics import median

from measure import timed_run, verdict

import kilnsim

ROUNDS = 3
PASSES = 10
SCHEMES = ("dheating", "vflash", "metadata-nvm", "flexfs", "lfss", "itex", "pram-log")
DEVICE = {"nand.blocks_per_plane": 256}


def cost(trace: str, schemes: list[str]) -> float:
    workload = {"precondition": "steady", "flow": [{"trace": trace, "fit": "fold", "repeat": PASSES}]}
    result, seconds = timed_run("phone-ufs", DEVICE, workload, schemes=schemes)
    operations: int = sum(result[f"nand.{kind}"] for kind in ("reads", "programs", "erases"))
    return 1e6 * seconds / operations


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", kilnsim.KilnsimWarning)
    verdicts = []
    for scheme in SCHEMES:
        pairs = [(cost(arguments[0], []), cost(arguments[0], [scheme])) for _ in range(ROUNDS)]
        plain, own = map(median, zip(*pairs, strict=True))
        times = median(own / plain for plain, own in pairs)
        verdicts.append(
            verdict(f"{scheme}: {own:.2f} us, and plain {plain:.2f} us", times, 3, at_least=False)
        )
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""The presets of typical parts, beside the data sheets of the products that they are modelled on.

A data sheet has the best case of an almost empty drive, under conditions that it seldom states. So this shows
whether a preset is of the right class, and validates nothing. Each run is on a drive that is 5% full, over its
first 8 GiB, with 512 KiB sequential and 4 KiB random requests. Rows marked "set" were used to choose a value.
"""

from typing import Any, NamedTuple

import kilnsim
from kilnsim.explore.studies.study import SEEDS, Study


class Rating(NamedTuple):
    preset: str
    product: str
    job: str
    depth: int
    rated: float
    was_used: bool = False


JOBS: dict[str, dict[str, Any]] = {
    "sequential reads, MB/s": {
        "pattern": "sequential",
        "read_fraction": 1,
        "size": "512KiB",
        "requests": 2000,
    },
    "sequential writes, MB/s": {"pattern": "sequential", "size": "512KiB", "requests": 2000},
    "random reads, IOPS": {"read_fraction": 1, "requests": 50_000},
    "random writes, IOPS": {"requests": 100_000},
}
READS, WRITES, RANDOM_READS, RANDOM_WRITES = JOBS
PHONE = "phone-ufs4", "Samsung's UFS 4.0"
PCIE = "nvme-pcie5", "Crucial T700, 2 TB"
SATA = "sata-tlc", "Samsung 870 EVO, 1 TB"
RATINGS = (
    Rating(*PHONE, READS, 32, 4200),
    Rating(*PHONE, WRITES, 32, 2800),
    Rating(*PCIE, READS, 32, 12_400),
    Rating(*PCIE, WRITES, 32, 11_800),
    Rating(*PCIE, RANDOM_READS, 512, 1_500_000, was_used=True),
    Rating(*PCIE, RANDOM_WRITES, 512, 1_500_000, was_used=True),
    Rating(*SATA, READS, 32, 560, was_used=True),
    Rating(*SATA, WRITES, 32, 530),
    Rating(*SATA, RANDOM_READS, 1, 13_000),
    Rating(*SATA, RANDOM_WRITES, 1, 36_000, was_used=True),
    Rating(*SATA, RANDOM_READS, 32, 98_000, was_used=True),
    Rating(*SATA, RANDOM_WRITES, 32, 88_000, was_used=True),
)


def rate(rating: Rating, seed: int) -> float:
    flow = JOBS[rating.job] | {"queue_depth": rating.depth, "span": "8GiB"}
    result = kilnsim.run(rating.preset, {"fill": 0.05, "flow": [flow]}, seed=seed)
    return float(result["host.mb_per_s" if "MB/s" in rating.job else "host.iops"])


def run(study: Study) -> None:
    if study.exact_only:
        return
    for rating in RATINGS:
        study.graded(
            f"{'set: ' if rating.was_used else ''}{rating.preset} and {rating.product}: depth {rating.depth}, {rating.job}",
            rating.rated,
            [rate(rating, seed) for seed in SEEDS],
            no_effect=None,
            kind="calibrated",
        )
    study.notes.append(
        "A die here is busy until its data has left, since the model has no cache-read or cache-program commands. "
        "With one die on each channel, `phone-ufs4` cannot hide that. We found no measurements of a part like "
        "`phone-ufs4-qlc`."
    )

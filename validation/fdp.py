"""Flexible Data Placement against a sum by hand, and against three real drives.

Nobody has published the drives' over-provisioning, or the speed of each stream. Those two are fitted to each drive's
rows without hints, and the rows with hints are predicted.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import kilnsim
from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores

Flow = dict[str, Any]

# Table 2 of Song and others, "Characterizing and Emulating FDP SSDs with WARP", FAST 2026.
SKEWS = ("zipf 2.2", "zipf 1.2", "80/20")
WARP = {
    "A": {"no hints": (1.6, 1.81, 2.09), "mixed": (1.03, 1.67, 2.08), "FDP": (1.03, 1.04, 1.69)},
    "B": {"no hints": (2.58, 2.95, 3.97), "mixed": (1.72, 2.13, 3.53), "FDP": (1.29, 1.45, 3.12)},
}
WARP_BYTES = {"A": 7.68e12, "B": 3.84e12}
# From the authors' logs: 25 passes over the whole drive, each in a random order, without hints.
WARP_SHUFFLED = {"A": 1.99, "B": 3.48}
# Of the sequential, the overwriting and the random stream.
WARP_HINTS = {"no hints": (0, 0, 0), "mixed": (0, 0, 1), "FDP": (0, 2, 1)}

# From CacheLib's manual, the page "FDP enabled Cache". The drive has 1,880 GB.
CACHE_GB = (930, 1880)
CACHELIB = {"no hints": (1.22, 3.22), "FDP": (1.03, 1.03)}
SMALL_OBJECTS = 0.04

PAGE = 4096
PASSES_BEFORE, PASSES_MEASURED = 3, 2
TOLERANCE, TIE = 0.15, 0.03


@dataclass(frozen=True)
class Drive:
    spare: float
    sequential: float
    """The share of the host's bytes that the sequential stream writes."""
    reclaim_units: int = 512
    pages: int = 128
    """In a reclaim unit."""
    isolation: str = "initial"
    cleaning: str = "greedy"
    overwriting: float = 0.5
    """Of WARP's two random streams' writes, the share of the one that overwrites the sequential one."""
    seed: int = 1

    def write(self, workload: dict[str, Any]) -> float:
        """Gives the write amplification."""
        keys = {
            "nand.blocks_per_plane": self.reclaim_units,
            "nand.pages_per_block": self.pages,
            "ftl.spare": self.spare,
            "ftl.cleaning": self.cleaning,
            "fdp.isolation": self.isolation,
        }
        result = kilnsim.run("ideal", workload, ["fdp"], keys, untimed=True, seed=self.seed)
        return float(result["write_amplification"])

    def amplification(self, flows: Sequence[tuple[float, Flow]], span: float, fill: float = 1) -> float:
        """Each flow has its share of the writes. The sequential one's `span` sets the length of the run."""
        writes_in_pass = span * (1 - self.spare) * self.reclaim_units * self.pages / self.sequential
        duration = f"{round(PASSES_MEASURED * writes_in_pass)}ms"
        return self.write(
            {
                "precondition": "full",
                "fill": fill,
                "warmup_requests": round(PASSES_BEFORE * writes_in_pass),
                "flow": [flow | {"rate": share * 1000, "duration": duration} for share, flow in flows],
            }
        )


def run(study: Study) -> None:
    two_logs(study)
    if study.exact_only:
        return
    drives = on_all_cores(warp_fit, WARP)
    for (name,), drive in drives.items():
        three_streams(study, name, drive)
    cache_drive = fitted(
        lambda drive: [cachelib(drive, "no hints", gb) for gb in CACHE_GB], CACHELIB["no hints"]
    )
    flash_cache(study, cache_drive)
    describe(study, {name: drive for (name,), drive in drives.items()}, cache_drive)


def two_logs(study: Study) -> None:
    def amplification(drive: Drive, hints: tuple[int, int]) -> float:
        log = {"pattern": "sequential", "span": "50%", "arrivals": "even"}
        fast, slow = (
            log | {"offset": offset, "stream": hint}
            for offset, hint in zip(("0%", "50%"), hints, strict=True)
        )
        return drive.amplification([(1 - drive.sequential, fast), (drive.sequential, slow)], 0.5)

    for speed in (2, 3, 7):
        drive = Drive(0.2, 1 / (1 + speed), reclaim_units=200, pages=48)
        name = f"two logs, one {speed} times as fast"
        least, most, mixed = 1 + drive.sequential, 1 / (1 - drive.sequential), amplification(drive, (0, 0))
        bar = f"from {least:.3f} to {most:.3f}"
        study.judge(f"{name}, mixed", "exact", None, mixed, holds=least <= mixed <= most, bar=bar)
        for isolation in ("initial", "persistent"):
            measured = amplification(replace(drive, isolation=isolation), (1, 2))
            study.within(f"{name}, with hints and {isolation} isolation", "exact", 1, measured, 0)
    study.notes.append(
        "**Two logs** each fill half of the addresses, on a drive with 20% of over-provisioning. They write at even "
        "intervals, and the slow one has the share *s* of every block. "
        "To wait for its data to go stale would take room for 0.5 / *s* of "
        "the capacity, and there is only 1.25. So the blocks that the fast log has left are collected, the oldest first, "
        "and each slow page is copied at least once: the write amplification is at least 1 + *s*. Greedy collection may "
        "also take a block of copies that the slow log has nearly overwritten. But no victim has more than the share *s* "
        "valid, so it is at most 1 / (1 - *s*). With a handle each, nothing is copied."
    )


def zipf_at_full_size(exponent: float, real_pages: float, pages: int) -> Flow:
    """Each share of the addresses gets the writes that it has on the real drive. Zipf's law over fewer
    addresses would have a much heavier tail."""
    from scipy.special import zeta

    ends = [*(2**power / pages for power in range(int(math.log2(pages)))), 1]
    beyond = [float(zeta(exponent, round(end * real_pages) + 1)) for end in (0, *ends)]
    return {
        "pattern": "regions",
        "region_space": [math.floor((end - start) * 1e12) / 1e12 for start, end in pairwise((0, *ends))],
        "region_requests": [before - after for before, after in pairwise(beyond)],
        "scatter": "4KiB",
    }


@cache
def warp(drive: Drive, name: str, placement: str, skew: str) -> float:
    overwrites: Flow
    if skew == "80/20":
        overwrites = {"pattern": "regions", "region_space": [0.2, 0.2, 0.6], "region_requests": [80, 10, 10]}
    else:
        pages = round(0.9 * (1 - drive.spare) * drive.reclaim_units * drive.pages)
        overwrites = zipf_at_full_size(float(skew.split()[1]), 0.9 * WARP_BYTES[name] / PAGE, pages)
    flows: list[Flow] = [
        {"pattern": "sequential", "span": "90%"},
        overwrites | {"span": "90%"},
        {"offset": "90%"},
    ]
    rest = 1 - drive.sequential
    shares = (drive.sequential, rest * drive.overwriting, rest * (1 - drive.overwriting))
    hinted = [flow | {"stream": hint} for flow, hint in zip(flows, WARP_HINTS[placement], strict=True)]
    return drive.amplification(list(zip(shares, hinted, strict=True)), 0.9)


@cache
def cachelib(drive: Drive, placement: str, gigabytes: int) -> float:
    fill = gigabytes / CACHE_GB[-1]
    small, large = SMALL_OBJECTS * fill, (1 - SMALL_OBJECTS) * fill
    hint = int(placement == "FDP")
    buckets = {"span": f"{small:.4%}", "stream": hint}
    log = {"pattern": "sequential", "offset": f"{small:.4%}", "span": f"{large:.4%}", "stream": 2 * hint}
    return drive.amplification([(1 - drive.sequential, buckets), (drive.sequential, log)], large, fill)


@cache
def shuffled(drive: Drive) -> float:
    return drive.write({"precondition": "empty", "flow": [{"pattern": "shuffled", "passes": 25}]})


def fitted(simulate: Callable[[Drive], Sequence[float]], measured: Sequence[float]) -> Drive:
    """The over-provisioning and the sequential share, by least squares of the logarithms."""
    from scipy.optimize import least_squares

    def drive(values: Iterable[float]) -> Drive:
        spare, sequential = (round(float(value), 3) for value in values)
        return Drive(spare, sequential)

    def errors(values: Iterable[float]) -> list[float]:
        return [math.log(ours / real) for ours, real in zip(simulate(drive(values)), measured, strict=True)]

    limits = ((0.05, 0.1), (0.45, 0.9))
    return drive(
        least_squares(errors, (0.2, 0.35), bounds=limits, diff_step=(0.05, 0.05), xtol=0.005, max_nfev=10).x
    )


def warp_fit(name: str) -> Drive:
    return fitted(
        lambda drive: [warp(drive, name, "no hints", skew) for skew in SKEWS], WARP[name]["no hints"]
    )


@cache
def with_spare_of_shuffled_writes(drive: Drive, name: str) -> Drive:
    from scipy.optimize import brentq

    def excess(spare: float) -> float:
        return shuffled(replace(drive, spare=round(spare, 3))) - WARP_SHUFFLED[name]

    return replace(drive, spare=round(brentq(excess, 0.06, 0.35, xtol=0.002), 3))


def other_readings(drive: Drive, name: str) -> dict[str, Drive]:
    """Each changes one thing that is unknown, and fits nothing again to the three streams."""
    other_spare = with_spare_of_shuffled_writes(drive, name)
    return {
        "cost-benefit garbage collection": replace(drive, cleaning="cost-benefit"),
        "persistent isolation": replace(drive, isolation="persistent"),
        "an overwriting stream a hundredth as fast as the random one": replace(drive, overwriting=0.01),
        f"the over-provisioning of {other_spare.spare} that the drive's shuffled writes imply": other_spare,
    }


def cause_among(readings: dict[str, Drive], trial: Callable[[Drive], tuple[bool, str]]) -> str:
    trials = {reading: trial(drive) for reading, drive in readings.items()}
    mends = [f"{reading} ({figures})" for reading, (holds, figures) in trials.items() if holds]
    return (
        f"It holds with {', or with '.join(mends)}."
        if mends
        else "Not found: it holds under none of the other readings."
    )


def three_streams(study: Study, name: str, drive: Drive) -> None:
    for place, skew in enumerate(SKEWS):
        for placement, figures in WARP[name].items():
            judge_size(study, drive, name, placement, skew, figures[place])
        judge_order(study, drive, name, skew)


def judge_size(study: Study, drive: Drive, name: str, placement: str, skew: str, real: float) -> None:
    def trial(reading: Drive) -> tuple[bool, str]:
        ours = warp(reading, name, placement, skew)
        return abs(ours / real - 1) <= TOLERANCE, f"{ours:.2f}"

    study.within(
        f"WARP's drive {name}, {skew}, {placement} ({'fitted' if placement == 'no hints' else 'predicted'})",
        "calibrated",
        real,
        warp(drive, name, placement, skew),
        TOLERANCE,
        cause=None if trial(drive)[0] else cause_among(other_readings(drive, name), trial),
    )


def judge_order(study: Study, drive: Drive, name: str, skew: str) -> None:
    def figures(reading: Drive) -> list[float]:
        return [warp(reading, name, placement, skew) for placement in WARP_HINTS]

    def trial(reading: Drive) -> tuple[bool, str]:
        none, mixed, apart = figures(reading)
        return apart <= mixed * (1 + TIE) and mixed <= none * (
            1 + TIE
        ), f"{apart:.2f}, {mixed:.2f}, {none:.2f}"

    seeded = [replace(drive, seed=seed) for seed in SEEDS]
    real_none, real_mixed, real_apart = (row[SKEWS.index(skew)] for row in WARP[name].values())
    study.above_zero(
        f"WARP's drive {name}, {skew}: the share of the write amplification that FDP saves",
        1 - real_apart / real_none,
        [1 - apart / none for none, _, apart in map(figures, seeded)],
    )
    study.trend(
        f"WARP's drive {name}, {skew}: mixed over no hints",
        real_mixed / real_none,
        [mixed / none for none, mixed, _ in map(figures, seeded)],
        holds=[trial(each)[0] for each in seeded],
        bar=f"FDP, mixed, no hints in rising order, or within {TIE:.0%}",
        cause=lambda: cause_among(other_readings(drive, name), trial),
    )


def flash_cache(study: Study, drive: Drive) -> None:
    for place, gigabytes in enumerate(CACHE_GB):
        for placement, figures in CACHELIB.items():
            how = "fitted" if placement == "no hints" else "predicted"
            ours = cachelib(drive, placement, gigabytes)
            study.within(
                f"CacheLib, {gigabytes} GB, {placement} ({how})",
                "calibrated",
                figures[place],
                ours,
                TOLERANCE,
            )
        seeded = [replace(drive, seed=seed) for seed in SEEDS]
        study.above_zero(
            f"CacheLib, {gigabytes} GB: the share of the write amplification that FDP saves",
            1 - CACHELIB["FDP"][place] / CACHELIB["no hints"][place],
            [1 - cachelib(each, "FDP", gigabytes) / cachelib(each, "no hints", gigabytes) for each in seeded],
        )


def describe(study: Study, drives: dict[str, Drive], cache_drive: Drive) -> None:
    study.notes += [
        f"**The model** is `ideal` with `--with fdp`, untimed: {cache_drive.reclaim_units} reclaim units of "
        f"{cache_drive.pages} pages, eight initially isolated handles and greedy garbage collection. It starts full. "
        f"The sequential stream makes {PASSES_BEFORE} passes, and the next {PASSES_MEASURED} are measured. All writes "
        "are of one page, so that the streams mix as finely as they do in a reclaim unit of gigabytes.",
        "**WARP's streams** follow the authors' job files. One writes the first 90% in order, and one the last 10% at "
        "random. The third overwrites the first one's range, with the skew that the row names. The two random ones have "
        "the same size and depth, and are taken to be equally fast. `mixed` gives the overwriting stream the sequential "
        "one's handle. The real jobs ran for two hours or a little more, so they may not have been in balance.",
        f"**CacheLib** writes {SMALL_OBJECTS:.0%} of its space at random, for small objects, and the rest as a log. "
        "Its traces were not used. Two values are fitted to two rows, so the fit itself shows nothing.",
    ]
    study.table(
        "The fitted values. WARP's shuffled writes were not fitted, and show that both drives have less "
        "over-provisioning than the fit gives them. So the fitted value also stands for something that the model "
        "or these streams lack.",
        ["drive", "over-provisioning", "sequential share", "shuffled writes, real", "model"],
        [
            *(
                (f"WARP's {name}", drive.spare, drive.sequential, WARP_SHUFFLED[name], shuffled(drive))
                for name, drive in drives.items()
            ),
            ["CacheLib's", cache_drive.spare, cache_drive.sequential, None, None],
        ],
    )
    scales: dict[str, dict[str, Any]] = {"as above": {}, "4 times the pages": {"pages": 512}}
    scales["twice the reclaim units"] = {"reclaim_units": 1024}
    rows: list[list[str | float | None]] = [
        [
            f"WARP's {name}, zipf 1.2, {placement}",
            *(warp(replace(drive, **scale), name, placement, "zipf 1.2") for scale in scales.values()),
        ]
        for name, drive in drives.items()
        for placement in WARP_HINTS
    ]
    rows += [
        [
            f"CacheLib, {CACHE_GB[-1]} GB, {placement}",
            *(cachelib(replace(cache_drive, **scale), placement, CACHE_GB[-1]) for scale in scales.values()),
        ]
        for placement in CACHELIB
    ]
    study.table(
        "Write amplification at other scales. With more reclaim units, the open ones take less of the "
        "over-provisioning.",
        ["row", *scales],
        rows,
    )

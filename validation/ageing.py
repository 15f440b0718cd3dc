"""The [drift model](../docs/ageing.md) against published measurements of 3D TLC chips, and two real drives.

Six of its parameters were solved for six published values, five of which are the rows marked *fitted*. The rows marked
*predicted* were not solved for, but we had them before us when we chose the model's form and its assumed spreads.
The page of the manual lists the sources, and which of them we read only at second hand.
"""

import warnings
from collections.abc import Callable
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

import kilnsim
from kilnsim.explore.studies.study import SEEDS, Kind, Study

if TYPE_CHECKING:
    import polars as pl

ENDURANCE = 3000
SENSING_NS = 25_000
CHIP = {
    "nand": {"cell": "tlc", "pages_per_block": 528, "read_latency": "25us", "program_latency": "200us"},
    "errors.model": "drift",
}
READS = {"flow": [{"read_fraction": 1, "requests": 20_000}]}
CYCLES, DAYS = (0, 1000, 2000), (0, 10, 30, 60, 90, 180, 270, 365)

# Chun et al.: the days of retention after which the first reads need a retry, by P/E cycles.
FIRST_RETRIES = {0: 17, 200: 14, 500: 10}
# Lee et al., Figure 11(b), from its coordinates: the most bit errors in 1 KiB after a year, by P/E cycles.
MOST_ERRORS = {0: 17, 1000: 24, 2000: 32, 3000: 40, 4000: 49}
# Liu et al. (liu225269/read_latency_relaxation, 072f4336bd70): % of reads over 1 ms, by round.
SLOW_READS = {
    "Crucial BX500": {
        50: 0.0539,
        100: 0.326,
        150: 0.644,
        200: 1.61,
        250: 3.30,
        300: 5.50,
        350: 10.8,
        400: 11.9,
        450: 13.7,
        500: 19.2,
    },
    "Toshiba TR200": {
        200: 0.0472,
        400: 0.0699,
        600: 0.106,
        1000: 0.221,
        1400: 0.552,
        1800: 1.09,
        2200: 2.14,
        2600: 3.18,
        3000: 5.41,
        3400: 7.07,
    },
}
ROUND_OF_1_PERCENT = {"Crucial BX500": 170, "Toshiba TR200": 1735}

PHONE = {
    "errors": {"model": "drift", "fresh": 2e-4},
    "ecc": {"limit": 0.0085, "soft_limit": 0.011},
}


def run(study: Study) -> None:
    if study.exact_only:
        return
    retries_against_wear_and_retention(study)
    first_retries(study)
    errors_at_the_best_voltages(study)
    read_disturb(study)
    a_phone(study)


def chip(cycles: int, days: float, seed: int, more: dict[str, Any], **options: Any) -> kilnsim.Result:
    # Beyond the endurance, both it and the keys that go by it are stretched.
    stretch = max(1, cycles / ENDURANCE)
    keys = {
        "nand.endurance": round(ENDURANCE * stretch),
        "nand.initial_wear": cycles / (ENDURANCE * stretch),
        "nand.initial_data_age": f"{round(days * 86400)}s",
        "drift.wear": default("drift.wear") * stretch,
        "drift.wear_gain": default("drift.wear_gain") * stretch,
    }
    return kilnsim.run("ideal", READS, overrides=CHIP | keys | more, seed=seed, **options)


@cache
def default(key: str) -> float:
    return float(kilnsim.run("ideal", {"flow": [{"requests": 1}]}, overrides=CHIP)["config"][key])


@cache
def retries(cycles: int, days: int, seed: int) -> "pl.Series":
    """Of each read. They come one at a time, and only sensing takes time."""
    log = chip(cycles, days, seed, {}, log_requests=True).requests
    return log["latency_ns"] // SENSING_NS - 1


def figure_of(cycles: int, days: int, measure: Callable[["pl.Series"], Any]) -> list[float]:
    return [float(measure(retries(cycles, days, seed))) for seed in SEEDS]


def retries_against_wear_and_retention(study: Study) -> None:
    measures: dict[str, Callable[[pl.Series], Any]] = {
        "mean retries": lambda each: each.mean(),
        "fewest retries": lambda each: each.min(),
        "most retries": lambda each: each.max(),
        "% of reads with 7 retries or more": lambda each: 100 * (each >= 7).sum() / len(each),
    }
    points: tuple[tuple[str, int, int, float | tuple[float | None, float], bool], ...] = (
        ("mean retries", 2000, 365, 19.9, True),
        ("mean retries", 2000, 0, 2, True),
        ("% of reads with 7 retries or more", 0, 180, 54.4, True),
        ("most retries", 0, 0, 0, False),
        ("mean retries", 1000, 0, (None, 1), False),
        ("most retries", 2000, 0, (3, 4), False),
        ("fewest retries", 0, 90, 4, False),
        ("fewest retries", 1000, 90, 8, False),
    )
    for name, cycles, days, published, is_fitted in points:
        claim = f"Park: {name} at {cycles:,} P/E cycles and {days} days"
        grade(study, claim, published, figure_of(cycles, days, measures[name]), is_fitted)

    with study.plot("retries", (7.2, 4.4)) as figure:
        axes = figure.subplots()
        for index, cycles in enumerate(CYCLES):
            mean, least, most = (
                [fmean(figure_of(cycles, days, measures[f"{which} retries"])) for days in DAYS]
                for which in ("mean", "fewest", "most")
            )
            axes.plot(DAYS, mean, color=f"C{index}", label=f"Kilnsim, {cycles:,} P/E: mean and range")
            axes.fill_between(DAYS, least, most, color=f"C{index}", alpha=0.15, linewidth=0)
        for label, marker, is_fitted, marks in (
            ("published mean, fitted", "o", True, [(2, 365, 19.9), (2, 0, 2)]),
            ("published median, fitted", "s", True, [(0, 180, 7)]),
            ("published fewest, predicted", "^", False, [(0, 90, 4), (1, 90, 8)]),
            ("published most, predicted", "v", False, [(0, 0, 0), (2, 0, 3.5)]),
        ):
            for index, days, value in marks:
                face = f"C{index}" if is_fitted else "white"
                axes.plot(days, value, marker, color=f"C{index}", markerfacecolor=face, markersize=8)
            axes.plot(
                [], [], marker, color="gray", markerfacecolor=None if is_fitted else "white", label=label
            )
        axes.set(xlabel="retention at 30 °C (days)", ylabel="retries of a read", ylim=(-1, 40))
        axes.legend(ncols=2, fontsize="small", loc="upper left")
    study.notes.append(
        "**Chips.** Each point is 20,000 random reads of 1,024 blocks, with every retry one step on from the default "
        "voltages. Park et al. read 160 chips, so their fewest and most come from further out in the tails. "
        'Their two "fewest" are bounds, "more than 3" and "at least 8", so a value below them misses even where '
        "its grade is close."
    )


def grade(
    study: Study,
    claim: str,
    published: float | tuple[float | None, float],
    by_seed: list[float],
    is_fitted: bool,
) -> None:
    kind: Kind = "calibrated" if is_fitted else "trend"
    study.graded(
        f"{claim} ({'fitted' if is_fitted else 'predicted'})", published, by_seed, no_effect=None, kind=kind
    )


def least_with(holds: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return (low + high) / 2


def first_retries(study: Study) -> None:
    def onset(cycles: int, seed: int) -> float:
        return least_with(
            lambda days: chip(cycles, days, seed, {}, untimed=True)["errors.retried_reads"] > 0, 0, 32
        )

    for cycles, days in FIRST_RETRIES.items():
        claim = f"Chun: days until the first retries at {cycles} P/E cycles"
        grade(study, claim, days, [onset(cycles, seed) for seed in SEEDS], cycles == 0)


def errors_at_the_best_voltages(study: Study) -> None:
    def most_errors(cycles: int, seed: int) -> float:
        """The weakest code under which no read has to retry, where missing the voltages costs nothing."""

        def suffices(errors: float) -> bool:
            keys = {"drift.rber_per_step": 0, "ecc.limit": errors / 8192, "ecc.max_retries": 0}
            soft = {"ecc.soft_limit": 0.5}
            return not chip(cycles, 365, seed, keys | soft, untimed=True)["errors.soft_decodes"]

        return least_with(suffices, 0, 64)

    for cycles, errors in MOST_ERRORS.items():
        claim = f"Lee: most bit errors in 1 KiB after a year at {cycles:,} P/E cycles"
        grade(study, claim, errors, [most_errors(cycles, seed) for seed in SEEDS], cycles == 4000)


ROUNDS_AT_ONCE, PASSES = 10, 52
PAGES, REAL_PAGES = 48, 2112
READS_AT_ONCE = ROUNDS_AT_ONCE * REAL_PAGES // PAGES
WIDE = (("drift.block_spread", 3), ("drift.layer_spread", 1))


@cache
def slow_reads(seed: int, more: tuple[tuple[str, Any], ...] = (), strength: float = 1) -> dict[int, float]:
    """By round, the % of reads over 1 ms."""
    nand = {"channels": 1, "dies_per_channel": 1, "planes_per_die": 1, "blocks_per_plane": 72}
    keys = PHONE | {
        "nand": nand | {"pages_per_block": PAGES},
        "ftl.spare": 1 / 3,
        "drift.read_disturb": default("drift.read_disturb") * READS_AT_ONCE * strength,
        **dict(more),
    }
    pages = 48 * PAGES
    flow = {"pattern": "shuffled", "read_fraction": 1, "size": "16KiB", "requests": PASSES * pages}
    with warnings.catch_warnings(action="ignore"):  # of pages beyond the code
        log = kilnsim.run(
            "phone-ufs", {"flow": [flow]}, overrides=keys, seed=seed, log_requests=True
        ).requests
    is_slow = log.sort("number")["latency_ns"] > 1_000_000
    return {
        round((turn + 0.5) * ROUNDS_AT_ONCE): 100 * int(is_slow.slice(turn * pages, pages).sum()) / pages
        for turn in range(PASSES)
    }


def read_disturb(study: Study) -> None:
    def onset(shares: dict[int, float]) -> int:
        return next(turn for turn, share in shares.items() if share >= 1)

    def spread_is_narrow() -> str:
        wide = slow_reads(1, WIDE, 1 / 4)
        return (
            "Our pages differ too little, so nearly all turn slow within a hundred rounds. With a block spread of 3, a "
            "layer spread of 1 and a quarter of the read disturb, chosen to suit this drive, "
            f"1% are slow in round {onset(wide)} and {wide[495]:.0f}% in round 495."
        )

    def drives_differ() -> str:
        return (
            "The two drives differ tenfold, so no one setting suits both, and we know neither's block size, wear or "
            f"firmware. With half the read disturb, or half the pages in a block, "
            f"ours is round {onset(slow_reads(1, (), 1 / 2))}."
        )

    for drive, published in ROUND_OF_1_PERCENT.items():
        study.graded(
            f"{drive}: the round in which 1% of reads take over 1 ms (predicted)",
            published,
            [onset(slow_reads(seed)) for seed in SEEDS],
            no_effect=None,
            cause=drives_differ,
        )
    study.graded(
        "Crucial BX500: % of reads over 1 ms in round 500 (predicted)",
        SLOW_READS["Crucial BX500"][500],
        [slow_reads(seed)[495] for seed in SEEDS],
        no_effect=None,
        cause=spread_is_narrow,
    )
    with study.plot("read-disturb") as figure:
        axes = figure.subplots()
        for drive, shares in SLOW_READS.items():
            axes.plot(list(shares), list(shares.values()), "o", label=drive)
        for label, shares in (
            ("Kilnsim, predicted", slow_reads(1)),
            ("Kilnsim, set for the BX500", slow_reads(1, WIDE, 1 / 4)),
        ):
            seen = {turn: share for turn, share in shares.items() if share}
            axes.plot(list(seen), list(seen.values()), label=label)
        axes.set(
            xscale="log", yscale="log", xlabel="rounds of reading every page", ylabel="reads over 1 ms (%)"
        )
        axes.legend(fontsize="small", loc="center right", bbox_to_anchor=(1, 0.82))
    study.notes.append(
        "**Read disturb.** Liu et al. (ASPLOS 2021) read every address of two SATA drives once a round, in random "
        "order, and timed the reads at the host. Ours is unworn flash with `phone-ufs`'s times, blocks of "
        f"{REAL_PAGES:,} pages, retries from the default voltages and no read reclaim. To keep the run short, it has 48 "
        f"blocks of {PAGES} pages, and each read disturbs as {READS_AT_ONCE} would."
    )


def a_phone(study: Study) -> None:
    states: dict[str, dict[str, Any]] = {
        "new": {},
        "3 years in use, 4% worn": {"nand.initial_wear": 0.04, "nand.time_in_use": "1095d"},
        "3 years in use, 30% worn": {"nand.initial_wear": 0.3, "nand.time_in_use": "1095d"},
        "worn out, and a year without power": {"nand.initial_wear": 1, "nand.initial_data_age": "365d"},
    }
    rows = []
    for name, state in states.items():
        row: list[str | float] = [name]
        for policy in ("stepwise", "tracked"):
            keys = PHONE | state | {"ecc.retry": policy, "refresh.period": "365d"}
            result = kilnsim.run("phone-ufs", READS, overrides=keys)
            row += [result["errors.read_retries"] / result["nand.reads"]]
            row += [result[f"latency.read.{figure}_us"] for figure in ("mean", "p99")]
        rows.append(row)
    study.table(
        "**A phone.** 4 KiB random reads, one at a time, on `phone-ufs` with the drift model and a yearly refresh. "
        "No phone was measured. For scale, Ye et al. (ASPLOS 2024, its abstract) give over 3 retries a read at 3,000 "
        "P/E cycles for earlier methods, and under 0.003 for their own.",
        [
            "state",
            *(
                f"{policy}: {what}"
                for policy in ("stepwise", "tracked")
                for what in ("retries", "mean, µs", "p99, µs")
            ),
        ],
        rows,
    )

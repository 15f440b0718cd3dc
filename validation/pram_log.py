"""The PRAM log region (Sun et al., HPCA, 2010) on `pram-log-paper`, enlarged to 1 GiB.

The workload is TPC-C on SQLite with 12 warehouses, about 1 GB, behind buffer pools of 20, 40 and 80 MB. Results are means
over three seeds. Savings against IPL are also means over the pools; other results are for 40 MB unless they name a pool.

- **The paper's length** is 4,000 transactions, from an empty log. They read as many pages as its Table 3 has.
- **The long run** is six times that.
- **The steady state** is the rate of merges over the long run's last third, widened to whole rounds where merges come in
  rounds. IPL's larger log settles later, so it gets the trace twice.

At the paper's length our dynamic log never fills, so it saves nearly every merge by putting it off. The paper's did fill, or
its Figure 5 would be flat. We therefore grade dynamic assignment in the steady state or the long run, and give both lengths.
"""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import kilnsim
from kilnsim.config.workload import load_workload
from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores

POOLS, MIDDLE = (20, 40, 80), 40
TRANSACTIONS, LONG = 4000, 6
BLOCKS = 4452  # 1 GiB and the over-provisioning
READ_S = 284e-6  # the device's tR
PUBLISHED_SAVINGS = {"static": 22.9, "dynamic": 58.5}
# Table 3, by pool. Its log reads are in KiB here, with IPL's pages at the 4 KiB of section 7.1.
PUBLISHED_READS = (103_220, 87_600, 68_240)
PUBLISHED_LOG_READS = {
    "IPL": (4 * 6178, 4 * 5715, 4 * 4742),
    "group of 4": (23_680, 21_040, 18_080),
    "dynamic, 16, 128": (33_320, 29_768, 24_304),
}
# The sizes tried, the paper's best, and what that saves.
SWEEPS = {"hot queue": ((4, 16, 64), 16, 6.9), "threshold": ((32, 128, 512), 128, 35.2)}
LOG_BUFFERS, HEADERS, WORDS = (512, 2048, 16384), (4, 16, 32), (1, 2, 4, 8, 16)


def dynamic(hot_queue: int = 0, threshold: int = 0) -> dict[str, Any]:
    return {"pram_log.hot_queue": hot_queue, "pram_log.merge_threshold": threshold}


BEST, LARGE_STATIC = "dynamic, 16, 128", "static, as large as IPL's log"
VARIANTS: dict[str, dict[str, Any]] = {
    "IPL": {},
    "static": {"pram_log.assignment": "static"},
    "group of 4": {"pram_log.assignment": "group"},
    "dynamic": dynamic(),
    BEST: dynamic(16, 128),
    **{f"hot queue {size}": dynamic(size) for size in SWEEPS["hot queue"][0]},
    **{f"threshold {least}": dynamic(0, least) for least in SWEEPS["threshold"][0]},
    LARGE_STATIC: {"pram_log.assignment": "static", "pram_log.size": "6.25%"},
    "the fullest only": dynamic(0, 1_000_000),
}
PRAM_ENDURANCE = 10**8
LEVELLING: dict[str, dict[str, Any]] = {
    "both": {},
    "the forced merge alone": {"pram_log.wear_levelling": False},
    "neither": {"pram_log.wear_levelling": False, "pram_log.forced_merge": 0},
}


def tpcc(**keys: Any) -> pl.DataFrame:
    trace: pl.DataFrame = load_workload({"flow": [{"tpcc": keys}]}).flows[0].trace
    return trace


def full_size_trace(pool: int, seed: int, **keys: Any) -> pl.DataFrame:
    return tpcc(warehouses=12, transactions=LONG * TRANSACTIONS, pool=pool / 1000, seed=seed, **keys)


def simulate(variant: str, trace: pl.DataFrame, lengths: int, keys: dict[str, Any]) -> kilnsim.Result:
    """`lengths` is in the paper's lengths, of which the trace has LONG."""
    reads = (pl.col("op") == "read").cum_sum()
    return kilnsim.run(
        "pram-log-paper",
        trace.filter(reads * LONG <= reads.max() * lengths),
        ["ipl" if variant == "IPL" else "pram-log"],
        {"nand.blocks_per_plane": BLOCKS, **VARIANTS[variant], **keys},
        repeat=max(1, lengths // LONG),
    )


def settling(variant: str) -> int:
    return 2 * LONG if variant == "IPL" else LONG


def own(result: kilnsim.Result, key: str) -> float:
    [figures] = result["schemes"].values()
    return float(figures[key])


def merges(result: kilnsim.Result) -> float:
    return own(result, "merges")


def write_time(result: kilnsim.Result) -> float:
    """Requests come one at a time, so writes and their merges take whatever the host's reads do not."""
    return float(result["simulated_s"] - READ_S * result["nand.reads_by_cause.host"])


def energy(result: kilnsim.Result) -> float:
    return float(result["energy.total_j"])


def log_read(result: kilnsim.Result) -> float:
    return own(result, "log_bytes_per_read")


def progress(result: kilnsim.Result) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """After each interval, the share of the run that is done, and the merges so far. Each erases one block."""
    reads = result.series["reads"].cum_sum().to_numpy()
    return reads / reads[-1], result.series["erases"].cum_sum().to_numpy()


def steady_merges(variant: str, result: kilnsim.Result) -> float:
    """In each of the paper's lengths. The window runs from the end of one spell of merges to that of another."""
    done, merged = progress(result)
    is_busy = np.diff(merged, prepend=0) >= merged[-1] / len(merged)
    ends = np.flatnonzero(is_busy & ~np.append(is_busy[1:], False))
    first, last = ends[done[ends] <= 2 / 3][-1], ends[-1]
    return float((merged[last] - merged[first]) / (done[last] - done[first]) / settling(variant))


def saving(ours: float, baseline: float) -> float:
    return 100 * (1 - ours / baseline)


class Runs:
    """Each is simulated when it is first asked for. Results come as one value for each seed."""

    def __init__(self) -> None:
        self.traces = {(pool, seed): full_size_trace(pool, seed) for seed in SEEDS for pool in POOLS}
        # The generator still holds the last seed's run of the database.
        self.with_log_buffer = {
            size: full_size_trace(MIDDLE, SEEDS[-1], log_buffer=size) for size in LOG_BUFFERS[1:]
        }
        self._results: dict[tuple[str, int, int], list[kilnsim.Result]] = {}

    def results(self, variant: str, lengths: int, pool: int = MIDDLE) -> list[kilnsim.Result]:
        if (variant, lengths, pool) not in self._results:
            by_seed = on_all_cores(
                lambda seed: simulate(variant, self.traces[pool, seed], lengths, {}), SEEDS
            )
            self._results[variant, lengths, pool] = list(by_seed.values())
        return self._results[variant, lengths, pool]

    def total(
        self, variant: str, pool: int = MIDDLE, *, of: Callable[[kilnsim.Result], float], lengths: int
    ) -> list[float]:
        return list(map(of, self.results(variant, lengths, pool)))

    def early(self, variant: str, pool: int = MIDDLE) -> list[float]:
        return self.total(variant, pool, of=merges, lengths=1)

    def steady(self, variant: str, pool: int = MIDDLE) -> list[float]:
        return self.total(variant, pool, of=partial(steady_merges, variant), lengths=settling(variant))


def saved(
    figure: Callable[[str, int], list[float]], variant: str, baseline: str, pools: Sequence[int] = (MIDDLE,)
) -> list[float]:
    by_pool = [map(saving, figure(variant, pool), figure(baseline, pool)) for pool in pools]
    return list(map(fmean, zip(*by_pool, strict=True)))


def run(study: Study) -> None:
    if study.exact_only:
        return
    runs = Runs()
    against_ipl(study, runs)
    open_parameters(study, runs)
    sparing(study, runs)
    time_and_energy(study, runs)
    table_3(study, runs)
    flash_lifetime(study, runs)
    log_lifetime(study)
    real_trace(study)


def against_ipl(study: Study, runs: Runs) -> None:
    def part_filled_sectors() -> str:
        trace = runs.with_log_buffer[LOG_BUFFERS[-1]]
        packed = saving(*(merges(simulate(name, trace, 1, {})) for name in ("static", "IPL")))
        return (
            "A log buffer of one sector leaves IPL's sectors partly filled. With one of 16 KiB the saving goes from "
            f"{saved(runs.early, 'static', 'IPL')[-1]:.0f}% to {packed:.0f}%, on one seed and with 40 MB."
        )

    def nearly_empty_units() -> str:
        log_sectors = own(runs.results("dynamic", LONG)[0], "log_size_bytes") / 512
        # Half-way through the long run, just one round has come.
        one_round = fmean(np.interp(0.5, *progress(each)) for each in runs.results("dynamic", LONG))
        return (
            f"TPC-C's updates reach most erase units, so a round merges {one_round:,.0f} of them, for "
            f"{0.7 * log_sectors / one_round:.0f} sectors each, where a merge of IPL's frees 32. "
            f"Merging only the fullest saves {fmean(saved(runs.steady, 'the fullest only', 'IPL')):.0f}%. "
            f"At the paper's length the saving is {fmean(saved(runs.early, 'dynamic', 'IPL', POOLS)):.1f}%."
        )

    study.graded(
        "merges saved against IPL, static, paper's length, %",
        PUBLISHED_SAVINGS["static"],
        saved(runs.early, "static", "IPL", POOLS),
        no_effect=0,
        headline=True,
        cause=part_filled_sectors,
    )
    study.graded(
        "merges saved against IPL, dynamic, steady state, %",
        PUBLISHED_SAVINGS["dynamic"],
        saved(runs.steady, "dynamic", "IPL", POOLS),
        no_effect=0,
        headline=True,
        cause=nearly_empty_units,
    )
    small, large = (saved(runs.early, "static", "IPL", [pool]) for pool in (POOLS[0], POOLS[-1]))
    study.above_zero(
        "static's saving with 20 MB over that with 80 MB, points", None, np.subtract(small, large).tolist()
    )
    study.table(
        "Merges saved against IPL, %.",
        ["", "published", "at the paper's length", "in the steady state"],
        [
            [name, published, *(fmean(saved(each, name, "IPL", POOLS)) for each in (runs.early, runs.steady))]
            for name, published in PUBLISHED_SAVINGS.items()
        ],
    )
    plot_merges(study, runs)


def plot_merges(study: Study, runs: Runs) -> None:
    lengths = np.linspace(0.25, LONG, 200)

    def merged(variant: str) -> Any:
        results = runs.results(variant, settling(variant))
        return np.mean([np.interp(lengths / settling(variant), *progress(each)) for each in results], axis=0)

    with study.plot("merges", (11, 3.8)) as figure:
        early, steady, by_length = figure.subplots(1, 3)
        for axes, counts, title in (
            (early, runs.early, "At the paper's length (its Figure 4b)"),
            (steady, runs.steady, "In the steady state"),
        ):
            ipl = np.array([fmean(counts("IPL", pool)) for pool in POOLS])
            axes.plot(POOLS, ipl, "ko-", label="IPL")
            for colour, (name, published) in enumerate(PUBLISHED_SAVINGS.items()):
                axes.plot(POOLS, [fmean(counts(name, pool)) for pool in POOLS], f"C{colour}o-", label=name)
                axes.plot(
                    POOLS,
                    ipl * (1 - published / 100),
                    f"C{colour}--",
                    label=f"IPL less the published {published}%",
                )
            axes.set(title=title, xlabel="buffer pool (MB)", xticks=POOLS, ylim=(0, None))
            axes.set_ylabel(f"merges in {TRANSACTIONS:,} transactions")
        for colour, name in enumerate((*PUBLISHED_SAVINGS, BEST)):
            by_length.plot(
                lengths,
                saving(merged(name), merged("IPL")),
                f"C{colour}",
                label=BEST if name == BEST else None,
            )
        for colour, published in enumerate(PUBLISHED_SAVINGS.values()):
            by_length.axhline(published, color=f"C{colour}", linestyle="--")
        by_length.axhline(0, color="k", linewidth=0.8)
        by_length.axvline(1, color="grey", linestyle=":")
        by_length.set(
            title="Against length", xlabel="run length / the paper's", ylabel="merges saved so far (%)"
        )
        lines = [*early.get_lines(), by_length.get_lines()[2]]
        figure.legend(handles=lines, loc="outside lower center", ncols=len(lines), fontsize="small")


def open_parameters(study: Study, runs: Runs) -> None:
    trace = runs.traces[MIDDLE, SEEDS[-1]]

    def savings(trace: pl.DataFrame, keys: dict[str, Any]) -> tuple[float, float]:
        early = (merges(simulate(name, trace, 1, keys)) for name in ("static", "IPL"))
        steady = (
            steady_merges(name, simulate(name, trace, settling(name), keys)) for name in ("dynamic", "IPL")
        )
        return saving(*early), saving(*steady)

    usual = saved(runs.early, "static", "IPL")[-1], saved(runs.steady, "dynamic", "IPL")[-1]
    by_buffer = [savings(each, {}) for each in runs.with_log_buffer.values()]
    by_header = [savings(trace, {"ftl.log_record_header": f"{size}B"}) for size in HEADERS[1:]]
    ipl_time = write_time(runs.results("IPL", 1)[-1])
    by_word = [
        saving(write_time(simulate("static", trace, 1, {"nvm.word": f"{size}B"})), ipl_time) for size in WORDS
    ]
    with study.plot("open-parameters", (11, 3.6)) as figure:
        buffers, headers, words = figure.subplots(1, 3)
        for axes, label, sizes, points in (
            (buffers, "a page's log buffer (bytes; we use 512)", LOG_BUFFERS, by_buffer),
            (headers, "a record's header on the device (bytes; we use 4)", HEADERS, by_header),
        ):
            labels = ["static, at the paper's length", "dynamic, in the steady state"]
            axes.plot(list(map(str, sizes)), [usual, *points], "o-", label=labels)
            for colour, (name, published) in enumerate(PUBLISHED_SAVINGS.items()):
                axes.axhline(published, color=f"C{colour}", linestyle="--", label=f"{name}, published")
            axes.set(xlabel=label, ylabel="merges saved against IPL (%)")
        words.plot(list(map(str, WORDS)), by_word, "o-")
        words.set(xlabel="the PRAM's word (bytes; we use 4)", ylabel="write time saved against IPL (%)")
        for axes in figure.axes:
            axes.axhline(0, color="k", linewidth=0.8)
        figure.legend(
            *buffers.get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize="small"
        )
        figure.suptitle("What the paper leaves open, on one seed")


def sparing(study: Study, runs: Runs) -> None:
    """The hot queue and the merge threshold, in the steady state."""

    def further(variant: str) -> float:
        return fmean(saved(runs.steady, variant, "dynamic"))

    def spared_in_vain() -> str:
        return (
            "The erase units that are spared keep their sectors, so the next round comes sooner. "
            f"A queue of 4 saves {further('hot queue 4'):.1f}%, and one of 64 {further('hot queue 64'):.1f}%."
        )

    def no_optimum() -> str:
        return (
            "When nothing qualifies we merge the fullest erase unit, where the paper names no rule, so too large a value "
            f"does no harm. That rule alone saves {further('the fullest only'):.1f}%, "
            f"and a threshold of 512 {further('threshold 512'):.1f}%."
        )

    with study.plot("sparing", (8, 3.4)) as figure:
        for axes, (name, (sizes, best, published)) in zip(figure.subplots(1, 2), SWEEPS.items(), strict=True):
            by_size = [saved(runs.steady, f"{name} {size}", "dynamic") for size in sizes]
            study.graded(
                f"further merges saved by a {name} of {best}, %",
                published,
                by_size[sizes.index(best)],
                no_effect=0,
                cause=spared_in_vain if name == "hot queue" else None,
            )
            others = [each for size, each in zip(sizes, by_size, strict=True) if size != best]
            leads = (by_size[sizes.index(best)] - np.max(others, axis=0)).tolist()
            study.trend(
                f"a {name} of {best} saves more than one of {sizes[0]} or {sizes[-1]}, points",
                None,
                leads,
                holds=[lead > 1 for lead in leads],
                bar="above 1",
                cause=spared_in_vain if name == "hot queue" else no_optimum,
            )
            axes.plot(["0", *map(str, sizes)], [0, *map(fmean, by_size)], "o-", label="in the steady state")
            axes.plot([str(best)], [published], "k*", markersize=11, label="published (Figure 5)")
            axes.set(xlabel=name, ylabel="merges saved against plain dynamic (%)")
            axes.legend(fontsize="small")


def time_and_energy(study: Study, runs: Runs) -> None:
    for name, figure, shared in (
        ("write time (Figure 4c)", write_time, "dynamic"),
        ("energy (Figure 6c)", energy, BEST),
    ):
        early, long = (partial(runs.total, of=figure, lengths=lengths) for lengths in (1, LONG))
        study.above_zero(f"{name}, static below IPL, %", None, saved(early, "static", "IPL", POOLS))
        study.above_zero(f"{name}, {shared} below static, long run, %", None, saved(long, shared, "static"))
    figures = {"merges": merges, "write time (s)": write_time, "energy (J)": energy}
    study.table(
        "Totals at the paper's length, and in the long run. That ends between two of plain dynamic's rounds, in its favour.",
        ["", *figures, *(f"long: {name}" for name in figures)],
        [
            [
                name,
                *(
                    fmean(runs.total(name, of=of, lengths=lengths))
                    for lengths in (1, LONG)
                    for of in figures.values()
                ),
            ]
            for name in ("IPL", "static", "dynamic", BEST)
        ],
    )


def table_3(study: Study, runs: Runs) -> None:
    log_reads = partial(runs.total, of=log_read, lengths=1)
    study.graded(
        "log bytes for each read, group of 4 below dynamic, %",
        round(fmean(map(saving, PUBLISHED_LOG_READS["group of 4"], PUBLISHED_LOG_READS[BEST])), 1),
        saved(log_reads, "group of 4", BEST, POOLS),
        no_effect=0,
    )
    labels = ["pages read", *(f"log bytes for each, {name}" for name in PUBLISHED_LOG_READS)]
    rows: list[list[str | float]] = [[label] for label in labels]
    for index, pool in enumerate(POOLS):
        reads = PUBLISHED_READS[index]
        rows[0] += [reads, fmean(result["host.reads"] for result in runs.results("IPL", 1, pool))]
        for row, (name, kib) in zip(rows[1:], PUBLISHED_LOG_READS.items(), strict=True):
            row += [1024 * kib[index] / reads, fmean(log_reads(name, pool))]
    study.table(
        "The paper's Table 3, at its length. The mean of the pages read set that length, and so is an input.",
        ["", *(f"{pool} MB, {source}" for pool in POOLS for source in ("paper", "here"))],
        rows,
    )


def flash_lifetime(study: Study, runs: Runs) -> None:
    """Figure 7c. Under even wear, the transactions that the flash lasts for go inversely with the rate of merges."""

    def half_the_size() -> str:
        long = partial(runs.total, of=merges, lengths=LONG)
        return (
            "Each changed page takes a sector, and few return before the merge, so a log of half IPL's size fills sooner. "
            f"Over the long run static saves {fmean(saved(long, 'static', 'IPL')):.0f}% of the merges, and "
            f"{fmean(saved(long, LARGE_STATIC, 'IPL')):.0f}% with a PRAM as large as IPL's log."
        )

    for variant, other, cause in (
        ("static", "IPL", half_the_size),
        (BEST, "IPL", None),
        (BEST, "static", None),
    ):
        gains = 100 * (np.divide(runs.steady(other), runs.steady(variant)) - 1)
        study.above_zero(
            f"the flash's life (Figure 7c), {variant} above {other}, %", None, gains.tolist(), cause
        )


def life_ratio(result: kilnsim.Result) -> float:
    """The log lasts until its most written sector wears out, and the flash is worn evenly."""
    flash_days = result["wear.erases_left"] / result["nand.erases"] * result["simulated_s"] / 86400
    if (log_days := result["schemes.pram-log.log_days_left"]) is None and not result[
        "workload.warmup_requests"
    ]:
        # What a projection from too short a run would say, which the result withholds.
        most = result["schemes.pram-log.most_sector_writes"]
        log_days = (PRAM_ENDURANCE - most) / most * result["simulated_s"] / 86400
    return float(log_days / flash_days)


def log_lifetime(study: Study) -> None:
    traces = {seed: tpcc(transactions=6000, seed=seed).filter(op="write") for seed in SEEDS}

    def ratio(levelling: str, seed: int, warm_up: int = 20, passes: int = 30) -> float:
        trace = traces[seed]
        return life_ratio(
            kilnsim.run(
                "pram-log-paper",
                trace,
                ["pram-log"],
                LEVELLING[levelling],
                untimed=True,
                seed=seed,
                repeat=warm_up + passes,
                warmup_requests=warm_up * len(trace),
            )
        )

    def by_length() -> str:
        once, often = (ratio("both", SEEDS[0], 0, passes) for passes in (1, 8))
        return (
            "The ratio depends on how long wear is followed, since a hot sector takes 1,000 writes before it is moved. "
            f"Projected from one pass over the trace it is {once:.2g}, and from eight {often:.2g}, on one seed. "
            "We cannot tell whether that or a more write-heavy trace explains the paper's result."
        )

    levelled = list(on_all_cores(ratio, ["both"], SEEDS).values())
    unlevelled = list(on_all_cores(ratio, ["neither"], SEEDS).values())
    forced = ratio("the forced merge alone", SEEDS[0])
    study.graded(
        "the log's life over the flash's, times",
        10,
        levelled,
        no_effect=1,
        headline=True,
        cause=by_length,
    )
    gains = np.divide(levelled, unlevelled).tolist()
    study.trend(
        "the log's life with wear levelling over that without, times",
        None,
        gains,
        holds=[gain > 2 for gain in gains],
        bar="above 2",
    )
    study.trend(
        "the log's life over the flash's without wear levelling, times",
        None,
        unlevelled,
        holds=[1 < each < 2 for each in unlevelled],
        bar='1 to 2, for "a little longer"',
        cause=lambda: (
            "It is left to chance whether the busiest page's erase unit is ever merged, which frees its sectors. "
            "The forced merge makes sure of that: see the last row of the table of lives."
        ),
    )
    study.table(
        "The log's life over the flash's (Figure 7b), for dynamic, 16, 128. Levelling shows only after thousands of writes "
        "to each sector, so this runs on one warehouse: 6,000 transactions are fed 50 times, and the growth of the most "
        "written sector's wear is taken over the last 30.",
        ["wear levelling", "published", *(f"seed {seed}" for seed in SEEDS)],
        [
            ["the forced merge and the sorted free list", "about 10", *levelled],
            ["neither", "a little above 1", *unlevelled],
            ["the forced merge alone", None, forced, *["not run"] * (len(SEEDS) - 1)],
        ],
    )


def real_trace(study: Study) -> None:
    if not (trace := study.real_trace("nexus5/log186*")):
        return
    rows: list[list[str | float | None]] = []
    for schemes in ([], ["ipl"], ["pram-log"]):
        keys = {"nand.blocks_per_plane": 2048}
        result = kilnsim.run(
            "pram-log-paper",
            trace,
            schemes,
            keys,
            precondition="steady",
            fit="compact",
            verify=True,
            queue_depth=1,
        )
        rows.append(
            [
                schemes[0] if schemes else "page",
                *(result[key] for key in ("nand.erases", "write_amplification", "latency.write.mean_us")),
            ]
        )
    study.table(
        f"A Nexus 5 running Twitter ({trace.name}), one request at a time "
        "on an aged device of 512 MiB, with every read checked. "
        "A block trace has whole pages, and each is then one long record.",
        ["mapping", "erases", "write amplification", "write mean (us)"],
        rows,
    )

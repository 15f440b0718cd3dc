"""DHeating (Chen's thesis, 2016, chapter 2) on `dheating-paper`, with synthetic workloads for its six traces.

A life is 100 erases, and a run ends at the 200th heating. The FTL is NFTL with chains of replacement blocks, the device
is half full, and SWL's threshold is 25: [the scheme's page](../docs/dheating.md#conditions) says why. Claims are means
over three seeds. Sweeps and experiments run file-copy on one seed, unless they say otherwise.
"""

from collections.abc import Callable
from functools import cache
from statistics import fmean
from typing import Any

import kilnsim
from kilnsim.config.workload import load_workload
from kilnsim.explore.intervals import mean_and_margin
from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores

WORKLOADS = ("file-copy", "sensor", "multimedia", "nfs", "sd-card", "ftp")
INTERVAL, COPIES, ERASES = "healing.mean_interval_s", "wear_levelling.units_moved", "wear_levelling.victims"
WORST, DELAY = "latency.all.max_us", "breakdown.all.heating_us"
# Tables 2.2 to 2.4, in the order of WORKLOADS.
PUBLISHED = {
    (INTERVAL, "SWL"): (162.663, 159.070, 166.572, 185.844, 176.371, 169.512),
    (INTERVAL, "DHeating"): (3143.191, 3789.925, 3864.397, 4152.161, 4831.884, 2514.422),
    (COPIES, "SWL"): (158_720, 209_920, 158_720, 206_036, 215_096, 139_202),
    (COPIES, "DHeating"): (9344, 10_496, 7936, 9472, 8640, 10_688),
    (ERASES, "SWL"): (3262, 3800, 3600, 4010, 4508, 2394),
    (ERASES, "DHeating"): (192, 190, 180, 184, 181, 183),
}
RATIOS, SAVINGS = (14.8, 27.4), (92, 96)
# Table 2.5: how much shorter the interval is at 95% of a life, %, and file-copy's share of its full interval.
EARLY_LOSS, EARLY_FILE_COPY = (5.10, 5.44), 2981.181 / 3143.191

Keys = dict[str, Any]
FILL, THRESHOLD = 0.5, 25
SWL: Keys = {"ftl.wear_levelling": "swl", "swl.threshold": THRESHOLD}
DHEATING: Keys = {"ftl.wear_levelling": "dheating"}
POLICIES = {"SWL": SWL, "DHeating": DHEATING}
CHAINS, ONE_LOG, PAGES = "NFTL, chains", "NFTL, one replacement block", "page mapping"
FTLS: dict[str, Keys] = {
    CHAINS: {"nftl.replacement": "same-offset"},
    ONE_LOG: {},
    PAGES: {"ftl.mapping": "page"},
}
FILLS, RESERVES, THRESHOLDS = (0.35, 0.5, 0.75, 1.0), (64, 160, 400), (10, 25, 50, 75)
PERIODS_S = (60, 600)
LIVES = (1, 0.95, 0.9, 0.85, 0.8, 0.75)
SPREAD = 0.25  # the earliest heating of Figure 2.17
ROUND_BLOCKS, WINDOW_S = 1024, 600


def simulate(
    keys: Keys, workload: str = "file-copy", seed: int = SEEDS[0], ftl: str = CHAINS, **options: Any
) -> kilnsim.Result:
    options = {"fill": FILL, "untimed": True, "seed": seed} | options
    return simulate_once(workload, frozenset((FTLS[ftl] | keys).items()), frozenset(options.items()))


@cache
def simulate_once(
    workload: str, keys: frozenset[tuple[str, Any]], options: frozenset[tuple[str, Any]]
) -> kilnsim.Result:
    return kilnsim.run(
        "dheating-paper", f"dheating-{workload}", [], dict(keys), until="200 heatings", **dict(options)
    )


def percent_less(ours: float, theirs: float) -> float:
    return 100 * (1 - ours / theirs)


def over_workloads(figure: Callable[[str, int], float]) -> list[float]:
    """For each seed, the mean of a metric of a workload and a seed."""
    found = on_all_cores(figure, WORKLOADS, SEEDS)
    return [fmean(found[workload, seed] for workload in WORKLOADS) for seed in SEEDS]


def interval_ratio(
    workload: str = "file-copy", seed: int = SEEDS[0], keys: Keys | None = None, **options: Any
) -> float:
    ours, theirs = (simulate(each | (keys or {}), workload, seed, **options) for each in (DHEATING, SWL))
    return float(ours[INTERVAL] / theirs[INTERVAL])


def run(study: Study) -> None:
    if study.exact_only:
        return
    heating_interval(study)
    extra_work(study)
    lazy_heating(study)
    early_heating(study)
    published_tables(study)
    fill_and_free_blocks(study)
    threshold(study)
    whole_rounds(study)
    real_trace(study)


def heating_interval(study: Study) -> None:
    def swl_has_no_choice() -> str:
        kept = RESERVES[-1]
        return (
            "The chains take nearly all erased blocks, so SWL has no choice of block, and its heatings are dispersed too. "
            f"On file-copy the ratio is {interval_ratio():.2g}. With {kept} blocks kept erased it is "
            f"{interval_ratio(keys={'ftl.reserve_blocks': kept}):.0f}, and with one replacement block in place of a chain "
            f"{interval_ratio(ftl=ONE_LOG):.0f}. The thesis does not say how many blocks its FTL kept erased."
        )

    study.graded(
        "heating interval over SWL's, times",
        RATIOS,
        over_workloads(interval_ratio),
        no_effect=1,
        headline=True,
        cause=swl_has_no_choice,
    )


def extra_work(study: Study) -> None:
    def saving(key: str, *, per_byte: bool = False) -> list[float]:
        def amount(result: kilnsim.Result) -> float:
            return float(result[key] / (result["host.bytes_written"] if per_byte else 1))

        return over_workloads(
            lambda *case: percent_less(amount(simulate(DHEATING, *case)), amount(simulate(SWL, *case)))
        )

    def chains_are_erased_too() -> str:
        chains, one_log = (simulate(DHEATING, ftl=ftl) for ftl in (CHAINS, ONE_LOG))
        return (
            "A move erases its data's whole chain. On file-copy DHeating copies "
            f"{chains[COPIES] / chains[ERASES]:.0f} pages for each extra erase, and 49 in the thesis. With one replacement "
            f"block in place of a chain it makes {one_log[ERASES]} extra erases and {one_log[COPIES]} extra copies."
        )

    for name, key in (("copies", COPIES), ("erases", ERASES)):
        study.graded(
            f"fewer extra {name} than SWL, %",
            SAVINGS,
            saving(key),
            no_effect=0,
            headline=key == COPIES,
            kind="calibrated",
            cause=chains_are_erased_too if key == ERASES else None,
        )
    longer = over_workloads(
        lambda *case: (
            simulate(SWL, *case)["host.bytes_written"] / simulate(DHEATING, *case)["host.bytes_written"]
        )
    )
    study.notes.append(
        "**Much of the saving in copies comes from a shorter run.** The claims compare totals, as the thesis does. "
        f"SWL serves {fmean(longer):.0f} times as many bytes before its 200th heating. For each byte written, DHeating "
        f"makes {fmean(saving(COPIES, per_byte=True)):.0f}% fewer extra copies. SWL's extra erases are an input, "
        "since its threshold is fitted to them: only DHeating's side is predicted."
    )


def timed(seed: int, period_s: int | None, keys: Keys | None = None, **options: Any) -> kilnsim.Result:
    """Without a period, blocks are heated at once. With one, the host is idle whenever its queue is empty."""
    lazy = {
        "healing.policy": "lazy",
        "healing.period": f"{period_s}s",
        "healing.adaptive_period": False,
        "healing.idle_after": "0s",
    }
    return simulate(DHEATING | (lazy if period_s else {}) | (keys or {}), seed=seed, untimed=False, **options)


def worst_without_a_backlog() -> float:
    settings = load_workload("dheating-file-copy").flows[0].settings
    flow = {key: value for key, value in settings.items() if not key.startswith(("rate", "burst_"))}
    workload = {"precondition": "full", "fill": FILL, "flow": [flow | {"queue_depth": 1}]}
    keys = FTLS[CHAINS] | DHEATING
    return float(
        kilnsim.run("dheating-paper", workload, [], keys, until="200 heatings", seed=SEEDS[0])[WORST]
    )


def lazy_heating(study: Study) -> None:
    first = SEEDS[0]
    patient = {"healing.idle_after": "1s"}
    long_bursts: Keys = {"burst_requests": 24_420, "burst_gap": "100s"}

    def saving(key: str, seed: int) -> float:
        return fmean(percent_less(timed(seed, period)[key], timed(seed, None)[key]) for period in PERIODS_S)

    def longer_period(seed: int, keys: Keys | None = None, **options: Any) -> float:
        short, long = (timed(seed, period, keys, **options)[DELAY] for period in PERIODS_S)
        return percent_less(long, short)

    def more_heatings_in_a_row() -> str:
        lazy, at_once = (fmean(timed(seed, period)[WORST] for seed in SEEDS) / 1e6 for period in (60, None))
        alone = worst_without_a_backlog() / 1e6
        return (
            f"Lazy heating's worst response is one heating: {lazy:.1f} s, and 3.3 s in the thesis. The baseline's is "
            f"{at_once:.1f} s for the thesis's 6.6 s, since the writes that pile up behind one heating set off more. With "
            f"one request at a time it is {alone:.1f} s, against which the saving is {percent_less(lazy, alone):.0f}%."
        )

    def gaps_are_short() -> str:
        gain = percent_less(
            timed(first, 600, patient, **long_bursts)[DELAY], timed(first, None, **long_bursts)[DELAY]
        )
        return (
            "The queue empties between the requests of a burst, so a 3 s heating starts in a gap of milliseconds. "
            "If it waits for 1 s of idle time, the saving is "
            f"{percent_less(timed(first, 600, patient)[DELAY], timed(first, None)[DELAY]):.0f}%; "
            f"with bursts and pauses ten times as long as well, {gain:.0f}%."
        )

    def no_period_ends() -> str:
        ended = sum(timed(seed, 60)["healing.heatings_by_reason.period"] for seed in SEEDS)
        gain = longer_period(first, patient, **long_bursts)
        return (
            f"The queue empties long before a period ends: the 60 s period starts {ended} heatings. With a wait for 1 s of "
            f"idle time, and bursts and pauses of 100 s, 600 s is {gain:.0f}% better."
        )

    on_all_cores(timed, SEEDS, (None, *PERIODS_S))
    study.graded(
        "lazy heating cuts the worst response, %",
        49.8,
        [saving(WORST, seed) for seed in SEEDS],
        no_effect=0,
        headline=True,
        cause=more_heatings_in_a_row,
    )
    study.graded(
        "lazy heating cuts the heating delay that the host sees, %",
        98.84,
        [saving(DELAY, seed) for seed in SEEDS],
        no_effect=0,
        cause=gaps_are_short,
    )
    study.graded(
        "a period of 600 s cuts that delay below 60 s's, %",
        43.49,
        [longer_period(seed) for seed in SEEDS],
        no_effect=0,
        cause=no_period_ends,
    )


def heated_at(share: float, workload: str = "file-copy", seed: int = SEEDS[0]) -> kilnsim.Result:
    return simulate(DHEATING | ({"healing.heat_at": share} if share < 1 else {}), workload, seed)


def early_heating(study: Study) -> None:
    losses = over_workloads(lambda *case: percent_less(*(heated_at(at, *case)[INTERVAL] for at in (0.95, 1))))
    study.graded(
        "heating at 95% of a life shortens the interval, %",
        EARLY_LOSS,
        losses,
        no_effect=0,
        cause=lambda: (
            f"The seeds scatter: the 95% interval reaches {mean_and_margin(losses)[1]:.1f} points to each side."
        ),
    )
    results = on_all_cores(heated_at, LIVES, ["file-copy"], SEEDS)
    with study.plot("early", (11, 4.2)) as figure:
        panels = figure.subplot_mosaic([[0, 1, 2, "mean"], [3, 4, 5, "mean"]], width_ratios=(1, 1, 1, 1.6))
        for place, share in enumerate(LIVES):
            panels[place].plot(heated_at(share).heatings["time_s"].diff(), ".", markersize=3)
            panels[place].set(title=f"{share:.0%} of a life", xlabel="heating" if place > 2 else "")
            panels[place].sharey(panels[0])
        for place in (0, 3):
            panels[place].set_ylabel("interval (s)")
        mean = panels["mean"]
        full = fmean(results[1, "file-copy", seed][INTERVAL] for seed in SEEDS)
        for seed in SEEDS:
            shares = [100 * results[share, "file-copy", seed][INTERVAL] / full for share in LIVES]
            mean.plot([100 * share for share in LIVES], shares, "o-", label=f"seed {seed}", alpha=0.7)
        mean.plot([100, 95], [100, 100 * EARLY_FILE_COPY], "k*", markersize=11, label="Table 2.5")
        mean.set(xlabel="heated at (% of a life)", ylabel="mean interval (% of a full life's)")
        mean.invert_xaxis()
        mean.legend()
        figure.suptitle("Figure 2.17: DHeating's intervals on file-copy under early heating")


def published_tables(study: Study) -> None:
    def measured(key: str, policy: str) -> list[float]:
        return [fmean(simulate(POLICIES[policy], each, seed)[key] for seed in SEEDS) for each in WORKLOADS]

    titles = {
        INTERVAL: "Table 2.2: heating interval (s)",
        COPIES: "Table 2.3: extra copies",
        ERASES: "Table 2.4: extra erases",
    }
    study.table(
        "Tables 2.2 to 2.4 beside our means.",
        ["metric", "policy", "source", *WORKLOADS],
        [
            [titles[key], policy, source, *values]
            for (key, policy), published in PUBLISHED.items()
            for source, values in (("thesis", published), ("here", measured(key, policy)))
        ],
    )
    with study.plot("tables", (11, 3.8)) as figure:
        for axes, (key, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
            for colour, policy in zip(("C1", "C0"), POLICIES, strict=True):
                axes.plot(WORKLOADS, PUBLISHED[key, policy], f"{colour}*", ms=10, label=f"{policy}, thesis")
                axes.plot(WORKLOADS, measured(key, policy), f"{colour}o", mfc="none", label=f"{policy}, here")
            axes.set(title=title, yscale="log")
            axes.tick_params("x", labelrotation=30)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def fill_and_free_blocks(study: Study) -> None:
    def point(ftl: str, fill: float, reserve: int | None) -> tuple[float, float, float, float]:
        keys = {"ftl.reserve_blocks": reserve} if reserve else {}
        swl, ours = (simulate(each | keys, ftl=ftl, fill=fill) for each in (SWL, DHEATING))
        erased = swl.series.select("free_blocks").median().item()
        return erased, swl[INTERVAL], ours[INTERVAL], ours[INTERVAL] / swl[INTERVAL]

    by_fill = on_all_cores(point, (CHAINS, ONE_LOG), FILLS, [None])
    by_reserve = on_all_cores(point, [CHAINS], [FILL], RESERVES) | on_all_cores(
        point, [ONE_LOG], [1.0], RESERVES
    )
    study.table(
        "**The interval's ratio follows the number of erased blocks, which is how the fill acts.** SWL takes "
        "the least worn erased block. With many to choose from, the blocks in use reach the end of their life together. "
        "With few, it cannot even out their wear, and they fall due one by one. The last six rows test this: "
        "they keep the fill, and hold blocks erased with `ftl.reserve_blocks`.",
        ["FTL", "fill", "reserve", "erased blocks under SWL, median", "SWL (s)", "DHeating (s)", "ratio"],
        [
            [ftl, f"{fill:.0%}", reserve or 2, *row]
            for (ftl, fill, reserve), row in (by_fill | by_reserve).items()
        ],
    )
    with study.plot("fill", (10, 4)) as figure:
        fills, erased = figure.subplots(1, 2, sharey=True)
        for colour, ftl in (("C0", CHAINS), ("C2", ONE_LOG)):
            swept, held = (
                [row for case, row in rows.items() if case[0] == ftl] for rows in (by_fill, by_reserve)
            )
            fills.plot([100 * fill for fill in FILLS], [row[-1] for row in swept], f"{colour}o-", label=ftl)
            for rows, marker, what in ((swept, "o", "fill"), (held, "^", "reserve")):
                counts, *_, ratios = zip(*rows, strict=True)
                erased.plot(counts, ratios, colour + marker, label=f"{ftl}: by {what}")
        for axes in (fills, erased):
            axes.axhspan(*RATIOS, color="0.85", label="thesis")
            axes.axhline(1, color="0.5", linewidth=0.8)
            axes.legend(fontsize="x-small")
        fills.set(xlabel="fill (%)", ylabel="DHeating's interval over SWL's", yscale="log")
        erased.set(xlabel="erased blocks under SWL", xscale="log")


def threshold(study: Study) -> None:
    results = on_all_cores(lambda value: simulate(SWL | {"swl.threshold": value}), THRESHOLDS).values()
    ours = simulate(DHEATING)
    erases = PUBLISHED[ERASES, "SWL"]
    panels = (
        ("SWL's extra erases", (min(erases), max(erases)), [swl[ERASES] for swl in results]),
        ("fewer extra copies (%)", SAVINGS, [percent_less(ours[COPIES], swl[COPIES]) for swl in results]),
        ("DHeating's interval over SWL's", RATIOS, [ours[INTERVAL] / swl[INTERVAL] for swl in results]),
    )
    with study.plot("threshold", (10, 3.4)) as figure:
        for axes, (label, published, values) in zip(figure.subplots(1, 3), panels, strict=True):
            axes.axhspan(*published, color="0.85", label="thesis")
            axes.axvline(THRESHOLD, color="0.5", linestyle=":", label="the claims' threshold")
            axes.plot(THRESHOLDS, values, "o-", label="file-copy")
            axes.set(xlabel="swl.threshold", ylabel=label)
        axes.legend(fontsize="small")


def over_rounds(
    study: Study, caption: str, workload: Any, ftls: tuple[str, ...], **options: Any
) -> dict[tuple[Any, ...], kilnsim.Result]:
    def three_rounds(ftl: str, policy: str, spread: float) -> kilnsim.Result:
        keys = {
            "nand.blocks_per_plane": ROUND_BLOCKS,
            "healing.window": f"{WINDOW_S}s",
            "healing.spread": spread,
        }
        return kilnsim.run(
            "dheating-paper",
            workload,
            [],
            FTLS[ftl] | POLICIES[policy] | keys,
            until=f"{3 * ROUND_BLOCKS} heatings",
            untimed=True,
            **options,
        )

    def figures(result: kilnsim.Result) -> list[float]:
        return [
            result["simulated_s"] / result["healing.heatings"],
            result["healing.most_in_window"],
            result["nand.erases"] / result["healing.heatings"],
            100 * result["energy.heating_j"] / result["energy.total_j"],
            result["energy.total_j"] / result["host.bytes_written"] * 1e9,
        ]

    results = on_all_cores(three_rounds, ftls, POLICIES, (0, SPREAD))
    study.table(
        caption,
        [
            *("FTL", "policy", "`healing.spread`", "interval from the start (s)", "most due in 10 minutes"),
            *("erases for each heating", "heating's share of the energy (%)", "J for each GB written"),
        ],
        [[ftl, policy, str(spread), *figures(result)] for (ftl, policy, spread), result in results.items()],
    )
    return results


def whole_rounds(study: Study) -> None:
    results = over_rounds(
        study,
        "**Whole rounds.** The thesis's interval spans only the first 200 heatings. In the long run every policy needs one "
        f"heating for each life. This is file-copy on {ROUND_BLOCKS:,} blocks, until there have been three heatings for "
        "each block. The runs are untimed, so more can fall due than a die could heat. The energies rest on the estimate "
        "in `energy.heating`.",
        "dheating-file-copy",
        tuple(FTLS),
        fill=FILL,
    )
    with study.plot("rounds", (11, 3.8)) as figure:
        panels = dict(zip(FTLS, figure.subplots(1, 3, sharey=True), strict=True))
        for (ftl, policy, spread), result in results.items():
            hours = result.heatings["time_s"] / 3600
            style = ("C1" if policy == "SWL" else "C0") + ("--" if spread else "-")
            panels[ftl].plot(hours, range(len(hours)), style, label=f"{policy}, spread {spread}")
            panels[ftl].set(title=ftl, xlabel="time (h)")
        panels[CHAINS].set_ylabel("heatings so far")
        panels[CHAINS].legend(fontsize="small")


def real_trace(study: Study) -> None:
    if trace := study.real_trace("nexus5/log186*"):
        caption = f"A Nexus 5 running Twitter ({trace.name}), folded onto the same device and repeated in the same way."
        over_rounds(study, caption, trace, (CHAINS, PAGES), fit="fold")

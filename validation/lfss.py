"""LFSS (Li, master's thesis, National Chiao Tung University, 2004) on `lfss-paper`.

Each scheme first fills 90% of the flash itself, as the thesis's test program does, and erases are counted from there.
Results are means over three seeds. [The scheme's page](../docs/lfss.md) sets our conditions beside the thesis's.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import kilnsim
from kilnsim.explore.studies.study import SEEDS, Study

FLASH_KIB, FILLED_KIB, UPDATED_KIB = 65_536, 58_980, 40_960
# Erases without an EBR and with 4 MB, and the saving in percent.
TABLE_5_1 = {"greedy": (7818, 548, 93), "cost-benefit": (4898, 417, 91), "cat": (1972, 368, 82)}
BUFFERS_MIB = (0, 1, 2, 3, 4)
HOT_PERCENT = (50, 40, 30, 20, 10)
NAMES = {"jffs": "JFFS", "dac": "DAC", "dac-ram": "DAC with RAM", "lfss": "DEB"}


@dataclass(frozen=True)
class Setup:
    """What the thesis leaves open, and the two readings that an experiment changes."""

    rate: int = 1000  # of 4 KiB, each second
    segment_kib: int = 128
    block_kib: int = 4
    hot_piece_kib: int = 4
    kept_free: int = 2
    ram_threshold: float = 0.9
    cat_age_from: str = "last-change"
    dac_regions: int = 4

    def keys(self, scheme: str, cleaning: str = "cat", buffer_mib: int = 4) -> dict[str, Any]:
        keys: dict[str, Any] = {
            "nand.page_size": f"{self.block_kib}KiB",
            "nand.pages_per_block": self.segment_kib // self.block_kib,
            "nand.blocks_per_plane": FLASH_KIB // self.segment_kib,
            "ftl.cleaning_threshold": self.kept_free,
        }
        if self.kept_free > 2:
            keys["ftl.spare"] = 0.1
        if scheme != "jffs":
            keys["ftl.cleaning"] = cleaning
            keys |= {"cat.age_from": self.cat_age_from} if cleaning == "cat" else {}
        if scheme.startswith("dac"):
            keys["dac.regions"] = self.dac_regions
        if scheme == "lfss":
            keys |= {"ram.size": f"{buffer_mib}MiB"}
            keys |= {"ram.threshold": self.ram_threshold} if buffer_mib > 0 else {}
            if self.segment_kib == 1024:  # the six that are free leave none for checkpoints
                keys["recovery.method"] = "none"
        return keys


OURS = Setup()
LITTLE_ROOM = replace(OURS, kept_free=40)
OPEN_PARAMETERS: dict[str, tuple[str, tuple[float, ...]]] = {
    "rate": ("4 KiB writes a second", (10, 40, 100, 1000, 10_000)),
    "segment_kib": ("segment (KiB)", (64, 128, 256, 512, 1024)),
    "block_kib": ("data block (KiB)", (1, 2, 4, 8, 16)),
    "hot_piece_kib": ("hot pieces (KiB); 0: one piece", (4, 16, 64, 256, 0)),
    "kept_free": ("segments that GC keeps free", (2, 8, 16, 32, 40)),
    "ram_threshold": ("the EBR's threshold", (0.5, 0.7, 0.9, 1)),
}


@cache
def locality(setup: Setup, scheme: str, hot: int, cleaning: str, buffer_mib: int, seed: int) -> float:
    block = setup.block_kib
    filled = FILLED_KIB // block
    writes = {"size": f"{block}KiB", "rate": setup.rate * 4 / block}
    fill = {"precondition": "empty", "flow": [{"pattern": "sequential", "requests": filled, **writes}]}
    updates: dict[str, Any] = writes | {
        "hot_space": hot / 100,
        "hot_requests": 1 - hot / 100,
        "scatter": f"{setup.hot_piece_kib and max(setup.hot_piece_kib, block)}KiB",
        "span": f"{filled * block}KiB",
        "requests": UPDATED_KIB // block,
    }
    keys = setup.keys(scheme, cleaning, buffer_mib)
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch) / "filled"
        kilnsim.run("lfss-paper", fill, [scheme], keys, untimed=True, seed=seed, save_state=state)
        result = kilnsim.run(
            "lfss-paper",
            "lfss-locality",
            [scheme],
            keys,
            untimed=True,
            seed=seed,
            load_state=state,
            **updates,
        )
    return float(result["nand.erases"])


def erases(
    scheme: str = "lfss",
    hot: int = 10,
    cleaning: str = "cat",
    buffer_mib: int = 4,
    setup: Setup = OURS,
    seeds: Sequence[int] = SEEDS,
) -> list[float]:
    return [locality(setup, scheme, hot, cleaning, buffer_mib, seed) for seed in seeds]


def saved(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    return [100 * (1 - own / other) for own, other in zip(ours, theirs, strict=True)]


def saved_by_buffer(cleaning: str, buffer_mib: int, **more: Any) -> list[float]:
    return saved(*(erases(cleaning=cleaning, buffer_mib=size, **more) for size in (buffer_mib, 0)))


def saved_in_each_case(**more: Any) -> list[tuple[float, ...]]:
    """For each seed, the twelve savings of Figure 5.3: three policies, with 1 to 4 MB."""
    cases = (saved_by_buffer(cleaning, size, **more) for cleaning in TABLE_5_1 for size in BUFFERS_MIB[1:])
    return list(zip(*cases, strict=True))


def saved_against(other: str, hot: int, scheme: str = "lfss", **more: Any) -> list[float]:
    return saved(erases(scheme, hot, **more), erases(other, hot, **more))


def run(study: Study) -> None:
    if study.exact_only:
        return
    buffers(study)
    order_of_policies(study)
    localities(study)
    open_parameters(study)
    file_benchmark(study)
    even_wear(study)
    mount_time(study)
    real_trace(study)


def with_little_room(figure: Sequence[float]) -> str:
    return f"If GC keeps {LITTLE_ROOM.kept_free} of the 51 segments of OP free, and not 2, it is {fmean(figure):.0f}%."


def buffers(study: Study) -> None:
    def over_the_cases(
        name: str,
        published: float | tuple[float, float],
        pick: Callable[[Sequence[float]], float],
        *,
        headline: bool = False,
    ) -> None:
        def cause() -> str:
            little_room, filled = (
                list(map(pick, saved_in_each_case(setup=setup)))
                for setup in (LITTLE_ROOM, replace(OURS, ram_threshold=1))
            )
            return (
                "The saving grows as GC has less room and as more of the EBR is used, and the thesis prints neither. "
                f"{with_little_room(little_room)} With the EBR's threshold at 100%, and not 90%, it is {fmean(filled):.0f}%."
            )

        study.graded(
            name,
            published,
            list(map(pick, saved_in_each_case())),
            no_effect=0,
            headline=headline,
            cause=cause,
        )

    over_the_cases("erases saved by an EBR of 1 to 4 MB, mean, %", (45, 95), fmean, headline=True)
    over_the_cases("the least of those twelve savings, %", 45, min)
    over_the_cases("the most of those twelve savings, %", 95, max)
    for cleaning, (_, _, published) in TABLE_5_1.items():

        def cause(cleaning: str = cleaning) -> str:
            return with_little_room(saved_by_buffer(cleaning, 4, setup=LITTLE_ROOM))

        claim = f"erases saved by a 4 MB EBR at 10/90, {cleaning}, %"
        study.graded(claim, published, saved_by_buffer(cleaning, 4), no_effect=0, cause=cause)

    counts = {each: [erases(cleaning=each, buffer_mib=size) for size in BUFFERS_MIB] for each in TABLE_5_1}
    for cleaning, steps in counts.items():
        falls = [all(before > after for before, after in pairwise(each)) for each in zip(*steps, strict=True)]
        claim = f"erases fall as the EBR grows from 0 to 4 MB, {cleaning}, %"
        study.trend(claim, None, saved(steps[-1], steps[0]), holds=falls, bar="fewer at each step")
    with study.plot("buffer", (9, 3.6)) as figure:
        absolute, relative = figure.subplots(1, 2)
        for cleaning, steps in counts.items():
            [line] = absolute.plot(BUFFERS_MIB, list(map(fmean, steps)), "o-", label=cleaning)
            savings = [fmean(saved(step, steps[0])) for step in steps]
            relative.plot(BUFFERS_MIB, savings, "o-", color=line.get_color())
            absolute.plot([0, 4], TABLE_5_1[cleaning][:2], "*", markersize=12, color=line.get_color())
            relative.plot([4], TABLE_5_1[cleaning][2], "*", markersize=12, color=line.get_color())
        absolute.plot([], "k*", markersize=12, label="published (Table 5.1)")
        relative.axhspan(45, 95, color="0.92", label="published range")
        absolute.set(xlabel="EBR (MiB)", ylabel="erases at 10/90", yscale="log", xticks=BUFFERS_MIB)
        relative.set(xlabel="EBR (MiB)", ylabel="erases saved (%)", ylim=(0, 100), xticks=BUFFERS_MIB)
        absolute.set_yticks((ticks := [300, 500, 1000, 2000, 4000, 8000]), [f"{tick:,}" for tick in ticks])
        absolute.minorticks_off()
        absolute.legend()
        relative.legend(loc="lower right")


def order_of_policies(study: Study) -> None:
    def without_buffer(setup: Setup) -> list[list[float]]:
        return [erases(cleaning=cleaning, buffer_mib=0, setup=setup) for cleaning in TABLE_5_1]

    from_filling, in_one_piece = replace(OURS, cat_age_from="filling"), replace(OURS, hot_piece_kib=0)
    greedy, cost_benefit, cat = without_buffer(OURS)
    sorted_greedy, sorted_cost_benefit, _ = without_buffer(in_one_piece)
    claim = "erases saved without an EBR by {}, %"
    study.graded(
        claim.format("cost-benefit against greedy"),
        round(100 * (1 - 4898 / 7818)),
        saved(cost_benefit, greedy),
        no_effect=0,
        cause=lambda: (
            "It depends on how well hot and cold data are mixed, which the thesis does not say. With the hot set in one "
            f"piece it is {fmean(saved(sorted_cost_benefit, sorted_greedy)):.0f}%."
        ),
    )
    study.graded(
        claim.format("CAT against cost-benefit"),
        round(100 * (1 - 1972 / 4898)),
        saved(cat, cost_benefit),
        no_effect=0,
        cause=lambda: (
            "As the thesis defines them, the two differ only by a segment's erase count, which is small "
            "and nearly even. With CAT's age counted from the filling it is "
            f"{fmean(saved(without_buffer(from_filling)[2], cost_benefit)):.0f}%. No setting below comes near the thesis."
        ),
    )
    setups = {
        "here": OURS,
        "the hot set in one piece": in_one_piece,
        "CAT's age from the filling": from_filling,
        f"GC keeps {LITTLE_ROOM.kept_free} segments free": LITTLE_ROOM,
    }
    columns = [(cleaning, size) for size in (0, 4) for cleaning in TABLE_5_1]
    rows: list[list[str | float | None]] = [
        ["published", *(TABLE_5_1[each][size > 0] for each, size in columns)]
    ]
    for name, setup in setups.items():
        rows.append(
            [name, *(fmean(erases(cleaning=each, buffer_mib=size, setup=setup)) for each, size in columns)]
        )
    study.table(
        "Erases at 10/90 beside Table 5.1. Up to 3.6 of the 40 MiB are still in the EBR at the end, which flatters it.",
        ["", *(f"{cleaning}, {size} MB" for cleaning, size in columns)],
        rows,
    )


def localities(study: Study) -> None:
    two_regions = replace(OURS, dac_regions=2)

    def with_nearer_ram(figure: Sequence[float]) -> str:
        return (
            "Under DAC a block needs four updates to reach the RAM, and the thesis does not say where new data starts. "
            f"With two regions, so that two updates do, it is {fmean(figure):.0f}%."
        )

    uniform, skewed = saved_against("dac", 50), saved_against("dac", 10)
    study.graded("erases saved by DEB against DAC at 50/50, %", 40, uniform, no_effect=0, headline=True)
    study.graded(
        "erases saved by DEB against DAC with RAM at 50/50, %",
        23,
        saved_against("dac-ram", 50),
        no_effect=0,
        cause=lambda: with_nearer_ram(saved_against("dac-ram", 50, setup=two_regions)),
    )
    study.graded(
        "erases saved by DEB against DAC at 10/90, %",
        88,
        skewed,
        no_effect=0,
        cause=lambda: with_little_room(saved_against("dac", 10, setup=LITTLE_ROOM)),
    )
    study.graded(
        "erases saved by DAC with RAM against DAC at 10/90, %",
        88,
        saved_against("dac", 10, "dac-ram"),
        no_effect=0,
        cause=lambda: with_nearer_ram(saved_against("dac", 10, "dac-ram", setup=two_regions)),
    )
    growth = [high - low for low, high in zip(uniform, skewed, strict=True)]
    study.graded(
        "growth of DEB's saving from 50/50 to 10/90, points",
        88 - 40,
        growth,
        no_effect=0,
        cause=lambda: "It follows from the smaller saving at 10/90, above.",
    )

    labels = [f"{hot}/{100 - hot}" for hot in HOT_PERCENT]
    # At 50/50 DEB has 60% of DAC's erases, and 77% of those of DAC with RAM.
    published = {"lfss": (40, 88), "dac-ram": (100 * (1 - 0.60 / 0.77), 88)}
    with study.plot("locality", (9, 3.6)) as figure:
        absolute, relative = figure.subplots(1, 2)
        for scheme, name in NAMES.items():
            [line] = absolute.plot(
                labels, [fmean(erases(scheme, hot)) for hot in HOT_PERCENT], "o-", label=name
            )
            if scheme in published:
                savings = [fmean(saved_against("dac", hot, scheme)) for hot in HOT_PERCENT]
                relative.plot(labels, savings, "o-", color=line.get_color())
                size = 10 if scheme == "lfss" else 16
                relative.plot(labels[::4], published[scheme], "*", markersize=size, color=line.get_color())
        relative.plot([], "k*", markersize=12, label="published (section 5.2)")
        absolute.set(xlabel="locality", ylabel="erases", ylim=(0, None))
        relative.set(xlabel="locality", ylabel="erases saved against DAC (%)", ylim=(0, 100))
        absolute.legend()
        relative.legend(loc="upper left")


def open_parameters(study: Study) -> None:
    study.notes.append(
        "The plot of the open parameters changes one at a time, on one seed. The dotted line marks our value. With "
        "segments of 1 MiB there is no room for checkpoints, so that point has none."
    )
    with study.plot("open-parameters", (10, 6.4)) as figure:
        panels = figure.subplots(2, 3, sharey=True).flat
        for axes, (name, (label, values)) in zip(panels, OPEN_PARAMETERS.items(), strict=True):
            changes: list[dict[str, Any]] = [{name: value} for value in values]
            points: list[dict[str, Any]] = [
                {"setup": replace(OURS, **each), "seeds": SEEDS[:1]} for each in changes
            ]
            ticks = [f"{value:,g}" for value in values]
            cases = [saved_in_each_case(**point)[0] for point in points]
            axes.axhspan(45, 95, color="0.92", label="published: saved by an EBR")
            axes.plot(
                ticks,
                list(map(fmean, cases)),
                "o-",
                color="C0",
                label="saved by an EBR: mean, least and most",
            )
            axes.vlines(ticks, list(map(min, cases)), list(map(max, cases)), color="C0")
            axes.axhline(40, color="C1", linestyle="--", label="published: DEB against DAC")
            against_dac = [saved_against("dac", 50, **point)[0] for point in points]
            axes.plot(ticks, against_dac, "s-", color="C1", label="DEB against DAC at 50/50")
            axes.axvline(values.index(getattr(OURS, name)), color="0.4", linestyle=":")
            axes.set(xlabel=label, ylim=(0, 100))
        figure.supylabel("erases saved (%)")
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def postmark(scheme: str, keys: dict[str, Any], seed: int, **flow: Any) -> kilnsim.Result:
    flow.setdefault("rate", OURS.rate)
    return kilnsim.run("lfss-paper", "postmark", [scheme], keys, untimed=True, seed=seed, **flow)


def file_benchmark(study: Study) -> None:
    runs = {scheme: [postmark(scheme, OURS.keys(scheme), seed) for seed in SEEDS] for scheme in NAMES}
    counts = {scheme: [each["nand.erases"] for each in runs[scheme]] for scheme in NAMES}
    leads = {other: saved(counts["lfss"], counts[other]) for other in ("jffs", "dac", "dac-ram")}
    for other, savings in leads.items():
        study.above_zero(f"erases saved by DEB against {NAMES[other]} under Postmark, %", None, savings)

    def ram_is_out_of_reach() -> str:
        def in_ram(result: kilnsim.Result) -> float:
            return float(4096 * result["ram.unit_writes"] / result["host.bytes_written"])

        shorter = postmark("dac-ram", replace(OURS, dac_regions=2).keys("dac-ram"), SEEDS[0])
        return (
            "Postmark deletes most blocks before their fourth update, so DAC's RAM takes "
            f"{in_ram(runs['dac-ram'][0]):.1%} of the writes, against {in_ram(runs['lfss'][0]):.0%} under DEB. "
            f"With two regions it takes {in_ram(shorter):.1%}, and DEB's lead is "
            f"{saved(counts['lfss'][:1], [shorter['nand.erases']])[0]:.0f}%."
        )

    shares = [100 * near / far for near, far in zip(leads["dac-ram"], leads["dac"], strict=True)]
    study.trend(
        "DEB's lead over DAC with RAM is narrow: its share of the lead over DAC under Postmark, %",
        None,
        shares,
        holds=[share < 50 for share in shares],
        bar="below 50",
        cause=ram_is_out_of_reach,
    )


def even_wear(study: Study) -> None:
    def wear(keys: dict[str, Any], **flow: Any) -> list[list[int]]:
        """Each seed's erases by segment. Checkpoints need four segments beyond the 64."""
        device = {"nand.pages_per_block": 256, "nand.blocks_per_plane": 68, "ftl.spare": 0.134} | keys
        return [postmark("lfss", device, seed, **flow).blocks["erases"].to_list() for seed in SEEDS]

    def ratios(runs: list[list[int]]) -> list[float]:
        return [max(counts) / max(1, min(counts)) for counts in runs]

    stated = wear({})
    # The run's checkpoints fill less than one segment, which thus rests from the first of them on.
    data_segments = [sorted(counts)[1:] for counts in stated]
    no_checkpoints = {"recovery.method": "none"}
    variations = {
        "no checkpoints": wear(no_checkpoints),
        "no checkpoints, and 64 segments": wear(
            no_checkpoints | {"nand.blocks_per_plane": 64, "ftl.spare": 0.08}
        ),
        "no checkpoints, no wear drift": wear(no_checkpoints | {"lfss.wear_drift": False}),
        "no checkpoints, no wear levelling, greedy": wear(
            no_checkpoints | {"ftl.wear_levelling": "none", "ftl.cleaning": "greedy"}
        ),
        "checkpoints, 40 requests a second": wear({}, rate=40),
    }
    study.graded(
        "most over fewest erases of a data segment",
        1.22,
        ratios(data_segments),
        no_effect=None,
        headline=True,
    )
    study.graded(
        "the same, with the super segment",
        1.22,
        ratios(stated),
        no_effect=None,
        cause=lambda: (
            "The run's checkpoints do not fill one segment, so that one is hardly erased. The thesis does not "
            "say whether Figure 5.4 has its super segments. Without checkpoints it is "
            f"{fmean(ratios(variations['no checkpoints'])):.2f}."
        ),
    )
    study.graded(
        "mean erases of a data segment",
        (180, 220),
        list(map(fmean, data_segments)),
        no_effect=None,
        cause=lambda: (
            "The thesis does not print Postmark's file sizes, and we use the benchmark's defaults. With files "
            f"of up to 50 kB, and not 10, it is {fmean(map(fmean, wear({}, largest_file='50kB', files=2200))):.0f}. "
            "The rest is unexplained."
        ),
    )
    study.table(
        "Erases of a 1 MiB segment under Postmark. Every row but the first counts all segments.",
        ["", "fewest", "most", "most over fewest"],
        [
            [name, fmean(map(min, runs)), fmean(map(max, runs)), fmean(ratios(runs))]
            for name, runs in (
                {"checkpoints, data segments": data_segments, "checkpoints": stated} | variations
            ).items()
        ],
    )
    with study.plot("wear", (6.4, 3.4)) as figure:
        axes = figure.subplots()
        mean = fmean(data_segments[0])
        axes.axhspan(0.9, 1.1, color="0.85", label="published: 180 to 220, over 200")
        axes.plot([count / mean for count in stated[0]], "o", markersize=4, label="here, with checkpoints")
        axes.set(xlabel="segment", ylabel="erases over the data segments' mean", ylim=(0, 1.3))
        axes.legend(loc="center right")


def mount_time(study: Study) -> None:
    def mount_ms(scheme: str, seed: int) -> float:
        result = kilnsim.run(
            "lfss-paper", "lfss-locality", [scheme], seed=seed, untimed=True, power_cut="200s", verify=True
        )
        return float(1000 * result["power_loss.mount.time_s"])

    quick, scan = ([mount_ms(scheme, seed) for seed in SEEDS] for scheme in ("lfss", "jffs"))
    shares = [100 * ours / theirs for ours, theirs in zip(quick, scan, strict=True)]
    study.trend(
        "mount time against a full scan, %",
        None,
        shares,
        holds=[share < 50 for share in shares],
        bar="below 50",
    )
    study.notes.append(
        f"A mount takes {fmean(quick):.0f} ms from a checkpoint, and {fmean(scan):.0f} ms by a scan "
        "that reads only 64 bytes of each data block."
    )


def real_trace(study: Study) -> None:
    if not (trace := study.real_trace("nexus5/log186*")):
        return
    rows: list[list[str | float | None]] = []
    for scheme in ("", "dac", "dac-ram", "lfss"):
        keys = {"nand.blocks_per_plane": 2048}
        result = kilnsim.run(
            "ideal",
            trace,
            [scheme] if scheme else [],
            keys,
            precondition="steady",
            fit="compact",
            verify=True,
        )
        figures = result.to_dict()
        in_ram = figures["ram"]["resident_bytes"] / 2**20 if "ram" in figures else 0
        rows.append(
            [
                NAMES.get(scheme, "plain"),
                result["nand.erases"],
                result["write_amplification"],
                result["latency.write.mean_us"],
                in_ram,
            ]
        )
    study.table(
        f"A Nexus 5 running Twitter ({trace.name}) on an aged `ideal` device of 512 MiB, with every read checked.",
        ["scheme", "erases", "write amplification", "write mean (us)", "left in RAM (MiB)"],
        rows,
    )

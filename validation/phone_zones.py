"""A nearly full phone under Linux and Android's storage stack: on conventional UFS, with placement hints, and zoned.

**The device** is `phone-ufs4` at 1/176 of its size, so that the guest can fill and age it: 260 superblocks of 6 MiB, in
the place of 520 of 528 MiB. A zone is one superblock. WriteBooster (48 MiB) and the times of an erase and a zone's reset
are to scale. The mapping cache (16 KiB) and its log (4 KiB) are about three times that, since a segment of the table cannot
shrink. The data cache keeps its 3 MiB. With hints there are six handles, one for each of Linux's.

**The work** is [the same](../validation/phone_zones_guest.toml) on all three, and begins on empty flash. 690 MiB never
change. The camera replaces one of 800 photos of 384 KiB at random, and the installer one of 60 packages, while a browser
and a messenger run and an app is launched. Files are small so that a zone holds many, as on a phone. The apps first do
twice the measured work, to age the file system and the flash. The seed draws their pauses and choices.

**F2FS** has a Pixel's options, and is set to behave as on a volume of a phone's size. One quiet second counts as idle. On
zones it keeps 14 in reserve, which is the 6% that it would keep at full size. It collects there in the background only
below 9% of free zones, and checks each second. With Linux's own 60%, and a check each minute, it is run too, for a tenth
of the work. [The manual](../docs/zoned-phone.md) says what follows from the results.
"""

import math
import re
from collections.abc import Callable, Sequence
from statistics import fmean, median

from _zoned_phone import CONVENTIONAL, DEVICE, HINTS, UNTUNED_ZONES, ZONES, session

from kilnsim import Result
from kilnsim.config.device import configure
from kilnsim.explore.studies.study import Study, on_all_cores
from kilnsim.fullsystem.zones import settings_for_file_system
from kilnsim.guest.workload import load_workload
from kilnsim.guest.zoned_disk import LOGS

VARIANTS = {"conventional": CONVENTIONAL, "hints": HINTS, "zoned": ZONES}
UNTUNED = "zoned, Linux's thresholds"
SEEDS = (1, 2)
KIB, MIB = 1 << 10, 1 << 20
BLOCK_BYTES, UNIT, ENTRY = 24 * 16 * KIB, 4 * KIB, 4
NEVER_CHANGED, FREE_SHARE = 690 * MIB, 0.09
CAUSES = {
    "host": "the host's writes",
    "migration": "leaving WriteBooster",
    "cleaning": "the device's GC",
    "tables": "the L2P table",
    "padding": "padding",
    "parity": "parity",
}

Runs = dict[str, list[Result]]
Figure = Callable[[Result], float]


def run(study: Study) -> None:
    if study.exact_only:
        return
    sessions = on_all_cores(lambda name, seed: session(VARIANTS[name], seed), VARIANTS, SEEDS)
    runs = {name: [sessions[name, seed] for seed in SEEDS] for name in VARIANTS}
    every = runs | {UNTUNED: [session(UNTUNED_ZONES, SEEDS[0])]}
    check(study, runs, every)
    tabulate_writes(study, every)
    tabulate_times(study, runs)
    tabulate_memory(study, runs)
    plot(study, runs)


def by_apps(result: Result) -> float:
    return float(result["guest.writing.bytes_by_apps"])


def per_app_byte(key: str) -> Figure:
    return lambda result: float(result[key]) / by_apps(result)


total_amplification = per_app_byte("nand.bytes_programmed")


def device_factor(result: Result) -> float:
    return float(result["nand.bytes_programmed"] / result["host.bytes_written"])


def printed(result: Result, pattern: str) -> list[int]:
    return [int(number) for number in re.findall(pattern, "\n".join(result["guest.output"]))]


def step_ms(app: str, figure: str) -> Figure:
    return lambda result: (
        1e3 * float(next(each[figure] for each in result["guest.steps"] if each["app"] == app))
    )


def launch_ms(result: Result) -> float:
    return 1e3 * float(median(launch["time_s"] for launch in result["guest.launches"]))


def launch_reading_ms(result: Result) -> float:
    """By the device's clock. It counts the reads that F2FS makes to move the app's package too."""
    app = next(each for each in result["apps"] if each["name"] == "launch")
    return float(
        app["host"]["reads"] * app["latency"]["read"]["mean_us"] / 1e3 / len(result["guest.launches"])
    )


def check(study: Study, runs: Runs, every: Runs) -> None:
    results = [result for seeds in runs.values() for result in seeds]

    def worst(claim: str, error: Figure, percent: float) -> None:
        found = round(100 * max(abs(error(result)) for result in results), 2)
        study.judge(
            f"{claim}: the worst run (%)", "exact", 0, found, holds=found < percent, bar=f"below {percent}"
        )

    checked, wrong = (
        sum(result[f"verify.{key}"] for result in results) for key in ("reads_checked", "mismatches")
    )
    study.within(f"wrong reads, of {checked:,}", "exact", 0, wrong, 0)
    spread = max(
        max(map(by_apps, alike)) / min(map(by_apps, alike)) - 1 for alike in zip(*runs.values(), strict=True)
    )
    study.within(
        "bytes that the apps wrote: the three devices differ by (%)", "exact", 0, round(100 * spread, 2), 0
    )

    def against_linux(result: Result) -> float:
        first, last = printed(result, r"sectors (\d+)")
        return float(result["host.bytes_written"] / (512 * (last - first)) - 1)

    def against_erases(result: Result) -> float:
        erased = (result["nand.erases"] - result["nand.slc_erases"] * 2 / 3) * BLOCK_BYTES
        return float(result["nand.bytes_programmed"] / erased - 1)

    worst("bytes that the device took, against Linux's count of sectors", against_linux, 1)
    worst("bytes programmed, against the blocks erased", against_erases, 5)
    worst("the device's factor, in the second half of the writes against the first", drift, 15)
    for seed, result in zip(SEEDS, runs["zoned"], strict=True):
        sent = result["host.bytes_written"]
        found = sent / (sent - result["guest.writing.bytes_moved"])
        claim = f"the factor of F2FS's GC on zones, against the formula for random writes, seed {seed}"
        study.within(claim, "exact", round(factor_by_formula(result), 2), round(found, 2), 0.15)
    tuned, untuned = (total_amplification(every[name][0]) for name in ("zoned", UNTUNED))
    study.above_zero("collecting late lowers the write amplification on zones, by", None, [untuned - tuned])


def factor_by_formula(result: Result) -> float:
    """Of collecting the oldest zone. What never changes keeps zones of its own, and open zones are half full."""
    zones = result["zones.count"] * (1 - FREE_SHARE) - LOGS / 2
    data = printed(result, r"(\d+) valid blocks")[0] * UNIT - NEVER_CHANGED
    room_over_data = (zones * result["zones.capacity_bytes"] - NEVER_CHANGED) / data
    valid = 0.0
    for _ in range(1000):
        valid = math.exp(-room_over_data * (1 - valid))
    return 1 / (1 - valid)


def drift(result: Result) -> float:
    series = result.series
    is_early = series["bytes_written"].cum_sum() <= result["host.bytes_written"] / 2
    first, second = (
        float(half["bytes_programmed"].sum()) / float(half["bytes_written"].sum())
        for half in (series.filter(is_early), series.filter(~is_early))
    )
    return second / first - 1


def by_seed(study: Study, caption: str, runs: Runs, rows: dict[str, tuple[Figure, str]]) -> None:
    def cell(results: Sequence[Result], figure: Figure, form: str) -> str:
        return " / ".join(f"{figure(result):{form}}" for result in results)

    cells = [[name, *(cell(results, *row) for results in runs.values())] for name, row in rows.items()]
    study.table(caption, ["", *runs], cells)


def tabulate_writes(study: Study, runs: Runs) -> None:
    guest = runs["zoned"][0]["guest"]
    by_seed(
        study,
        f"**Write amplification,** with Linux {guest['kernel']} in QEMU {guest['qemu_version']}. "
        "A cell has one value for each seed.",
        runs,
        {
            "the file system is full to (%)": (
                lambda result: printed(result, r"Utilization: (\d+)%")[0],
                "d",
            ),
            "it holds (MiB)": (lambda result: printed(result, r"(\d+) valid blocks")[0] * UNIT / MIB, ",.0f"),
            "the apps wrote (MiB)": (lambda result: by_apps(result) / MIB, ".0f"),
            "F2FS's GC moved (MiB)": (lambda result: result["guest.writing.bytes_moved"] / MIB, ".0f"),
            "the file system's factor": (per_app_byte("host.bytes_written"), ".2f"),
            "the device's factor": (device_factor, ".2f"),
            "**total: flash bytes over the apps'**": (total_amplification, ".2f"),
            **{
                f"of that, {name}": (per_app_byte(f"nand.bytes_programmed_by_cause.{cause}"), ".2f")
                for cause, name in CAUSES.items()
            },
            "the total without programs in SLC mode": (
                lambda result: (
                    (result["nand.programs"] - result["nand.slc_programs"]) * 16 * KIB / by_apps(result)
                ),
                ".2f",
            ),
        },
    )


def tabulate_times(study: Study, runs: Runs) -> None:
    def of_device(key: str) -> tuple[Figure, str]:
        return lambda result: result[f"latency.{key}_us"], ",.0f"

    by_seed(
        study,
        "**Times.** The device's are those of all commands, among them F2FS's garbage collection. An app's step is all "
        "that the app waits for, the CPU's work included.",
        runs,
        {
            "device: read p99 (us)": of_device("read.p99"),
            "device: read p99.9 (us)": of_device("read.p999"),
            "device: write p99 (us)": of_device("write.p99"),
            "device: write p99.9 (us)": of_device("write.p999"),
            **{
                f"{step}: {name} (ms)": (step_ms(app, figure), ".2f")
                for app, step in (("messaging", "a message"), ("camera", "a photo"))
                for figure, name in (("median_s", "median"), ("p99_s", "p99"), ("max_s", "longest"))
            },
            "a launch: median of 30 (ms)": (launch_ms, ".1f"),
            "a launch: the device's time for its package (ms)": (launch_reading_ms, ".1f"),
            "a launch: longest (ms)": (
                lambda result: 1e3 * max(each["time_s"] for each in result["guest.launches"]),
                ".1f",
            ),
        },
    )


def tabulate_memory(study: Study, runs: Runs) -> None:
    zoned = max(runs["zoned"], key=lambda result: result["zones.table_bytes"])
    zones = zoned["zones"]
    conventional_unit = zoned["capacity_bytes"] - zones["count"] * zones["capacity_bytes"]
    by_hand = 2 * ENTRY * zones["count"] + ENTRY * (conventional_unit + zones["most_parked_bytes"]) // UNIT
    study.within("the zoned table's bytes, against a sum by hand", "exact", by_hand, zones["table_bytes"], 0)

    added = settings_for_file_system(load_workload("habits"), configure(DEVICE, ["zns"]))
    large, large_zoned = configure(DEVICE).build(), configure(DEVICE, ["zns"], added).build().report()
    parked = ENTRY * large.report()["schemes.writebooster.size_bytes"] // UNIT
    rows: dict[str, tuple[float, float]] = {
        "conventional: the whole page table": (
            ENTRY * runs["conventional"][0]["capacity_bytes"] // UNIT,
            ENTRY * large.capacity // UNIT,
        ),
        "conventional: the mapping cache and its log, in SRAM": (20 * KIB, 1280 * KIB),
        "zoned: the zones' entries": (zones["zone_table_bytes"], large_zoned["zones.zone_table_bytes"]),
        "zoned: with the conventional unit's pages": (
            zones["zone_table_bytes"] + ENTRY * conventional_unit // UNIT,
            large_zoned["zones.table_bytes"],
        ),
        "zoned: with those in WriteBooster too (`zones.table_bytes`)": (
            zones["table_bytes"],
            large_zoned["zones.table_bytes"] + parked,
        ),
    }
    study.table(
        "**RAM for the table,** in KiB. Hints change nothing here. The full size was not run: "
        "it is from the layout, with a full WriteBooster.",
        ["", "as run", "`phone-ufs4` at full size"],
        [[name, *(f"{size / KIB:,.1f}" for size in sizes)] for name, sizes in rows.items()],
    )


def plot(study: Study, runs: Runs) -> None:
    def means(figure: Figure) -> list[float]:
        return [fmean(map(figure, results)) for results in runs.values()]

    moved = per_app_byte("guest.writing.bytes_moved")
    host = per_app_byte("host.bytes_written")
    parts: dict[str, Figure] = {
        "the apps' data, and F2FS's metadata": lambda result: host(result) - moved(result),
        "F2FS's GC": moved,
        **{
            CAUSES[cause]: per_app_byte(f"nand.bytes_programmed_by_cause.{cause}")
            for cause in ("cleaning", "migration")
        },
    }
    named = list(parts.values())
    parts["table, padding, parity"] = lambda result: (
        total_amplification(result) - sum(part(result) for part in named)
    )
    panels: dict[str, Figure] = {
        "flash bytes over the apps'": total_amplification,
        "a photo, p99 (ms)": step_ms("camera", "p99_s"),
        "a launch, median (ms)": launch_ms,
    }
    with study.plot("comparison", (10, 4)) as figure:
        all_axes = figure.subplots(1, len(panels))
        bottoms = [0.0] * len(runs)
        for name, part in parts.items():
            all_axes[0].bar(list(runs), heights := means(part), bottom=bottoms, label=name)
            bottoms = [bottom + height for bottom, height in zip(bottoms, heights, strict=True)]
        for axes, (title, value) in zip(all_axes, panels.items(), strict=True):
            if axes is not all_axes[0]:
                axes.bar(list(runs), means(value), color="0.8")
            points = [(name, value(result)) for name, results in runs.items() for result in results]
            axes.plot(*zip(*points, strict=True), "k.", label="a seed")
            axes.set(title=title)
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)

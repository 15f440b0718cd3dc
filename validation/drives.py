"""Garbage collection against real drives: the preset `micron-7450-max`, and four more drives with no target.

The Micron and Solidigm measurements are from Haas, Lee, Bonnet and Leis, "SSD-iq: Uncovering the Hidden Side of SSD
Performance" (PVLDB 18(11), 2025). Write amplification is the drive's own count of bytes written to flash, over the
host's. The swing with each pass is from Song, Qazi, González, Bjørling, Noh and Li, "Characterizing and Emulating FDP
SSDs with WARP" (FAST 2026). Points that are **held out** had no say in any fitted value. The mechanisms were chosen
with all points in view, the skewed ones above all.
"""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

import kilnsim
from kilnsim.calibrate import DriveCalibration, calibrate_drive
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.fitting import compare, read_measurements
from kilnsim.calibrate.drive.report import Point
from kilnsim.calibrate.drive.sustained_writes import SustainedWrites, Writes, space_for
from kilnsim.config.device import configure
from kilnsim.explore.studies.study import Study, on_all_cores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PRESET, KIND = "micron-7450-max", SustainedWrites()
TABLES = Path(__file__).parent / "devices"
START = {
    "nand.blocks_per_plane": 542,
    "ftl.spare": 0.3333,
    "ftl.parity_stripe": 31,
    "nand.program_latency": "640us",
    "nand.read_setup": "12us",
}
KEPT = ["nand.read_latency", "ftl.cleaning", "ftl.placement", "cache.overwrites"]
UNIFORM_TOLERANCE, SKEW_TOLERANCE = 0.05, 0.15
FILLS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
PRO_BYTES = 960_197_124_096
WITHOUT = {
    "nothing": {},
    "ageing under the workload's own skew": {"sim.steady_writes": "uniform"},
    "a stream of their own for copies": {"ftl.placement": "single-log"},
    "a buffer that is only appended to": {"cache.overwrites": "merge"},
    "greedy victims (FIFO instead)": {"ftl.cleaning": "fifo"},
    "the fixed cost of a page's read": {"nand.read_setup": "0ns"},
}
TELLING = ("random", "zipf:0.8", "zipf:1", "zoned:10/90:90/10", "zoned:0/60:100/40", "zoned:0/80:100/20")

# Zones that are active at once, and their size in MiB: the write amplification.
SEQUENTIAL_ZONES = {
    (1, 16384): 1.043, (1, 8192): 1.033, (1, 4096): 1.033, (1, 2642.5): 1.049, (1, 2048): 1.053, (1, 1086): 1.195,
    (1, 1077): 1.233, (1, 1024): 1.205, (2, 8192): 1.170, (4, 8192): 1.284, (8, 8192): 1.459, (16, 8192): 1.416,
    (32, 8192): 1.268,
}  # fmt: skip
ZONE_SCALE, ZONE_REQUEST = 44, 128 << 10

# The write amplification over 25 passes, and its mean over passes 3 to 25 at each of these shares of a pass.
WARP = {
    "SSD A": (1.994, (1.11, 1.06, 2.05, 3.81, 2.83, 2.24, 2.31, 1.93, 1.64, 1.38)),
    "SSD B": (3.478, (1.67, 3.85, 6.34, 5.19, 4.61, 4.06, 3.51, 2.95, 2.42, 1.84)),
}
PHASES = (0.02, 0.12, 0.2, 0.31, 0.41, 0.51, 0.61, 0.71, 0.81, 0.91)


def run(study: Study) -> None:
    if study.exact_only:
        return
    bench = Bench(configure(PRESET).settings)
    micron(study, bench)
    mechanisms(study, bench)
    other_drives(study, bench)
    sequential_zones(study, bench)
    passes(study)


def rows_of(table: str) -> list[Any]:
    (rows,) = read_measurements([TABLES / f"{table}.csv"], hold_out=False).values()
    return rows


def label(point: Point) -> str:
    return point.name.rsplit(", ", 2)[0].replace(", scattered", "").replace(", 100% full", "")


def micron(study: Study, bench: Bench) -> None:
    fit = calibrate_drive(PRESET, TABLES / f"{PRESET}.csv", START, keep=KEPT)
    for point in fit.points:
        claim = (
            f"{'held out' if point.held_out else 'fitted'}: {label(point)}, {point.figure.replace('_', ' ')}"
        )
        tolerance = SKEW_TOLERANCE if point.name.startswith("z") else UNIFORM_TOLERANCE
        study.within(claim, "calibrated", point.measured, point.simulated, tolerance)
    preset = bench.resolved()
    study.table(
        "**The Micron 7450 MAX**, at its real capacity. A zoned distribution gives each zone's percentage of the writes "
        "and of the addresses, as fio does, and the zones are scattered in pieces of 4 KiB. The run with `zoned:100/50` "
        "gave the uniform runs' rate to four digits, unlike its neighbours, so its label may be wrong. "
        "`kilnsim calibrate` found these values:",
        ["key", "start", "fit", "how", "the preset"],
        [[each.key, each.before, each.after, each.how, preset[each.key]] for each in fit.changes],
    )
    study.notes.append(what_is_open(fit))

    by_fill = on_all_cores(lambda fill: KIND.simulate(Writes(4096, 512, fill=fill), bench), FILLS)
    with study.plot("micron", (12, 4.6)) as figure:
        *of_fill, of_skew = figure.subplots(1, 3, width_ratios=(1, 1, 2))
        for axes, name in zip(of_fill, KIND.figures, strict=True):
            axes.plot(
                [100 * fill for fill in FILLS],
                [by_fill[fill,][name] for fill in FILLS],
                ".-",
                label="simulated",
            )
            points = [each for each in fit.points if each.figure == name and each.name.startswith("uniform")]
            mark_measured(axes, [float(each.name.split()[1].rstrip("%")) for each in points], points)
            axes.set(xlabel="fill, %", title=f"uniform writes: {name.replace('_', ' ')}", ylim=(0, None))
        plot_skews(of_skew, "skewed writes: iops", fit.points)


def what_is_open(fit: DriveCalibration) -> str:
    confused = [f"`{key}` from `{'` and `'.join(others)}`" for key, others in fit.ambiguous.items() if others]
    silent = [f"`{key}`" for key, others in fit.ambiguous.items() if not others]
    return (
        f"The data cannot tell {'; '.join(confused)}. They say next to nothing of {', '.join(silent)}. "
        "Nor can they tell space that the firmware keeps, or bad blocks, from flash that is not there: the fitted blocks "
        "are those that hold data."
    )


def mark_measured(axes: "Axes", places: Sequence[float], points: Sequence[Point]) -> None:
    for held_out, marker, name in ((False, "x", "measured, fitted"), (True, "o", "measured, held out")):
        chosen = [
            (x, each.measured) for x, each in zip(places, points, strict=True) if each.held_out == held_out
        ]
        if chosen:
            axes.plot(*zip(*chosen, strict=True), f"k{marker}", fillstyle="none", label=name)


def plot_skews(axes: "Axes", title: str, points: Iterable[Point]) -> None:
    shown = [each for each in points if each.figure == "iops" and not each.name.startswith("sequential")]
    shown = [each for each in shown if "% full" not in label(each)]
    axes.bar(range(len(shown)), [each.simulated for each in shown], label="simulated")
    mark_measured(axes, range(len(shown)), shown)
    axes.set_xticks(range(len(shown)), list(map(label, shown)), rotation=90)
    axes.set(title=title)
    axes.legend()


def percent(point: Point) -> str:
    return f"{point.error:+.0f}%"


def mechanisms(study: Study, bench: Bench) -> None:
    rows = [
        row for row in rows_of(PRESET) if row.conditions.distribution in TELLING and row.conditions.fill == 1
    ]
    small = KIND.stand_in(bench)
    found = on_all_cores(
        lambda without, index: compare(KIND, rows[index], small.changed(WITHOUT[without]))[0],
        WITHOUT,
        range(len(rows)),
    )
    study.table(
        "**What each mechanism does.** The error in IOPS without it, with no new fit, on blocks an eleventh as long:",
        ["without", *(label(found["nothing", index]) for index in range(len(rows)))],
        [[without, *(percent(found[without, index]) for index in range(len(rows)))] for without in WITHOUT],
    )


def other_drives(study: Study, bench: Bench) -> None:
    device = bench.resolved()
    pro = KIND.stand_in(bench.changed(space_for(device, PRO_BYTES, int(device["nand.blocks_per_plane"]))))
    rows = [replace(row, held_out=True) for row in rows_of("micron-7450-pro")]
    of_pro = [
        point for (point,) in on_all_cores(lambda n: compare(KIND, rows[n], pro), range(len(rows))).values()
    ]
    study.table(
        "**The Micron 7450 PRO** has the MAX's rates at the same amounts of data, so we take it for the same flash with "
        "960 GB on show. Only `ftl.spare` is changed to that, and nothing is fitted. IOPS, on the shorter blocks:",
        ["writes", "measured", "simulated", "error"],
        [[label(each), each.measured, each.simulated, percent(each)] for each in of_pro],
    )
    start = {"nand.dies_per_channel": 4, "nand.program_latency": "900us", "ftl.spare": 0.26}
    fit = calibrate_drive(KIND.stand_in(bench).device, TABLES / "solidigm-d7-p5520.csv", start, keep=KEPT)
    study.table(
        "**The Solidigm D7-P5520** has the Micron's mechanisms and twice its dies here, at about a tenth of its capacity. "
        "Its flash writes 1.10 times the data even in order, which is taken for parity. The fit has an `ftl.spare` of "
        f"{float(fit.device['ftl.spare']):.3f}. The drive's own runs differ by 8% under uniform writes.",
        ["writes", "figure", "measured", "simulated", "error", ""],
        [
            [
                label(each),
                each.figure,
                each.measured,
                each.simulated,
                percent(each),
                "held out" if each.held_out else "fitted",
            ]
            for each in fit.points
        ],
    )
    with study.plot("others", (11, 4.6)) as figure:
        left, right = figure.subplots(1, 2)
        plot_skews(left, "Micron 7450 PRO: iops", of_pro)
        plot_skews(right, "Solidigm D7-P5520: iops", fit.points)


def zone_writes(capacity: int, active: int, zone_mib: float, requests: int) -> pl.DataFrame:
    """Each request goes on in one of the active zones. A zone that is full gives way to a random one."""
    length = round(zone_mib * 2**20 / ZONE_SCALE / ZONE_REQUEST)
    draw, idle = random.Random(1), list(range(capacity // ZONE_REQUEST // length))
    cursors = [idle.pop(draw.randrange(len(idle))) * length for _ in range(active)]
    places = []
    for _ in range(requests):
        places.append(cursors[turn := draw.randrange(active)])
        cursors[turn] += 1
        if cursors[turn] % length == 0:
            idle.append(cursors[turn] // length - 1)
            cursors[turn] = idle.pop(draw.randrange(len(idle))) * length
    return pl.DataFrame(
        {"time_ns": 0, "op": "write", "offset": ZONE_REQUEST * np.array(places), "size": ZONE_REQUEST}
    )


def sequential_zones(study: Study, bench: Bench) -> None:
    pages = int(bench.resolved()["nand.pages_per_block"]) // ZONE_SCALE
    device = bench.changed({"nand.pages_per_block": str(pages)}).device
    capacity = configure(device).build().capacity

    def amplification(case: tuple[int, float]) -> float:
        requests = 4 * capacity // ZONE_REQUEST
        flow = {"trace": zone_writes(capacity, *case, requests), "queue_depth": 1}
        workload = {"warmup_requests": round(0.6 * requests), "flow": [flow]}
        return float(kilnsim.run(device, workload, untimed=True)["write_amplification"])

    found = on_all_cores(amplification, SEQUENTIAL_ZONES)
    study.table(
        "**The Micron's sequential zones.** The addresses are cut into zones, of which some are written at once, each in "
        f"order. Nothing is fitted, and the blocks and zones are a {ZONE_SCALE}th of their size. The write amplification "
        "depends on the size of a superblock, which is assumed, and on whether a zone was discarded before it was "
        "written again, which the source leaves open. Here it is not.",
        ["zones at once", "MiB in a zone", "measured", "simulated", "error"],
        [
            [*map(str, case), measured, found[case,], f"{100 * (found[case,] / measured - 1):+.0f}%"]
            for case, measured in SEQUENTIAL_ZONES.items()
        ],
    )
    with study.plot("zones", (7, 3.6)) as figure:
        axes, places = figure.subplots(), range(len(SEQUENTIAL_ZONES))
        axes.bar(places, list(found.values()), label="simulated")
        axes.plot(places, list(SEQUENTIAL_ZONES.values()), "ko", fillstyle="none", label="measured, held out")
        axes.set_xticks(places, [f"{active} of {mib:g} MiB" for active, mib in SEQUENTIAL_ZONES], rotation=90)
        axes.set(title="Micron 7450 MAX, sequential zones", ylabel="write amplification")
        axes.legend()


def over_passes(spare: float, start: float, end: float, pattern: str = "shuffled") -> float:
    """The write amplification of a new drive between so many passes over its addresses."""
    device = {"nand.blocks_per_plane": 512, "nand.pages_per_block": 256, "ftl.spare": spare}
    units = (1 - spare) * 512 * 256
    flow = {"pattern": pattern, "requests": round((end - start) * units)}
    workload = {"precondition": "empty", "warmup_requests": round(start * units), "flow": [flow]}
    return float(kilnsim.run("ideal", workload, overrides=device, untimed=True)["write_amplification"])


def passes(study: Study) -> None:
    from scipy.optimize import brentq

    rows: list[list[Any]] = []
    with study.plot("passes", (10, 3.6)) as figure:
        for axes, (name, (overall, measured)) in zip(figure.subplots(1, 2), WARP.items(), strict=True):
            later = (25 * overall - 1) / 24  # the first pass copies nothing
            spare = brentq(lambda spare, later=later: over_passes(spare, 2, 3) - later, 0.05, 0.3, xtol=1e-3)
            swing = [over_passes(spare, 3 + phase - 0.02, 3 + phase + 0.02) for phase in PHASES]
            errors = [abs(ours / theirs - 1) for ours, theirs in zip(swing, measured, strict=True)]
            rows.append(
                [name, spare, *(f"{min(each):.2f} to {max(each):.2f}" for each in (measured, swing))]
                + [f"{100 * each(errors):.0f}%" for each in (np.mean, max)]
                + [over_passes(spare, 3, 4, "random")]
            )
            axes.plot(PHASES, swing, ".-", label="simulated")
            axes.plot(PHASES, measured, "ko", fillstyle="none", label="measured; only the mean is fitted")
            axes.set(title=name, xlabel="share of a pass", ylabel="write amplification", ylim=(0, None))
            axes.legend()
    study.table(
        "**WARP's swing with each pass.** fio's random map writes each address once in a pass, so whole blocks come free "
        "at its end. The model is `ideal` with 512 blocks, greedy victims and no parity. Its `ftl.spare` is fitted to the "
        "drive's write amplification over 25 passes, and the swing is predicted. Independent draws have no swing.",
        ["drive", "`ftl.spare`", "measured", "simulated", "mean error", "worst", "with independent draws"],
        rows,
    )

"""Zones against a real ZNS drive, and against sums by hand.

The measurements are of the drive zns-a, by Krijn Doekemeijer, Nick Tehrany and others (IEEE Cluster 2023;
github.com/Krien/NVMeBenchmarks, MIT licence), with SPDK and one command at a time. The device here is
`nvme-tlc --with zns`, with blocks that make the drive's zones of 1,077 MiB. Each row says whether a key was fitted to it.
The others are predictions, but not blind ones: all rows had been seen when the model's form was chosen.
`nvme-tlc` itself was fitted to this drive's plain writes, and to its appends at depths 8 and 64.
"""

import warnings
from typing import Any

import polars as pl

import kilnsim
from kilnsim.explore.studies.study import Study, on_all_cores

BLOCK, ZONE_BLOCKS = 4096, 275_712
MIB, SECOND_NS = 1 << 20, 10**9
DRIVE = {"nand.pages_per_block": 1077, "nand.blocks_per_plane": 40, "firmware.other_command": "11.5us"}

# The mean time in microseconds, over all runs, by the blocks that the zone held.
TIMES_US: dict[str, dict[int, float]] = {
    "reset": {0: 1615, 1: 1686, 17_232: 5154, 34_464: 6316, 68_928: 8144, 137_856: 11_608, 275_712: 16_187},
    "finish": {
        0: 13.5,
        1: 907_507,
        17_232: 848_266,
        34_464: 792_699,
        68_928: 681_053,
        137_856: 456_760,
        275_711: 3072,
    },
    "reset after a finish": {
        0: 1591,
        1: 1674,
        17_232: 2513,
        34_464: 3356,
        68_928: 5074,
        137_856: 8523,
        275_711: 15_372,
    },
}
FITTED_TIMES = {
    ("reset after a finish", 0),
    ("reset after a finish", 275_711),
    ("reset", 137_856),
    ("finish", 0),
}
DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
APPEND_IOPS = {  # by KiB, at each depth
    4: (65_680, 111_654, 132_168, 132_266, 132_153, 132_233, 132_120, 132_044, 131_842, 131_857),
    8: (69_049, 114_933, 146_506, 145_996, 146_323, 146_467, 146_552, 146_332, 146_504, 145_968),
    16: (48_263, 73_362, 73_337, 73_185, 73_360, 73_198, 73_361, 73_335, 73_237, 73_304),
    32: (34_721, 36_602, 36_702, 36_653, 36_652, 36_592, 36_583, 36_686, 36_658, 36_545),
    64: (18_340, 18_325, 18_328, 18_329, 18_293, 18_323, 18_340, 18_322, 18_312, 18_224),
    128: (9_157, 9_173, 9_159, 9_171, 9_152, 9_165, 9_170, 9_137, 9_127, 9_110),
}
FITTED_APPENDS = {(4, 1), (4, 2), (8, 1), (8, 2)} | {(kib, depth) for kib in APPEND_IOPS for depth in (8, 64)}


def operation_us(operation: str, blocks: int) -> float:
    """Of the last operation on a zone that was written to so many blocks, and then left alone."""
    size = blocks * BLOCK
    rows = [(0, "write", at, min(MIB, size - at)) for at in range(0, size, MIB)]
    steps = ["finish", "reset"] if operation == "reset after a finish" else [operation]
    rows += [((3 + 2 * index) * SECOND_NS, step, 0, 0) for index, step in enumerate(steps)]
    trace = pl.DataFrame(rows, schema=["time_ns", "op", "offset", "size"], orient="row")
    workload = {"precondition": "empty", "flow": [{"trace": trace, "zone_size": "2GiB"}]}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*finishing it programs the rest")
        return float(kilnsim.run("nvme-tlc", workload, ["zns"], DRIVE)[f"zones.{steps[-1]}.mean_us"])


def append_iops(kib: int, depth: int, append_time: str) -> float:
    flow = {"pattern": "sequential", "append": True, "size": f"{kib}KiB", "queue_depth": depth}
    requests = max(8 * depth, 100 * 1024 // kib)
    workload = {
        "precondition": "empty",
        "warmup_requests": 48 * 1024 // kib,
        "flow": [flow | {"requests": requests}],
    }
    keys = DRIVE | ({"zns.append_time": append_time} if append_time else {})
    return float(kilnsim.run("nvme-tlc", workload, ["zns"], keys)["host.write_iops"])


def two_logs(study: Study) -> None:
    log: dict[str, Any] = {"pattern": "sequential", "arrivals": "even", "span": "50%"}
    flows = [log | {"rate": 90, "requests": 270_000}, log | {"offset": "50%", "rate": 10, "requests": 30_000}]
    workload = {"precondition": "full", "warmup_requests": 300_000, "flow": flows}
    zoned, mixed = (kilnsim.run("ideal", workload, schemes, untimed=True) for schemes in (["zns"], []))
    study.within(
        "two sequential logs of unlike speed on zones: write amplification",
        "exact",
        1,
        zoned["write_amplification"],
        0,
    )
    study.judge(
        "the same logs on the conventional device: write amplification",
        "exact",
        None,
        mixed["write_amplification"],
        holds=mixed["cleaning.units_moved"] > 0,
        bar="some data is copied",
    )


def origin(is_fitted: bool) -> str:
    return "fitted" if is_fitted else "predicted"


def run(study: Study) -> None:
    two_logs(study)
    if study.exact_only:
        return
    times = {(name, blocks): operation_us(name, blocks) for name, row in TIMES_US.items() for blocks in row}
    for (name, blocks), time in times.items():
        claim = f"{origin((name, blocks) in FITTED_TIMES)}: {name}, {blocks:,} blocks written, us"
        study.within(claim, "calibrated", TIMES_US[name][blocks], time, 0.15)
    rates = on_all_cores(append_iops, APPEND_IOPS, DEPTHS, [""])
    for (kib, depth, _), rate in rates.items():
        claim = f"{origin((kib, depth) in FITTED_APPENDS)}: appends of {kib} KiB at depth {depth}, IOPS"
        study.within(claim, "calibrated", APPEND_IOPS[kib][DEPTHS.index(depth)], rate, 0.10)

    plain = on_all_cores(append_iops, (4, 8, 16), (1, 2, 4), ["0ns"])
    study.table(
        "The errors of appends with `zns.append_time = 0`, so that they cost what writes do:",
        ["KiB", "depth 1", "depth 2", "depth 4"],
        [
            [
                str(kib),
                *(f"{plain[kib, 1 << step, '0ns'] / APPEND_IOPS[kib][step] - 1:+.0%}" for step in range(3)),
            ]
            for kib in (4, 8, 16)
        ],
    )
    study.notes.append(
        "**What the data cannot tell.** A finish has no key of its own: its time is that of programming the rest of the "
        "zone. That an append's extra time grows with those under way was read off the rows at depths 1 and 2, and "
        "its cause is not known; nor is that of the 3 ms more that a partly written zone takes to reset. One of the two "
        "runs that reset an empty zone took 2.3 us, which is less than any other command needs to reach the drive and "
        "return. It is left out, and the model misses it by a factor of 700."
    )
    with study.plot("measured", (11, 3.4)) as figure:
        resets, finishes, appends = figure.subplots(1, 3)
        for name, row in TIMES_US.items():
            axes = finishes if name == "finish" else resets
            fills = [100 * blocks / ZONE_BLOCKS for blocks in row]
            (line,) = axes.plot(fills, [times[name, blocks] / 1000 for blocks in row], label=name)
            axes.plot(fills, [time / 1000 for time in row.values()], "x", color=line.get_color())
            axes.set(xlabel="zone written, %", ylabel="ms")
            axes.legend()
        for kib, measured in APPEND_IOPS.items():
            (line,) = appends.plot(
                DEPTHS, [rates[kib, depth, ""] / 1000 for depth in DEPTHS], label=f"{kib} KiB"
            )
            appends.plot(DEPTHS, [iops / 1000 for iops in measured], "x", color=line.get_color())
        appends.set(xscale="log", xlabel="queue depth", ylabel="thousand appends a second", ylim=(0, 200))
        appends.legend(ncols=3, fontsize="small", loc="upper center")
        figure.suptitle("Lines are simulated, and crosses measured")

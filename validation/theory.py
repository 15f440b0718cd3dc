"""The model against sums by hand, queueing theory and the analysis of write amplification."""

import math
from typing import Any

import kilnsim
from kilnsim.explore.studies.study import Study

# Greedy GC under uniform random writes, 64 pages a block: the mean-field values, by over-provisioning.
GREEDY_AMPLIFICATION = {0.07: 6.63, 0.10: 4.83, 0.20: 2.60}
LARGE = {"nand.blocks_per_plane": 8192}


def run(study: Study) -> None:
    single_operations(study)
    parallelism(study)
    queueing(study)
    amplification(study)
    steady_state(study)


def simulate(
    overrides: dict[str, Any], workload: dict[str, Any] | None = None, untimed: bool = False, **flow: Any
) -> kilnsim.Result:
    return kilnsim.run("ideal", {**(workload or {}), "flow": [flow]}, overrides=overrides, untimed=untimed)


def single_operations(study: Study) -> None:
    bus = {"nand.channel_bandwidth": "400MB/s", "nand.command_cycle": "25ns"}
    for name, overrides, read_fraction, by_hand in (
        ("a read, us", {}, 1, 25),
        ("a write, us", {}, 0, 200),
        ("a read over a 400 MB/s channel: 7 x 0.025 + 25 + 10.24, us", bus, 1, 35.415),
        ("a write over it: 7 x 0.025 + 10.24 + 200, us", bus, 0, 210.415),
    ):
        result = simulate(overrides, read_fraction=read_fraction, requests=100)
        study.within(name, "exact", by_hand, result["latency.all.mean_us"], 0)


def parallelism(study: Study) -> None:
    reads: dict[str, Any] = {
        "pattern": "sequential",
        "read_fraction": 1,
        "requests": 80_000,
        "queue_depth": 16,
    }
    cases: tuple[tuple[str, dict[str, Any], float, float], ...] = (
        ("8 dies overlap: 8 / 25 us, IOPS", {"nand.dies_per_channel": 8}, 320_000, 0),
        ("4 planes read together: 4 / 25 us, IOPS", {"nand.planes_per_die": 4}, 160_000, 0),
        (
            "8 dies saturate a 100 MB/s channel, IOPS",
            {"nand.dies_per_channel": 8, "nand.channel_bandwidth": "100MB/s"},
            1e8 / 4096,
            1e-4,
        ),
    )
    for name, overrides, by_hand, share in cases:
        study.within(name, "exact", by_hand, simulate(overrides, **reads)["host.iops"], share)


def queueing(study: Study) -> None:
    def m_d_1(load: float) -> float:
        return 25 * (1 + load / (2 * (1 - load)))

    measured = {}
    for load in (0.3, 0.6, 0.8, 0.9):
        result = simulate({}, read_fraction=1, rate=load / 25e-6, requests=2_000_000)
        measured[load] = result["latency.read.mean_us"]
        study.within(f"M/D/1 response at load {load}, us", "exact", m_d_1(load), measured[load], 0.02)
    if not study.exact_only:
        with study.plot("queueing") as figure:
            axes = figure.subplots()
            loads = [step / 100 for step in range(93)]
            axes.plot(loads, [m_d_1(load) for load in loads], label="M/D/1")
            axes.plot(list(measured), list(measured.values()), "o", label="Kilnsim")
            axes.set(xlabel="load", ylabel="mean read latency (µs)")
            axes.legend()


def fifo_amplification(spare: float) -> float:
    """1 / (1 - v), where a victim's valid share v solves v = exp(-(1 - v) / (1 - spare))."""
    valid = 0.5
    for _ in range(10_000):
        valid = math.exp(-(1 - valid) / (1 - spare))
    return 1 / (1 - valid)


def long_run_amplification(overrides: dict[str, Any]) -> float:
    """Aged by real writes, so that it owes nothing to `steady`."""
    workload = {"precondition": "full", "warmup_requests": 1_500_000}
    return float(
        simulate(LARGE | overrides, workload, untimed=True, requests=1_000_000)["write_amplification"]
    )


def amplification(study: Study) -> None:
    greedy = {spare: long_run_amplification({"ftl.spare": spare}) for spare in GREEDY_AMPLIFICATION}
    fifo = {
        spare: long_run_amplification({"ftl.spare": spare, "ftl.cleaning": "fifo"})
        for spare in GREEDY_AMPLIFICATION
    }
    for spare, published in GREEDY_AMPLIFICATION.items():
        study.within(
            f"write amplification, greedy, over-provisioning {spare}", "exact", published, greedy[spare], 0.03
        )
        study.within(
            f"write amplification, FIFO, over-provisioning {spare}",
            "exact",
            fifo_amplification(spare),
            fifo[spare],
            0.03,
        )
    study.notes.append("Write amplification is that of uniform random writes on 8,192 blocks of 64 pages.")
    if not study.exact_only:
        with study.plot("amplification") as figure:
            axes = figure.subplots()
            spares = [step / 200 for step in range(12, 46)]
            axes.plot(
                spares, [fifo_amplification(spare) for spare in spares], color="C0", label="FIFO, closed form"
            )
            axes.plot(list(fifo), list(fifo.values()), "o", color="C0", label="FIFO, Kilnsim")
            axes.plot(
                list(greedy),
                list(GREEDY_AMPLIFICATION.values()),
                "+",
                color="C1",
                markersize=14,
                label="greedy, mean field",
            )
            axes.plot(list(greedy), list(greedy.values()), "o", color="C1", label="greedy, Kilnsim")
            axes.set(
                xlabel="over-provisioning, as a share of the flash (ftl.spare)", ylabel="write amplification"
            )
            axes.legend()


def steady_state(study: Study) -> None:
    variants: dict[str, dict[str, Any]] = {
        policy: {"ftl.cleaning": policy} for policy in ("greedy", "cost-benefit", "cat", "d-choices", "fifo")
    }
    for name, overrides in variants.items():
        first_tenth = simulate(LARGE | overrides, {"precondition": "steady"}, untimed=True, requests=100_000)
        claim = f"write amplification in the first tenth after `steady`, {name}"
        study.within(
            claim, "exact", long_run_amplification(overrides), first_tenth["write_amplification"], 0.03
        )
    study.notes.append(
        "In the `steady` rows, the published column is the long-run value: a million writes, on a device that "
        "1.5 million real writes have aged. The measured one is the first 100,000 writes after `steady`."
    )

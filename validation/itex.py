"""ITEX (Park et al., IEEE Transactions on Computers, 2014) on `itex-paper`, with synthetic workloads for its five traces.

Results are means over three seeds, unless one seed is named. A saving over the five workloads is averaged in the way
that fits the paper's text: each latency is first divided by that of the best fixed time-out. [The manual](../docs/itex.md)
has the conditions.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import _itex_plots
from _itex_runs import (
    BEST,
    COMPARED,
    FIXED,
    ITEX,
    MEAN,
    NONE,
    PEAK,
    POLICIES,
    PUBLISHED,
    PUBLISHED_BEST_MS,
    RULE,
    TIME_OUTS_MS,
    WORKLOADS,
    Case,
    Runs,
    all_five,
)

import kilnsim
from kilnsim.explore.studies.study import SEEDS, Study

ERASES, USABLE, PENALISED = "nand.erases", "idle.usable_s", "idle.penalised_requests"
EXTRA_ERASES = (30_000, 21_000, 50_000, 8_000, 38_000)  # Table 7: ITEX's less those without idle work
LONG_PAUSES = ("photoshop", "random", "web")  # their mean is above 1 s
SHORT_PAUSE_MS = 100  # as on vm
Rows = list[list[str | float | None]]


def run(study: Study) -> None:
    worst_write(study)
    if study.exact_only:
        return
    with tempfile.TemporaryDirectory() as scratch:
        runs = Runs(Path(scratch))
        for seed in SEEDS:
            runs.prepare(all_five(seed=seed), *COMPARED, RULE, "step 10 ms")
        mean_latency(study, runs)
        peak_latency(study, runs)
        against_the_best(study, runs)
        other_claims(study, runs)
        metrics(study, runs)
        against_a_simple_rule(study, runs)
        other_stand_ins(study, runs)
        _itex_plots.draw(study, runs)
        real_trace(study, Path(scratch) / "aged")


def worst_write(study: Study) -> None:
    result = kilnsim.run("itex-paper", {"precondition": "steady", "flow": [{"requests": 200}]}, verify=True)
    claim = "worst write: 64 copy-backs, 2 erases and a program, ms"
    study.within(claim, "exact", 18.7, result["latency.write.max_us"] / 1000, 0.01)


def saving(runs: Runs, cases: list[Case], baseline: str, key: str) -> float:
    ours, theirs = (
        sum(runs.figure(case, policy, key) / runs.figure(case, BEST, key) for case in cases)
        for policy in (ITEX, baseline)
    )
    return 100 * (1 - ours / theirs)


def percent_above(runs: Runs, case: Case, policy: str, other: str, key: str = MEAN) -> float:
    return 100 * (runs.figure(case, policy, key) / runs.figure(case, other, key) - 1)


def by_seed(of_the_five: Callable[[list[Case]], float]) -> list[float]:
    return [of_the_five(all_five(seed=seed)) for seed in SEEDS]


def listed(values: Iterable[float], form: str = ",.0f") -> str:
    *first, last = (format(value, form) for value in values)
    return f"{', '.join(first)} and {last}"


def with_short_pauses(runs: Runs, key: str) -> str:
    """Takes from the fixed 1 s the long pauses that make it stronger here than in the paper."""

    def saved(pause_ms: int | None) -> str:
        cases = [[Case(each, seed, pause_ms=pause_ms) for seed in SEEDS] for each in LONG_PAUSES]
        totals = (
            [sum(runs.figure(case, policy, key) for case in of_one) for policy in (ITEX, FIXED)]
            for of_one in cases
        )
        return listed(100 * (1 - ours / theirs) for ours, theirs in totals)

    return (
        "On photoshop, random and web the workloads pause for over 1 s so often that the fixed 1 s leaves few merges "
        f"to the writes, unlike the paper's. ITEX saves {saved(None)}% there. With the same load in pauses of "
        f"{SHORT_PAUSE_MS} ms it saves {saved(SHORT_PAUSE_MS)}%."
    )


def mean_latency(study: Study, runs: Runs) -> None:
    def cause() -> str:
        return with_short_pauses(runs, MEAN)

    def plain_mean(cases: list[Case]) -> float:
        return -statistics.fmean(percent_above(runs, case, ITEX, FIXED) for case in cases)

    saved = by_seed(lambda cases: saving(runs, cases, FIXED, MEAN))
    study.graded(
        "mean latency saved against a fixed 1 s, %", 74, saved, no_effect=0, headline=True, cause=cause
    )
    claim = "the same as a plain mean of the five savings (Table 4), %"
    study.graded(claim, 51, by_seed(plain_mean), no_effect=0, cause=cause)
    saved = by_seed(lambda cases: saving(runs, cases, NONE, MEAN))
    study.graded("mean latency saved against no idle work, %", 87, saved, no_effect=0)
    without_vm = by_seed(lambda cases: saving(runs, [c for c in cases if c.workload != "vm"], FIXED, MEAN))
    study.notes.append(
        "One workload carries the saving in mean latency against a fixed 1 s: random in the paper, and vm here. "
        f"Without vm ours is {statistics.fmean(without_vm):.0f}%."
    )


def peak_latency(study: Study, runs: Runs) -> None:
    def cause() -> str:
        return (
            f"{with_short_pauses(runs, PEAK)} A peak is one request's latency, so the seeds scatter widely."
        )

    saved = by_seed(lambda cases: saving(runs, cases, FIXED, PEAK))
    study.graded(
        "peak latency saved against a fixed 1 s, %", 76, saved, no_effect=0, headline=True, cause=cause
    )


def against_the_best(study: Study, runs: Runs) -> None:
    def above(policy: str, over_five: Callable[[list[float]], float]) -> list[float]:
        return by_seed(lambda cases: over_five([percent_above(runs, case, policy, BEST) for case in cases]))

    def cause() -> str:
        worst = max(WORKLOADS, key=lambda each: runs.mean_ms(each, ITEX) / runs.mean_ms(each, BEST))
        with_model, with_rule = (
            listed(runs.figure(Case(worst, seed), policy, PENALISED) for seed in SEEDS)
            for policy in (ITEX, RULE)
        )
        forgetful = (percent_above(runs, Case(worst, seed), "memory 0.5", BEST) for seed in SEEDS)
        return (
            f"The hidden Markov model is slow to raise a time-out that is too short. On {worst}, the worst workload, "
            f"the seeds have {with_model} requests with a service penalty. The simple rule, which is ITEX without "
            f"the model, has {with_rule}, and its worst workload is {listed(above(RULE, max), '.1f')}% above the best. "
            "How fast the model learns is our choice, since the paper does not say: with `itex.memory` at 0.5, "
            f"{worst} is {listed(forgetful, '+.1f')}% from the best."
        )

    claim = "above the best fixed time-out, worst workload, %"
    study.graded(claim, (None, 39), above(ITEX, max), no_effect=None, cause=cause)
    claim = "above the best fixed time-out, mean of the five, %"
    study.graded(claim, (None, 9), above(ITEX, statistics.fmean), no_effect=None, headline=True, cause=cause)
    study.notes.append(
        "The paper's 9% above the best fixed time-out is a mean. Its own worst workload, vm, is 39% above in Table 4."
    )


def other_claims(study: Study, runs: Runs) -> None:
    def excess(cases: list[Case], other: str, key: str) -> float:
        return statistics.fmean(runs.figure(c, ITEX, key) - runs.figure(c, other, key) for c in cases)

    def erases_by_workload() -> str:
        ours = (
            statistics.fmean(excess([Case(each, seed)], NONE, ERASES) for seed in SEEDS) for each in WORKLOADS
        )
        return (
            f"By workload they are {listed(ours)}, against the paper's {listed(EXTRA_ERASES)}. They depend on how "
            "often a trace returns to a block, which the paper does not print: see the plot over the span."
        )

    study.graded(
        "erases added to those without idle work, mean of the five",
        statistics.fmean(EXTRA_ERASES),
        by_seed(lambda cases: excess(cases, NONE, ERASES)),
        no_effect=0,
        cause=erases_by_workload,
    )
    study.above_zero(
        "usable idle time with a step of 1 ms above 10 ms, mean of the five, s",
        None,
        by_seed(lambda cases: excess(cases, "step 10 ms", USABLE)),
    )

    def merges_are_alike() -> str:
        full, every = (
            runs.figure(Case("web"), ITEX, f"schemes.bast.{key}") for key in ("full_merges", "actions")
        )
        mean, peak = (percent_above(runs, Case("seq"), "shortest first", ITEX, key) for key in (MEAN, PEAK))
        return (
            f"Random writes make {full / every:.1%} of the merges full ones of equal cost, so the order has nothing "
            f"to choose. On seq, where costs differ, shortest first changes the first seed's mean by {mean:+.1f}% "
            f"and its peak by {peak:+.1f}%."
        )

    study.graded(
        "peak of shortest first above longest first on web, %",
        10,
        [percent_above(runs, Case("web", seed), "shortest first", ITEX, PEAK) for seed in SEEDS],
        no_effect=0,
        cause=merges_are_alike,
    )


def metrics(study: Study, runs: Runs) -> None:
    def mean(workload: str, policy: str, key: str) -> float:
        return statistics.fmean(runs.figure(Case(workload, seed), policy, key) for seed in SEEDS)

    rows: Rows = []
    for workload in WORKLOADS:
        requests = sum(mean(workload, NONE, f"host.{kind}") for kind in ("reads", "writes"))
        for index, policy in enumerate(COMPARED):
            latency, erased = runs.mean_ms(workload, policy), mean(workload, policy, ERASES)
            cost = (erased - mean(workload, NONE, ERASES)) / requests + 1
            rows.append(
                [
                    workload,
                    policy,
                    PUBLISHED[MEAN][workload][index],
                    latency,
                    PUBLISHED[PEAK][workload][index],
                    runs.mean_ms(workload, policy, PEAK),
                    erased,
                    mean(workload, policy, USABLE),
                    (runs.mean_ms(workload, NONE) - latency) / cost,
                ]
            )
    cases = [case for seed in SEEDS for case in all_five(seed=seed)]
    overloaded = sum(runs.result(case, policy)["host.overloaded"] for case in cases for policy in COMPARED)
    study.table(
        "The metrics of the paper's section 6.2. The rows without idle work are inputs, since the spans and the "
        f"one-sector writes were chosen by them. Of these {len(cases) * len(COMPARED)} runs, {overloaded} "
        "overload the device.",
        [
            "workload",
            "policy",
            "paper's L (ms)",
            "L (ms)",
            "paper's L_peak",
            "L_peak (ms a sector)",
            "N_E",
            "L_UI (s)",
            "I_EA",
        ],
        rows,
    )


def against_a_simple_rule(study: Study, runs: Runs) -> None:
    rows: Rows = []
    for workload in WORKLOADS:
        cases = [Case(workload, seed) for seed in SEEDS]
        rows.append(
            [
                workload,
                PUBLISHED_BEST_MS[workload],
                listed(map(runs.best_ms, cases), "d"),
                statistics.fmean(runs.figure(case, ITEX, "idle.mean_timeout_ms") for case in cases),
                *(
                    listed((percent_above(runs, case, each, BEST) for case in cases), "+.1f")
                    for each in (ITEX, RULE)
                ),
            ]
        )
    study.table(
        "The hidden Markov model against the simple rule, seed by seed. The fixed time-outs are "
        f"{listed(TIME_OUTS_MS, 'd')} ms. The first seed tries them all, and the others go downhill from its best.",
        [
            "workload",
            "paper's best time-out (ms)",
            "best time-out (ms)",
            "ITEX's mean time-out (ms)",
            "ITEX's L above the best (%)",
            "the rule's (%)",
        ],
        rows,
    )


def other_stand_ins(study: Study, runs: Runs) -> None:
    variants = {
        "nothing": all_five(),
        "Poisson arrivals in a burst": all_five(arrivals="poisson"),
        "no one-sector writes": all_five(one_sector_writes=False),
        "no opening pause": all_five(opening_pause=False),
    }
    rows: Rows = []
    for name, cases in variants.items():
        runs.prepare(cases, FIXED, ITEX)
        for key, metric in ((MEAN, "L"), (PEAK, "L_peak")):
            rows.append(
                [name, metric, *(f"{-percent_above(runs, case, ITEX, FIXED, key):z.0f}" for case in cases)]
            )
    study.table(
        "What ITEX saves against a fixed 1 s, in %, when one choice in the workloads is changed. First seed.",
        ["change", "metric", *WORKLOADS],
        rows,
    )


def real_trace(study: Study, aged: Path) -> None:
    if not (trace := study.real_trace("nexus5/log186*")):
        return
    rows: Rows = []
    for device, mapping in (("itex-paper", "bast"), ("itex-paper", "nftl"), ("phone-ufs", "page")):
        plain = {"ftl.mapping": mapping, "idle.policy": "none"}
        kilnsim.age(device, aged, [], plain)
        for policy in (NONE, FIXED, "10 ms", ITEX):
            keys = plain | POLICIES[policy]
            result = kilnsim.run(device, trace, [], keys, load_state=aged, verify=True, fit="fold")
            figures = MEAN, "latency.write.p99_us", "latency.read.mean_us", "write_amplification", "idle.jobs"
            rows.append([device, mapping, policy, *(result[key] for key in figures)])
    study.table(
        f"A Nexus 5 running Twitter ({trace.name}), from one aged state for each mapping, with every read checked.",
        [
            "device",
            "mapping",
            "policy",
            "write mean (us)",
            "write p99 (us)",
            "read mean (us)",
            "write amplification",
            "idle jobs",
        ],
        rows,
    )

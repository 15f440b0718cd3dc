"""vFlash (Chen, PhD thesis, Hong Kong Polytechnic University, 2016, chapter 3) on `vflash-paper`.

Five seeds of `phone-month` represent its three users. An app's throughput is its bytes over the time for which the
device served it, and a comparison of throughput or energy is the mean of the 11 apps' ratios.
[The manual](../docs/vflash.md#the-thesis-and-our-study) sets each of the thesis's conditions beside ours.
"""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from _vflash_guest import Session, capture, journal_share, session
from _vflash_month import (
    DIRECT,
    IDEAL,
    IDLE_LRFU,
    INTER_APP,
    JOURNAL,
    LRFU,
    NO_NVM,
    VARIANTS,
    VFLASH,
    Changes,
    Usage,
    month,
    of_traces,
    ratios,
    saving,
    speed_up,
)

from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores
from kilnsim.support.tools import BUILD_TOOLS

Runs = Callable[[str], Usage]
"""One user's month, by variant."""
USERS = (1, 2, 3, 4, 5)
SHORT_DAYS = 15
REGULARITY, LOAD, DAILY_REQUESTS = "flow.month.regularity", "flow.month.daily_requests", 688_402 // 30
OPEN_PARAMETERS: dict[str, tuple[str, float, Sequence[float]]] = {
    "regularity of the habits": (REGULARITY, 0.9, (0.5, 0.7, 1.0)),
    "the journal's share": ("flow.month.journal", JOURNAL, (0, 0.6)),
    "pace of the requests, times": ("pace", 1, (4, 16)),
    "requests a day": (LOAD, DAILY_REQUESTS, (DAILY_REQUESTS // 4, DAILY_REQUESTS * 4)),
}
"""The key, the value that the claims have, and the others that are plotted."""
BEST_APP = 8.63, 10.27


def of_user(user: int, changes: Changes = ()) -> Runs:
    return lambda variant: month(variant, user, changes)


def experiment(*changes: tuple[str, Any]) -> Runs:
    return of_user(USERS[0], (("flow.month.days", SHORT_DAYS), *changes))


def times(ours: str, theirs: str, runs: Runs) -> float:
    return speed_up(runs(ours).seconds, runs(theirs).seconds)


def gain(ours: str, theirs: str, runs: Runs) -> float:
    return 100 * (times(ours, theirs, runs) - 1)


def energy_saved(ours: str, theirs: str, runs: Runs) -> float:
    return saving(runs(ours).joules, runs(theirs).joules)


def best_app(runs: Runs) -> float:
    return max(ratios(runs(NO_NVM).seconds, runs(VFLASH).seconds).values())


def below_ideal(runs: Runs) -> float:
    return -gain(VFLASH, IDEAL, runs)


Figure = Callable[[Runs], float]
THROUGHPUT, INTRA_APP = partial(times, VFLASH, NO_NVM), partial(gain, VFLASH, INTER_APP)
HEADLINES: dict[str, tuple[float, Figure]] = {
    "throughput over no NVM, times": (2.86, THROUGHPUT),
    "energy saved against no NVM, %": (60.4, partial(energy_saved, VFLASH, NO_NVM)),
    "energy saved against LRFU, %": (52.0, partial(energy_saved, VFLASH, LRFU)),
    "throughput gained by the intra-app rule, %": (15.8, INTRA_APP),
}


def by_user(figure: Figure) -> list[float]:
    return [figure(of_user(user)) for user in USERS]


def with_range(values: Sequence[float]) -> str:
    return f"{fmean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def run(study: Study) -> None:
    if study.exact_only:
        return
    on_all_cores(month, VARIANTS, USERS, [()])
    swept = [(), *(((key, value),) for key, _, values in OPEN_PARAMETERS.values() for value in values)]
    on_all_cores(
        lambda changes, variant: experiment(*changes)(variant), swept, (NO_NVM, LRFU, INTER_APP, VFLASH)
    )
    claims(study)
    overview(study)
    energy_accounts(study)
    under_linux(study)
    real_traces(study)
    plot_apps(study)
    plot_open_parameters(study)


def claims(study: Study) -> None:
    causes = habits_decide(THROUGHPUT), file_data_reaches_flash, preparation_empties_nvm, nvm_is_seldom_full
    for (claim, (published, figure)), cause in zip(HEADLINES.items(), causes, strict=True):
        no_effect = 1 if figure is THROUGHPUT else 0
        study.graded(claim, published, by_user(figure), no_effect=no_effect, headline=True, cause=cause)
    study.graded(
        "the best app's throughput over no NVM, times",
        BEST_APP,
        by_user(best_app),
        no_effect=1,
        cause=habits_decide(best_app),
    )
    for claim, published, figure, cause in (
        ("throughput gained by LRFU, %", 3.9, partial(gain, LRFU, NO_NVM), lrfu_keeps_metadata),
        ("adaptive preparation above direct, %", 39.3, partial(gain, VFLASH, DIRECT), one_app_decides),
        ("adaptive preparation below ideal, %", 12.7, below_ideal, requests_are_sparse),
    ):
        study.graded(claim, published, by_user(figure), no_effect=0, cause=cause)
    study.notes.append(
        f"The causes' experiments and the plot of open parameters are {SHORT_DAYS} days of the first user."
    )


def habits_decide(figure: Figure) -> Callable[[], str]:
    def cause() -> str:
        half, usual, always = (
            figure(experiment(*each)) for each in ([(REGULARITY, 0.5)], [], [(REGULARITY, 1.0)])
        )
        return (
            "NVM writes a page 52 times as fast as flash, so the ratio follows how often an app comes unexpected, which "
            f"the thesis does not give. With 50%, 90% and 100% of the sessions at their usual hour it is {half:.1f}, "
            f"{usual:.1f} and {always:.1f}."
        )

    return cause


def saved_with_free_write_backs(theirs: str, runs: Runs) -> float:
    ours = runs(VFLASH)
    joules = {app: whole - ours.write_back_joules[app] for app, whole in ours.joules.items()}
    return saving(joules, runs(theirs).joules)


def file_data_reaches_flash() -> str:
    return (
        "What is written once goes through NVM and then to flash all the same. With vFlash's write-backs left out of "
        f"the account, the saving goes from {energy_saved(VFLASH, NO_NVM, experiment()):.0f}% to "
        f"{saved_with_free_write_backs(NO_NVM, experiment()):.0f}%."
    )


def preparation_empties_nvm() -> str:
    def updates(runs: Runs) -> str:
        ours, theirs = (runs(variant).figures["nvm"]["updates_in_place"] for variant in (VFLASH, LRFU))
        return f"vFlash absorbs {ours / theirs:.0%} as many updates as LRFU"

    runs, roomy = experiment(), experiment(("nvm.size", "256MiB"))
    return (
        "Ahead of a busy hour, preparation empties the whole NVM, and with it the metadata that LRFU keeps: "
        f"{updates(runs)}. With 256 MiB each, {updates(roomy)}, and the saving goes from "
        f"{energy_saved(VFLASH, LRFU, runs):.0f}% to {energy_saved(VFLASH, LRFU, roomy):.0f}%. With 16 MiB and vFlash's "
        f"write-backs left out of the account, it is {saved_with_free_write_backs(LRFU, runs):.0f}%."
    )


def nvm_is_seldom_full() -> str:
    def facts(runs: Runs) -> str:
        figures = runs(INTER_APP).figures
        share = figures["schemes"]["vflash"]["units_without_room"] * 4096 / figures["host"]["bytes_written"]
        return f"{share:.1%} of the pages find no room, and the rule gains {INTRA_APP(runs):.1f}%"

    return (
        f"The rule acts only on a full NVM, and preparation in the apps' pauses keeps room free: {facts(experiment())}. "
        f"At 16 times the pace, {facts(experiment(('pace', 16)))}. With 2 MiB of NVM, "
        f"{facts(experiment(('nvm.size', '2MiB')))}. So room explains only part of the gap. In QEMU, below, an install "
        "fills the NVM just before an app that mostly updates."
    )


def lrfu_keeps_metadata() -> str:
    plain = experiment()(NO_NVM).seconds
    usual, small = (
        100 * (speed_up(runs(LRFU).seconds, plain) - 1)
        for runs in (experiment(), experiment(("nvm.size", "64KiB")))
    )
    return (
        "LRFU keeps each app's 1 MiB of metadata, a size that we assume, and so absorbs its updates. With 64 KiB of NVM, "
        f"in which that does not fit, the gain goes from {usual:.0f}% to {small:.0f}%."
    )


def one_app_decides() -> str:
    def without_best(runs: Runs) -> float:
        return 100 * (fmean(sorted(ratios(runs(DIRECT).seconds, runs(VFLASH).seconds).values())[:-1]) - 1)

    return (
        "One app can carry a mean of ratios. Without each user's best app, the gain in percent is "
        f"{with_range(by_user(without_best))}."
    )


def requests_are_sparse() -> str:
    usual, faster, fastest = (below_ideal(experiment(*each)) for each in ([], [("pace", 4)], [("pace", 16)]))
    return (
        "It follows how closely requests come, which the thesis does not give. At 1, 4 and 16 times our pace it is "
        f"{usual:.0f}%, {faster:.0f}% and {fastest:.0f}%."
    )


def overview(study: Study) -> None:
    def mean(variant: str, group: str, key: str) -> float:
        return fmean(month(variant, user, ()).figures[group][key] for user in USERS)

    lead = fmean(by_user(partial(times, IDLE_LRFU, VFLASH)))
    saved = fmean(by_user(partial(energy_saved, IDLE_LRFU, VFLASH)))
    study.table(
        "**A fairer baseline.** The thesis's LRFU evicts only for a write that waits. Given the same idle time as vFlash, "
        f"in which it keeps half of the NVM free, it has {lead:.1f} times vFlash's throughput and saves {saved:.0f}% of its "
        "energy, and knows nothing of apps or hours. Means of the five users, with their range:",
        ["", "throughput over no NVM, times", "energy saved, %", "all apps' energy, J", "erases"],
        [
            [
                variant,
                with_range(by_user(partial(times, variant, NO_NVM))),
                with_range(by_user(partial(energy_saved, variant, NO_NVM))),
                mean(variant, "energy", "total_j"),
                mean(variant, "nand", "erases"),
            ]
            for variant in VARIANTS
        ],
    )


def energy_accounts(study: Study) -> None:
    devices = {"full, as in the claims": experiment(), "empty": experiment(("precondition", "empty"))}
    study.table(
        "**What the thesis may have counted.** It prices the requests that it captured, and says neither how full its flash "
        "was nor whether write-backs are among them. vFlash's saving in percent, under each account. LRFU always pays "
        "for its evictions, which its writes wait for.",
        ["the flash at the start", "vFlash's write-backs", "against no NVM", "against LRFU"],
        [
            [device, account, saved(NO_NVM, runs), saved(LRFU, runs)]
            for device, runs in devices.items()
            for account, saved in (
                ("counted", partial(energy_saved, VFLASH)),
                ("left out", saved_with_free_write_backs),
            )
        ],
    )


def under_linux(study: Study) -> None:
    if not all(map(shutil.which, BUILD_TOOLS)):
        study.notes.append("Left out, for lack of the guest's tools (docs/guest.md): the runs in QEMU.")
        return
    habit = capture()
    variants = NO_NVM, LRFU, IDLE_LRFU, INTER_APP, VFLASH
    sessions = on_all_cores(lambda variant, seed: session(variant, seed, habit), variants, SEEDS)

    def over_seeds(figure: Callable[[dict[str, Session]], float]) -> str:
        return with_range(
            [figure({variant: sessions[variant, seed] for variant in variants}) for seed in SEEDS]
        )

    def row(ours: str, theirs: str) -> list[str]:
        def of_app(app: str) -> str:
            return over_seeds(lambda runs: runs[theirs].device_seconds[app] / runs[ours].device_seconds[app])

        return [
            f"{ours} / {theirs}",
            *map(of_app, apps),
            over_seeds(lambda runs: speed_up(runs[ours].device_seconds, runs[theirs].device_seconds)),
            over_seeds(lambda runs: speed_up(runs[ours].app_seconds, runs[theirs].app_seconds)),
            over_seeds(
                lambda runs: 100 * (1 - runs[ours].joules(runs[NO_NVM]) / runs[theirs].joules(runs[NO_NVM]))
            ),
        ]

    apps = list(sessions[NO_NVM, SEEDS[0]].app_seconds)
    checked, wrong = (
        sum(each.figures["verify"][key] for each in sessions.values())
        for key in ("reads_checked", "mismatches")
    )
    pairs = (VFLASH, NO_NVM), (VFLASH, LRFU), (VFLASH, INTER_APP), (LRFU, NO_NVM), (IDLE_LRFU, NO_NVM)
    study.table(
        "**Under Linux, in QEMU.** Four of the guest's apps run in turn on ext4 with its journal, at their usual hour, "
        "on a device that has seen a week of such sessions. Each row has ratios of throughput at the device, and their "
        "mean; then that mean by the apps' own times, which include the software's. Energy is that of the whole "
        "session, in which each page that the NVM does not absorb costs what it does with no NVM. The journal has "
        f"{journal_share(habit):.0%} of the writes other than metadata. Of {checked:,} reads, {wrong} were wrong. Means "
        "of three seeds, with their range:",
        ["", *apps, "mean", "mean by the apps' times", "energy saved, %"],
        [row(*pair) for pair in pairs],
    )


def real_traces(study: Study) -> None:
    if not study.real_trace("nexus5/log186*") or not study.traces:
        return
    traces = [str(path) for path in sorted(study.traces.glob("nexus5/log*"))]
    usages = on_all_cores(
        lambda variant: of_traces(variant, traces), [NO_NVM, LRFU, IDLE_LRFU, INTER_APP, VFLASH]
    )
    plain = usages.pop((NO_NVM,))
    study.table(
        f"**Real traces.** Three days composed from {len(traces)} Nexus 5 traces, one an app, with every read checked.",
        ["", "throughput over no NVM, times", "energy saved, %"],
        [
            [variant, speed_up(usage.seconds, plain.seconds), saving(usage.joules, plain.joules)]
            for (variant,), usage in usages.items()
        ],
    )


def plot_apps(study: Study) -> None:
    with study.plot("apps", (11, 5)) as figure:
        speed, energy = figure.subplots(1, 2, sharey=True)
        for variant, marker in ((VFLASH, "o"), (INTER_APP, "x"), (LRFU, "s"), (IDLE_LRFU, "D")):
            pairs = [(month(variant, user, ()), month(NO_NVM, user, ())) for user in USERS]
            for axes, users in (
                (speed, [ratios(plain.seconds, ours.seconds) for ours, plain in pairs]),
                (energy, [ratios(ours.joules, plain.joules) for ours, plain in pairs]),
            ):
                means = {app: fmean(user[app] for user in users) for app in sorted(users[0])}
                means["MEAN"] = fmean(means.values())
                axes.plot(list(means.values()), list(means), marker, label=variant, fillstyle="none")
        speed.axvline(2.86, color="C0", linestyle="--", label="published: vFlash's mean")
        speed.axvline(1.039, color="C2", linestyle=":", label="published: LRFU's mean")
        speed.axvspan(*BEST_APP, color="C0", alpha=0.15, label="published: vFlash's best app")
        energy.axvline(1 - 0.604, color="C0", linestyle="--")
        speed.set(xlabel="throughput over no NVM (Figures 3.10 to 3.12)", xscale="log")
        energy.set(xlabel="energy over no NVM (Figures 3.13 to 3.15)", xlim=(0, 1.1))
        speed.invert_yaxis()
        figure.legend(*speed.get_legend_handles_labels(), loc="outside upper center", ncols=4)


def plot_open_parameters(study: Study) -> None:
    with study.plot("open-parameters", (11, 9)) as figure:
        grid = figure.subplots(len(HEADLINES), len(OPEN_PARAMETERS), sharex="col", sharey="row")
        for row, (claim, (published, measure)) in zip(grid, HEADLINES.items(), strict=True):
            for axes, (label, (key, usual, others)) in zip(row, OPEN_PARAMETERS.items(), strict=True):
                points = {value: measure(experiment((key, value))) for value in others}
                points[usual] = measure(experiment())
                axes.plot(
                    *zip(*sorted(points.items()), strict=True), "o-", fillstyle="none", label="measured"
                )
                axes.plot(usual, points[usual], "o", color="C0", label="the value that the claims have")
                axes.axhline(published, color="0.4", linestyle="--", label="published")
                axes.set(xlabel=label, ylabel=textwrap.fill(claim, 24))
                axes.label_outer()
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)

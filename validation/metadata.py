"""Metadata placement (Chen, PhD thesis, Hong Kong Polytechnic University, 2016, chapter 4) on `vflash-paper`.

Synthetic versions of the thesis's eleven apps run under `kilnsim qemu run`, on ext4 in qcow2 files on a host's ext4.
Each capture is replayed with and without the scheme, a request at a time and with every read checked. The identifier alone
says what is metadata. [The manual](../docs/metadata.md#the-thesiss-conditions-and-ours) has the conditions.
"""

import shutil
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from _metadata_energy import check_energy
from _virtual_phone import (
    APPS,
    BLOCK,
    DEVICE,
    PERIOD_S,
    ROWS,
    SCHEME,
    SET_UP,
    WINDOW_S,
    Case,
    capture,
    requests_in,
)

import kilnsim
from kilnsim.errors import RunError
from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores
from kilnsim.support.tools import BUILD_TOOLS
from kilnsim.traces.images.disk import Run, joined, lowered
from kilnsim.traces.images.ext import open_image

WRITE_GAIN, READ_GAIN, KEPT_OFF = 45.2, 12.5, 67.0
"""In percent."""
GUESTS = (1, 2, 3)
SLOWER = {times: Case(period_s=times * PERIOD_S, reads=False) for times in (4, 16)}
NO_JOURNAL = replace(SLOWER[4], features="^has_journal")
WRITTEN_THROUGH = replace(NO_JOURNAL, options="sync")
FEW_FILES = Case(period_s=64 * PERIOD_S)
LIVE = Case(period_s=16 * PERIOD_S, has_nvm=True, apps=("Facebook", "Install"))
IS_METADATA = pl.col("kind") == "metadata"
GAIN = pl.sum("plain_ns") / pl.sum("latency_ns") - 1


@dataclass(frozen=True)
class Pair:
    """A row for each request, the set-up's too, after the identifier has split them. `plain_ns` is without the scheme."""

    requests: pl.DataFrame

    def by_app(self, op: str, figure: pl.Expr) -> list[float]:
        found = dict(self.requests.filter(op=op).group_by("app").agg(100 * figure).iter_rows())
        return [found[app] for app in APPS]

    def gains(self, op: str) -> list[float]:
        return self.by_app(op, GAIN)

    def gain_of_all(self, op: str) -> float:
        of_apps = self.requests.filter(pl.col("app") != SET_UP, op=op)
        return float(of_apps.select(100 * GAIN).item())

    def shares(self, op: str) -> list[float]:
        return self.by_app(op, IS_METADATA.mean())

    def byte_shares(self, op: str) -> list[float]:
        return self.by_app(op, pl.col("size").filter(IS_METADATA).sum() / pl.sum("size"))

    def kept_off(self) -> list[float]:
        return self.by_app("write", pl.col("is_update").mean())


def run(study: Study) -> None:
    check_energy(study)
    if study.exact_only:
        return
    if not all(map(shutil.which, BUILD_TOOLS)):
        study.lacks = "the guest's tools (docs/guest.md)"
        return
    cases = [case_of(guests, seed) for guests in GUESTS for seed in SEEDS]
    on_all_cores(capture, [*cases, NO_JOURNAL, WRITTEN_THROUGH, *SLOWER.values(), FEW_FILES, LIVE])
    check_live_identifier(study)
    grade(study)
    tabulate_apps(study)
    tabulate_changes(study)
    real_trace(study)
    plot_apps(study)
    plot_pace(study)


def case_of(guests: int, seed: int) -> Case:
    """Of several guests, only the writes have a published result."""
    return Case(guests, seed, reads=guests == 1)


def flow_of(case: Case, guests: list[str]) -> dict[str, Any]:
    image = str(capture(case) / "disk.img")
    return {"trace": requests_in(case).drop("kind"), "image": image, "guests": ",".join(guests)}


def updates_in(requests: pl.DataFrame) -> pl.Series:
    """Which are writes of metadata that has all been written before."""
    written: set[int] = set()
    found = []
    for is_taken, offset, size in requests.select(
        IS_METADATA & (pl.col("op") == "write"), "offset", "size"
    ).rows():
        blocks = range(offset // BLOCK, (offset + size - 1) // BLOCK + 1) if is_taken else ()
        found.append(is_taken and written.issuperset(blocks))
        written.update(blocks)
    return pl.Series(found)


def replayed(flow: dict[str, Any], seed: int, precondition: str = "full", nvm_size: str = "16MiB") -> Pair:
    workload = {"precondition": precondition, "flow": [flow | {"queue_depth": 1}]}
    plain, placed = (
        kilnsim.run(DEVICE, workload, schemes, keys, seed=seed, verify=True, log_requests=True)
        for schemes, keys in (([], {}), (["metadata-nvm"], SCHEME | {"nvm.size": nvm_size}))
    )
    if placed["schemes.metadata-nvm.spilled_units"]:
        raise RunError("the metadata has outgrown the NVM, so not every update was kept off flash")
    requests = placed.requests.sort("number")
    requests = requests.with_columns(
        plain_ns=plain.requests.sort("number")["latency_ns"], is_update=updates_in(requests)
    )
    return Pair(requests)


@cache
def measured(case: Case) -> Pair:
    return replayed(flow_of(case, case.guest_images()), case.seed)


def lies_in(requests: pl.DataFrame, runs: list[Run]) -> pl.Series:
    """By a request's first byte."""
    edges = [edge for offset, size in joined(runs) for edge in (offset, offset + size)]
    return pl.Series(np.searchsorted(edges, requests["offset"].to_numpy(), "right") % 2 == 1)


@cache
def with_journals_in_nvm() -> Pair:
    host = open_image(capture(Case()) / "disk.img")
    guest = host.guest(*Case().guest_images())
    requests = measured(Case()).requests
    is_journal = lies_in(requests, [*host.journals, *lowered(guest.journals, guest.disk, host.disk)])
    kind = pl.when(IS_METADATA | is_journal).then(pl.lit("metadata")).otherwise(pl.lit("data"))
    return replayed(
        {"trace": requests.select("op", "offset", "size", "app", kind=kind)}, 1, nvm_size="256MiB"
    )


def check_live_identifier(study: Study) -> None:
    writes = requests_in(LIVE).filter(pl.col("op") == "write", pl.col("app") != SET_UP)
    later = replayed(flow_of(LIVE, []), 1).requests.filter(pl.col("app") != SET_UP, op="write")
    claim = "the host's metadata writes that the device finds in QEMU, against the replay"
    study.within(claim, "exact", later.filter(IS_METADATA).height, writes.filter(IS_METADATA).height, 0)


def grade(study: Study) -> None:
    alone = [measured(case_of(1, seed)) for seed in SEEDS]
    kept_off = [np.mean([measured(case_of(n, seed)).kept_off() for n in GUESTS], axis=0) for seed in SEEDS]

    def few_writes() -> str:
        before, after = measured(SLOWER[4]), measured(NO_JOURNAL)
        return (
            "A sync writes ext4's metadata to the journal, which the scheme leaves on flash. At a quarter of the pace, "
            f"removing the journals raises the updates kept off flash from {fmean(before.kept_off()):.0f} to "
            f"{fmean(after.kept_off()):.0f}%, and the write gain from {fmean(before.gains('write')):.1f} to "
            f"{fmean(after.gains('write')):.0f}%."
        )

    def few_reads() -> str:
        return (
            "A block of metadata serves many files and stays in Linux's cache, so metadata is "
            f"{fmean(alone[0].byte_shares('read')):.1f}% of the bytes read. With a 64th of the requests after each cold "
            f"start, the gain is {fmean(measured(FEW_FILES).gains('read')):.0f}%."
        )

    for op, published, cause in (("write", WRITE_GAIN, few_writes), ("read", READ_GAIN, few_reads)):
        gains = [fmean(pair.gains(op)) for pair in alone]
        study.graded(f"{op} performance gained, %", published, gains, no_effect=0, headline=True, cause=cause)
    claim = "writes that are updates kept off flash, %"
    study.graded(claim, KEPT_OFF, list(map(fmean, kept_off)), no_effect=0, headline=True, cause=few_writes)
    earth = [float(each[APPS.index("Google Earth")]) for each in kept_off]
    study.graded("those of Google Earth, %", 63.88, earth, no_effect=0, cause=few_writes)
    facebook = [pair.byte_shares("write")[APPS.index("Facebook")] for pair in alone]
    study.graded(
        "metadata's share of the bytes that Facebook writes (section 4.3.1), %",
        0.42,
        facebook,
        no_effect=None,
        kind="calibrated",
    )


def tabulate_apps(study: Study) -> None:
    pair, table = measured(Case()), ROWS.filter(guests=1)
    of_host = pl.col("of_host")
    host = open_image(capture(Case()) / "disk.img")
    split = Pair(pair.requests.with_columns(of_host=lies_in(pair.requests, host.metadata)))

    def beside(ours: list[float], theirs: pl.Series, form: str) -> list[str]:
        return [f"{mine:{form}} / {other:{form}}" for mine, other in zip(ours, theirs, strict=True)]

    columns: dict[str, list[Any]] = {
        "app": APPS,
        "writes": beside(pair.by_app("write", pl.len() / 100), table["writes"] * WINDOW_S / PERIOD_S, ",.0f"),
        "KiB a write / a request": beside(
            pair.by_app("write", pl.mean("size") / 102400), table["mean_kib"], ".0f"
        ),
        "writes to NVM (%)": beside(pair.shares("write"), 100 * table["pcm_writes"] / table["writes"], ".1f"),
        "reads of metadata (%)": beside(
            pair.shares("read"), 100 * table["pcm_reads"] / table["reads"], ".1f"
        ),
        "the host's part of the writes to NVM (%)": split.by_app("write", of_host.filter(IS_METADATA).mean()),
    }
    study.table(
        f"**The synthetic apps,** with one guest and one seed: "
        f"ours / Table 4.3's, whose counts are scaled to our {WINDOW_S} s. "
        "The first two columns are aimed at, and the others are results.",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )


def tabulate_changes(study: Study) -> None:
    changes = {
        "as in the headlines": measured(Case()),
        "two guests": measured(case_of(2, 1)),
        "three guests": measured(case_of(3, 1)),
        "only the host's metadata is identified": replayed(flow_of(Case(), []), 1),
        "the journals go to NVM too, which has 256 MiB": with_journals_in_nvm(),
        "a quarter of the pace": measured(SLOWER[4]),
        "that, with no journals": measured(NO_JOURNAL),
        "that, and mounted with `sync`": measured(WRITTEN_THROUGH),
    }
    rows: list[list[str | float | None]] = [
        [
            name,
            fmean(each.shares("write")),
            fmean(each.kept_off()),
            fmean(each.gains("write")),
            each.gain_of_all("write"),
        ]
        for name, each in changes.items()
    ]
    aged = replayed(flow_of(Case(), Case().guest_images()), 1, "steady")
    rows.append(["a `steady` device, with garbage collection", None, None, None, aged.gain_of_all("write")])
    study.table(
        "**What would change it?** One seed, in percent. The first three columns are means of the apps. The last adds up "
        "all their times, so that busy apps weigh more. An app's window is too short to average garbage collection.",
        ["", "writes to NVM", "updates kept off flash", "write gain", "write gain of all apps together"],
        rows,
    )


def real_trace(study: Study) -> None:
    if not (trace := study.real_trace("most/*")):
        return
    plain, placed = (
        kilnsim.run(
            DEVICE, trace, schemes, keys, precondition="steady", fit="fold", verify=True, log_requests=True
        )
        for schemes, keys in (([], {}), (["metadata-nvm"], SCHEME))
    )
    share = placed.requests.filter(op="write").select(100 * IS_METADATA.mean()).item()
    study.table(
        f"**A phone's trace** ({trace.name}), on a `steady` device with every read checked. It comes without its disk, so "
        f"its own marks take the place of the identifier. They make {share:.0f}% of its writes metadata.",
        ["", "write mean (us)", "energy (J)", "flash programs"],
        [
            [name, result["latency.write.mean_us"], result["energy.total_j"], result["nand.programs"]]
            for name, result in (("plain", plain), ("metadata in NVM", placed))
        ],
    )


def plot_apps(study: Study) -> None:
    alone = [measured(case_of(1, seed)) for seed in SEEDS]
    every = [measured(case_of(guests, seed)) for guests in GUESTS for seed in SEEDS]
    panels = {
        "write gain (%), Figure 4.13a": (WRITE_GAIN, [pair.gains("write") for pair in alone]),
        "read gain (%), Figure 4.13d": (READ_GAIN, [pair.gains("read") for pair in alone]),
        "updates kept off flash (%), Figure 4.14": (KEPT_OFF, [pair.kept_off() for pair in every]),
    }
    with study.plot("apps", (11, 4.2)) as figure:
        for axes, (label, (published, runs)) in zip(
            figure.subplots(1, 3, sharey=True), panels.items(), strict=True
        ):
            axes.barh(APPS, np.mean(runs, axis=0), color="0.75", label="each app here")
            axes.axvline(float(np.mean(runs)), color="tab:blue", label="their mean")
            axes.axvline(published, color="tab:red", linestyle="--", label="the thesis's mean")
            axes.set(xlabel=label)
        axes.invert_yaxis()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def plot_pace(study: Study) -> None:
    cases = [Case(), *SLOWER.values(), FEW_FILES]  # only the first and the last have reads
    pairs = list(map(measured, cases))
    minutes = [case.period_s / 60 for case in cases]
    lines = {
        "write gain": (WRITE_GAIN, minutes, [fmean(pair.gains("write")) for pair in pairs]),
        "updates kept off flash": (KEPT_OFF, minutes, [fmean(pair.kept_off()) for pair in pairs]),
        "read gain": (READ_GAIN, minutes[::3], [fmean(pair.gains("read")) for pair in pairs[::3]]),
    }
    with study.plot("pace") as figure:
        axes = figure.subplots()
        for name, (published, places, ours) in lines.items():
            (line,) = axes.plot(places, ours, "o-" if places == minutes else "s", label=name)
            axes.axhline(published, color=line.get_color(), linestyle="--", label=f"{name}, in the thesis")
        axes.set(
            xscale="log",
            xlabel="minutes that a row of Table 4.3 is taken to last",
            ylabel="mean of the apps (%)",
            ylim=0,
        )
        axes.set_xticks(minutes, [f"{each:.0f}" for each in minutes])
        axes.minorticks_off()
        figure.legend(loc="outside upper center", ncols=3, fontsize=8)

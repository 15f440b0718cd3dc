"""Which of the seven schemes still pays on a present-day phone, beside strong baselines, on real phones' traces?

**The device** is `phone-ufs`, `used`: 32% full as the mean phone is, and 86% as the fullest. Every scheme has its defaults,
but that LFSS writes no checkpoints: no other design pays to keep its table, and here it would write 120 MiB every 30 s.
**The baselines** are the plain device, a fixed SLC cache, 16 MiB of PCM under LRFU that idle time keeps half free, and
those two together.

**A day** has each capture of a phone once, at a full hour, in an order that the seed draws; the seed also draws the ageing.
Pauses are cut to 10 s. The day runs twice and the second is measured, so vFlash predicts it without error, which favours it.
The Nexus 5's captures are replayed dependently. The Pixel 6a's have no completions, and keep their times. Neither has
flushes, so the device's cache hides small writes that an `fsync` would wait for; [the guest study](phone.md) has those.
Only the writes of the Pixel's F2FS checkpoint thread are known to be metadata, so metadata placement has nothing to do
on the Nexus; [in the guest](phone.md) it reads the real file system. The PRAM log gets 3.6 GiB of PRAM in this device,
and takes minutes a run, so it runs in one case alone.

**App time** is the time in which the apps have a request outstanding. **Energy** leaves out sleep, which is about 128 J a
day under every design. **Life** is the host's writes until the flash has spent its P/E cycles. Under DHeating it counts
every heating that the thesis assumes flash to survive, and no block is yet worn enough to be heated;
[the guest study](phone.md) shows what a heating costs.
"""

from itertools import product
from pathlib import Path
from statistics import geometric_mean

from _phone_days import Design, Figures, Phone, figures, with_interval

from kilnsim.explore.intervals import mean_and_margin
from kilnsim.explore.studies.study import SEEDS, Study, on_all_cores

PLAIN: Design = ()
PRAM_LOG: Design = ("pram-log",)
BASELINES: list[Design] = [PLAIN, ("slc-cache",), ("lrfu",), ("slc-cache", "lrfu")]
SCHEMES: list[Design] = [
    (name,) for name in ("dheating", "vflash", "metadata-nvm", "flexfs", "lfss", "itex", "pram-log")
]
PARTS = (("", "slc-cache", "flexfs"), ("", "lrfu", "vflash", "lfss"), ("", "itex"))
"""What acts on latency: a cell mode, a tier and an idle policy. A combination has at most one of each."""
FILLS, CHOOSING_SEED = (0.32, 0.86), 0
TITLES = {
    "read_p99_us": "read p99 (us)",
    "write_p99_us": "write p99 (us)",
    "waiting_s": "app time (s)",
    "energy_j": "energy (J)",
    "life_tb": "life (TB)",
}
WORTH_PERCENT = 5

Case = tuple[Phone, float]
Runs = dict[tuple[Design, Phone, float, int], Figures]
Row = list[str | float | None]


def run(study: Study) -> None:
    if study.exact_only:
        return
    phones = find_phones(study)
    if not all(phone.captures for phone in phones):
        study.lacks = "--traces DIR, with DIR/pixel6a/*_exec* and DIR/nexus5/log*"
        return
    combinations = best_combinations(study, phones)
    designs = [*BASELINES, *SCHEMES, *combinations]
    runs: Runs = on_all_cores(figures, [each for each in designs if each != PRAM_LOG], phones, FILLS, SEEDS)
    runs |= on_all_cores(figures, [PRAM_LOG], phones[1:], FILLS[:1], SEEDS)
    cases = list(product(phones, FILLS))
    wrong = sum(each["wrong_reads"] or 0 for each in runs.values())
    checked = sum(each["checked_reads"] or 0 for each in runs.values())
    study.within(f"wrong reads, of {checked:,.0f} in the first seed's runs", "exact", 0, wrong, 0)
    tabulate_verdicts(study, runs, [*SCHEMES, *combinations], cases)
    for case in cases:
        tabulate_case(study, runs, designs, case)
    explain_pcm(study, runs, cases[0])
    plot(study, runs, designs, cases)


def find_phones(study: Study) -> list[Phone]:
    def phone(name: str, pattern: str) -> Phone:
        found = sorted(study.traces.glob(pattern)) if study.traces else []
        return Phone(
            name, tuple(path for path in found if "Fixtime" not in path.name)
        )  # a boot's second copy

    return [phone("Pixel 6a", "pixel6a/*_exec*"), phone("Nexus 5", "nexus5/log*")]


def name_of(design: Design) -> str:
    return " + ".join(design) or "plain"


def best_combinations(study: Study, phones: list[Phone]) -> list[Design]:
    """They are chosen on a seed of their own, so that luck in the choice is not in the results."""
    designs = [tuple(filter(None, parts)) for parts in product(*PARTS)]
    candidates = [design for design in designs if len(design) > 1 and design not in BASELINES]
    runs = on_all_cores(figures, candidates, phones, FILLS[:1], [CHOOSING_SEED])

    def score(design: Design, figure: str) -> float:
        return geometric_mean(runs[design, phone, FILLS[0], CHOOSING_SEED][figure] or 0 for phone in phones)

    best = {
        title: min(candidates, key=lambda design: score(design, figure))
        for figure, title in TITLES.items()
        if figure != "life_tb"
    }
    study.notes.append(
        f"**The combinations.** All {len(candidates)} of a cell mode, a tier and ITEX that hold a published scheme were "
        "tried on a seed of their own, 32% full. The best of them, by the geometric mean of the two phones, are run "
        "with the rest: "
        + "; ".join(f"`{name_of(design)}` for {title}" for title, design in best.items())
        + "."
    )
    return list(dict.fromkeys(best.values()))


def by_seed(runs: Runs, design: Design, case: Case, figure: str) -> list[float]:
    """Empty if it was not run, or a run cannot support the metric."""
    values = [runs.get((design, *case, seed), {}).get(figure) for seed in SEEDS]
    return [] if None in values else [value or 0 for value in values]


def surely_gains(runs: Runs, design: Design, other: Design, case: Case, figure: str) -> bool:
    """Whether the whole interval of the paired change is worth having."""
    own, others = (by_seed(runs, each, case, figure) for each in (design, other))
    if not own or not others:
        return False
    sign = 1 if figure == "life_tb" else -1
    mean, margin = mean_and_margin([100 * sign * (a / b - 1) for a, b in zip(own, others, strict=True)])
    return mean - (margin or 0) > WORTH_PERCENT


def tabulate_verdicts(study: Study, runs: Runs, designs: list[Design], cases: list[Case]) -> None:
    def figures_where(pairs: list[tuple[Design, Design]]) -> str:
        counts = {
            title.partition(" (")[0]: sum(
                all(surely_gains(runs, *pair, case, figure) for pair in pairs) for case in cases
            )
            for figure, title in TITLES.items()
        }
        return ", ".join(f"{title} ({count})" for title, count in counts.items() if count) or "nothing"

    study.table(
        f"**The answer.** A metric is named where the whole 95% interval of the change, paired by seed, is beyond "
        f"{WORTH_PERCENT}%. In brackets is the number of cases in which it is, of {len(cases)}: two phones at two fills.",
        [
            "design",
            "better than the plain device in",
            "better than every baseline in",
            "worse than the plain device in",
        ],
        [
            [
                name_of(design),
                figures_where([(design, PLAIN)]),
                figures_where([(design, baseline) for baseline in BASELINES]),
                figures_where([(PLAIN, design)]),
            ]
            for design in designs
        ],
    )


def tabulate_case(study: Study, runs: Runs, designs: list[Design], case: Case) -> None:
    def cell(design: Design, figure: str) -> str | None:
        values = by_seed(runs, design, case, figure)
        return with_interval(values) if values else None

    rows: list[Row] = [[name_of(design), *(cell(design, figure) for figure in TITLES)] for design in designs]
    study.table(
        f"**{case[0].name}, {case[1]:.0%} full,** {len(case[0].captures)} captures. "
        f"Means of {len(SEEDS)} seeds, with 95% intervals.",
        ["design", *TITLES.values()],
        rows,
    )


def explain_pcm(study: Study, runs: Runs, case: Case) -> None:
    fast_pcm, seed = str(Path(__file__).with_name("fast-pcm.toml")), SEEDS[1]
    shown = ("write_p99_us", "waiting_s", "energy_j")
    rows: list[Row] = []
    for design in (PLAIN, ("slc-cache",), ("lrfu",), ("vflash",)):
        rows.append([name_of(design), *(runs[design, *case, seed][key] for key in shown)])
        if design in (("lrfu",), ("vflash",)):
            faster = figures((*design, fast_pcm), *case, seed)
            rows.append(["with PCM that writes ten times as fast", *(faster[key] for key in shown)])
    study.table(
        "**Why a PCM tier slows writes.** The thesis's PCM writes at 427 MB/s, which is far faster than its one die "
        f"and slower than this device's eight. {case[0].name}, {case[1]:.0%} full, on one seed:",
        ["design", *(TITLES[key] for key in shown)],
        rows,
    )


def plot(study: Study, runs: Runs, designs: list[Design], cases: list[Case]) -> None:
    edges = (1 / 16, 16)
    with study.plot("changes", (13, 5.5)) as figure:
        panels = figure.subplots(1, len(TITLES), sharey=True)
        for axes, (key, title) in zip(panels, TITLES.items(), strict=True):
            axes.axhspan(-0.5, len(BASELINES) - 0.5, color="0.92")
            axes.axvline(1, color="0.5", linewidth=0.8)
            for index, (case, marker) in enumerate(zip(cases, "os^v", strict=True)):
                points = []
                for place, design in enumerate(designs):
                    own, plain = (by_seed(runs, each, case, key) for each in (design, PLAIN))
                    if own and plain:
                        mean, margin = mean_and_margin([a / b for a, b in zip(own, plain, strict=True)])
                        shown = min(edges[1], max(edges[0], mean))
                        points.append((shown, place + 0.18 * index - 0.27, margin if shown == mean else 0))
                ratios, places, margins = zip(*points, strict=True)
                label = f"{case[0].name}, {case[1]:.0%} full"
                axes.errorbar(ratios, places, xerr=margins, fmt=marker, markersize=4, label=label)
            axes.set(xscale="log", xlim=(edges[0] / 1.3, edges[1] * 1.3), title=title.partition(" (")[0])
            axes.set_xticks([edges[0], 1 / 4, 1, 4, edges[1]], ["≤1/16", "1/4", "1", "4", "≥16"])
            axes.minorticks_off()
        panels[0].set_yticks(range(len(designs)), [name_of(design) for design in designs])
        panels[0].set_ylim(len(designs) - 0.5, -0.5)
        figure.supxlabel("over the plain device, with 95% intervals; the baselines are shaded", fontsize=10)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)

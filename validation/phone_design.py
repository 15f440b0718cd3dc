"""Which PCM size, SLC policy and idle policy give this phone the best p99 for its energy and lifetime?

This is the answer of `kilnsim sweep phone-design --out DIR`, whose file is `configs/sweeps/phone-design.toml`. The device
is an aged `phone-ufs`, whose values are typical and not measured, under `phone-session`. Results are means of three seeds.
"""

import polars as pl

import kilnsim
from kilnsim.explore.studies.study import Study, on_all_cores
from kilnsim.explore.sweeps.designs import design_name
from kilnsim.report.drawing import rendered
from kilnsim.support.caching import cache_folder

P99, ENERGY, LIFE = "latency.all.p99_us", "energy.total_j", "lifetime.host_bytes_left"


def run(study: Study) -> None:
    if study.exact_only:
        return
    swept = kilnsim.sweep("phone-design", cache_folder() / "phone-design")  # so that a stopped study goes on
    study.add_plot("front", rendered(kilnsim.figures(swept)["pareto"], "png"))
    study.within("points without results", "exact", 0, swept.table.filter(pl.col("status") != "ok").height, 0)
    unranked = swept.designs.drop_nulls("why_unranked").to_dicts()
    study.notes += [
        f"{design_name(each, swept.varied)} is not ranked: {each['why_unranked']}." for each in unranked
    ]
    rows = [
        [
            design_name(design, swept.varied),
            "on the front" if design["pareto"] else "beaten" if design["feasible"] else "too short a life",
            f"{design[P99]:,.0f} ± {design[f'{P99}.margin']:,.0f}",
            f"{design[ENERGY]:.1f} ± {design[f'{ENERGY}.margin']:.1f}",
            design[LIFE] / 1e12,
        ]
        for design in swept.designs.filter(status="ok").drop_nulls([P99, ENERGY, LIFE]).sort(P99).to_dicts()
    ]
    study.table(
        "Every design, by its p99, with 95% intervals. The life wanted is 36.5 TB: 20 GB a day for five years.",
        ["design", "verdict", "p99 (us)", "energy (J)", "life (TB written)"],
        rows,
    )
    study.notes.append(
        "Energy differs mostly by how long idle work keeps the device awake. Life is projected from the wear in these "
        "three minutes; with `dheating` it counts on every heating that the flash allows."
    )
    explain_pcm(study)


def explain_pcm(study: Study) -> None:
    trials: dict[str, tuple[list[str], dict[str, str]]] = {
        "`metadata-nvm`, 16 MiB": (["metadata-nvm"], {}),
        "the same with 256 MiB, which never fills": (["metadata-nvm"], {"nvm.size": "256MiB"}),
        "`vflash+itex`, 256 MiB": (["vflash", "itex"], {"nvm.size": "256MiB"}),
        "the same with PCM that writes ten times as fast": (
            ["vflash", "itex"],
            {"nvm.size": "256MiB", "nvm.write_latency": "15ns"},
        ),
    }
    p99 = on_all_cores(lambda name: kilnsim.run("phone-ufs", "phone-session", *trials[name])[P99], trials)
    study.table(
        "Why PCM can raise p99, with one seed. A full tier without `nvm.headroom` makes room one flash program "
        "at a time, and this PCM writes at 427 MB/s, which is less than the eight dies do together.",
        ["design", "p99 (us)"],
        [[name, p99[name,]] for name in trials],
    )

"""Does the [phone study's](phone.md) main result hold on gem5's detailed CPUs, where each app has a core of its own?

That result is that an SLC buffer shortens a cold launch, alone and beside an install. Here the guest runs
[`launch-small`](../workloads/guest/launch-small.toml) on the study's saved devices of the first seed, once in QEMU and
once in gem5's `mobile` SoC with two cores. The launches are pinned to the big one and the install to the little one.
`KILNSIM_GEM5` names the gem5.
"""

import os
from pathlib import Path

from _used_phone import PLAIN, age, config_of, kept, run_in_qemu, with_seed

import kilnsim
from kilnsim.explore.studies.study import Study
from kilnsim.fullsystem.embed import Start
from kilnsim.fullsystem.gem5 import runner
from kilnsim.fullsystem.gem5.installation import Gem5, find_gem5
from kilnsim.fullsystem.gem5.machine import choose_machine
from kilnsim.fullsystem.gem5.process import machine_folder
from kilnsim.fullsystem.qemu.machine import Machine
from kilnsim.guest.workload import presets
from kilnsim.support.caching import digest_of
from kilnsim.support.outputs import scratch_folder

WORKLOAD, SCHEME, SEED = "launch-small", "slc-cache", 1
APPS = {"alone": "a launch alone", "by-install": "a launch beside an install", "install": "the install"}


def simulated(scheme: str, gem5: Gem5 | None) -> Path:
    """The run's folder. It is in QEMU, if there is no `gem5`."""
    config = config_of(scheme)

    def make(folder: Path) -> None:
        with scratch_folder() as scratch:
            age(scheme, SEED, saved := scratch / "aged")
            start = Start(state=saved, seed=SEED)
            if gem5:
                machine = choose_machine(config, soc="mobile", cpus=2)
                wanted = runner.Run(config, gem5, machine, start, verify=True, out=folder)
                runner.run_guest(wanted, with_seed(WORKLOAD, SEED, folder))
            else:
                run_in_qemu(scheme, WORKLOAD, start, Machine(), folder)

    adapter = [*machine_folder().glob("*.py"), *machine_folder().parent.glob("kilnsim_ssd.*")]
    files = digest_of([presets()[WORKLOAD], *sorted(adapter if gem5 else [])])
    return kept(f"small-{scheme}", [config.settings, gem5 and gem5.version, files], make)


def times_ms(result: kilnsim.Result) -> dict[str, float]:
    busy = {app["name"]: 1e3 * app["busy_s"] for app in result["guest.apps"]}
    return busy | {launch["app"]: 1e3 * launch["time_s"] for launch in result["guest.launches"]}


def run(study: Study) -> None:
    if study.exact_only:
        return
    if "KILNSIM_GEM5" not in os.environ:
        study.lacks = "KILNSIM_GEM5, which names a built gem5"
        return
    hosts = {"QEMU": None, "gem5": find_gem5(Path(os.environ["KILNSIM_GEM5"]))}
    report(study, {name: [simulated(each, gem5) for each in (PLAIN, SCHEME)] for name, gem5 in hosts.items()})


def report(study: Study, folders: dict[str, list[Path]]) -> None:
    """`folders` has the plain device's and the scheme's, for each host."""
    results = {host: [kilnsim.Result.load(folder) for folder in pair] for host, pair in folders.items()}
    wrong = sum(result["verify.mismatches"] for pair in results.values() for result in pair)
    study.within("reads that returned the wrong data", "exact", 0, wrong, 0)
    rows: list[list[str | float | None]] = []
    for app, title in APPS.items():
        for host, pair in results.items():
            plain, buffered = (times_ms(result)[app] for result in pair)
            saving = 100 * (1 - buffered / plain)
            rows.append([title, host, f"{plain:.2f}", f"{buffered:.2f}", f"{-saving:+.1f}%"])
            if host == "gem5":
                claim = f"in gem5, `{SCHEME}` shortens {title} (%)"
                study.above_zero(claim, None, [round(saving, 1)])
    guest = results["gem5"][0]["guest"]
    study.table(
        f"gem5 {guest['gem5_version']}, Linux {guest['kernel']}, {guest['instructions'] / 1e6:,.0f} million "
        "instructions in the plain run. Times in ms. Each is of one run, so they have no intervals.",
        ["app", "in", PLAIN, SCHEME, "change"],
        rows,
    )

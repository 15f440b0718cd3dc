"""Cuts the power at seeded instants, and checks every unit after each mount. Usage: power_cuts.py [CUTS]

It fails if flushed data is lost or foreign data appears, and also if some mapping or scheme was never caught at work.
"""

import random
import sys
import warnings
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import kilnsim
from kilnsim.explore.studies.study import on_all_cores
from kilnsim.results.result import Result


class Part(NamedTuple):
    """A mapping or a scheme, with the keys that make it act within seconds on a small device."""

    schemes: list[str]
    acts: str
    """The figure that is above 0 once it has."""
    keys: dict[str, Any] = {}  # noqa: RUF012
    mappings: tuple[str, ...] = ()
    """Those that it works with, if not all."""
    device: str = "ideal"


def scheme(name: str, keys: dict[str, Any] | None = None, mappings: tuple[str, ...] = ()) -> Part:
    return Part([name], f"schemes.{name}.actions", keys or {}, mappings)


SMALL = {
    "nand.channels": 2,
    "nand.planes_per_die": 2,
    "nand.blocks_per_plane": 96,
    "nand.pages_per_block": 24,
    "nand.page_size": "8KiB",
    "ftl.mapping_unit": "4KiB",
    "ftl.spare": 0.35,
}
PAGED = ("page", "dftl", "mapping-cache")
CACHED = ("mapping-cache",)
RAM, NVM = {"ram.size": "256KiB"}, {"nvm.size": "128KiB"}
WORN = {"nand.endurance": 100, "nand.initial_wear": 0.99}
BOOSTER = {"writebooster.size": "4MiB", "writebooster.user_space": "reduce"}
PARITY = {"ftl.allocation": "superblock", "ftl.parity_stripe": 7}
PHONE = {
    "nand.blocks_per_plane": 48,
    "nand.pages_per_block": 12,
    "nand.first_pass": 0.3,
    "ftl.spare": 0.45,
    "ftl.parity_stripe": 15,
    "refresh.period": "2s",
    "read_reclaim.reads": 200,
    "hpb.activation_threshold": 1,
}

MAPPINGS = {
    "page": Part([], "nand.programs"),
    "dftl": Part(["dftl"], "nand.programs"),
    "mapping-cache": Part(
        ["mapping-cache"], "schemes.dftl.actions", {"dftl.cache_size": "8KiB", "dftl.log_size": "256B"}
    ),
    "bast": scheme("bast"),
    "nftl": scheme("nftl"),
    "ipl": scheme("ipl"),
    "pram-log": scheme("pram-log"),
}
SCHEMES = {
    "dheating": scheme("dheating", WORN | {"healing.time": "5ms", "dheating.counter_bits": 4}),
    "swl": scheme("swl", {"swl.threshold": 2, "swl.blocks_per_flag": 8}),
    "itex": scheme("itex"),
    "vflash": scheme("vflash", NVM | {"vflash.period": "1s", "vflash.periods": 2}),
    "lrfu": scheme("lrfu", NVM),
    "metadata-nvm": scheme("metadata-nvm", NVM),
    "two-pass": Part([], "nand.programs", {"nand.first_pass": 0.3}),
    "slc-cache": scheme("slc-cache", mappings=PAGED),
    "flexfs": scheme("flexfs", mappings=PAGED),
    "dac": scheme("dac", mappings=PAGED),
    "dac-ram": Part(["dac-ram"], "ram.unit_writes", RAM, PAGED),
    "lfss": scheme("lfss", RAM, PAGED),
    "jffs": Part(["jffs"], "cleaning.victims", mappings=PAGED),
    "hpb": scheme("hpb", {"host.interface": "ufs", "hpb.activation_threshold": 1}, CACHED),
    "hmb": scheme("hmb", {"host.interface": "nvme", "hmb.size": "16KiB"}, CACHED),
    "writebooster": scheme("writebooster", BOOSTER, PAGED),
    "parity": Part([], "nand.bytes_programmed_by_cause.parity", PARITY, PAGED),
    "refresh": Part([], "nand.bytes_programmed_by_cause.refresh", {"refresh.period": "500ms"}, PAGED),
    "read-reclaim": Part(
        [], "nand.bytes_programmed_by_cause.read_reclaim", {"read_reclaim.reads": 20}, PAGED
    ),
    "phone-ufs4": Part(["hpb"], "schemes.writebooster.actions", PHONE | BOOSTER, CACHED, "phone-ufs4"),
}
FLOWS = [
    {
        "pattern": "zipf",
        "size": ["512B", "4KiB", "32KiB"],
        "read_fraction": 0.2,
        "discard_fraction": 0.01,
        "flush_every": 20,
        "queue_depth": 8,
        "period": "1300ms",
        "period_requests": 300,
        "duration": "3s",
    },
    {
        "size": "4KiB",
        "kind": "metadata",
        "fua_fraction": 0.5,
        "queue_depth": 1,
        "period": "1300ms",
        "period_requests": 50,
        "duration": "3s",
    },
]
COLUMNS = {
    "cuts": "cuts",
    "at_work": "at work",
    "interrupted_programs": "programs",
    "interrupted_erases": "erases",
    "unfinished_merges": "merges",
    "used_checkpoint": "checkpoints",
    "unflushed_units_lost": "unflushed",
    "flushed_units_lost": "flushed",
    "units_with_foreign_data": "foreign",
}
Tally = dict[str, Counter[str]]


def draw(seed: int) -> tuple[str, str]:
    """The schemes take turns, and so do the mappings under each."""
    turn, place = divmod(seed, len(SCHEMES))
    name = list(SCHEMES)[place]
    mappings = SCHEMES[name].mappings or tuple(MAPPINGS)
    return mappings[(turn + place) % len(mappings)], name


def run(seed: int) -> Result:
    draws = random.Random(seed)
    mapping, name = draw(seed)
    below, above = MAPPINGS[mapping], SCHEMES[name]
    keys: dict[str, Any] = {}
    if above.device == "ideal":
        keys = SMALL | {
            "nand.cell": draws.choice(["mlc", "tlc", "qlc"]),
            "cache.size": draws.choice(["0B", "256KiB"]),
        }
    keys["recovery.method"] = draws.choice(["scan", "checkpoint"] if mapping in PAGED else ["scan"])
    if keys["recovery.method"] == "checkpoint":
        keys["recovery.interval"] = "50ms"
    # A burst takes from 10 ms to more than its period, so the time from its start is drawn on a log scale.
    instant = 1300 * draws.randrange(3) + 1300 ** draws.random()
    warnings.filterwarnings("ignore", "under this skew")  # the rates are of no interest here
    return kilnsim.run(
        above.device,
        {"precondition": "steady", "fill": draws.choice([0.5, 0.9, 1]), "flow": FLOWS},
        below.schemes + above.schemes,
        keys | below.keys | above.keys,
        seed=seed,
        verify=True,
        power_cut=f"{instant:.6f}ms",
    )


def cut(seed: int) -> Tally:
    """A cut catches a part at work if the part has acted, and a program or an erase has reached the cells."""
    result = run(seed)
    figures = result["power_loss"] | result["power_loss.mount"]
    counts = Counter({key: int(figures.get(key, 0)) for key in COLUMNS} | {"cuts": 1})
    interrupts = counts["interrupted_programs"] + counts["interrupted_erases"] > 0
    parts = {name: (MAPPINGS | SCHEMES)[name] for name in draw(seed)}
    caught = {name: interrupts and result[part.acts] > 0 for name, part in parts.items()} | {
        "all": interrupts
    }
    return {name: counts + Counter(at_work=int(at_work)) for name, at_work in caught.items()}


def tally(cuts: int) -> Tally:
    totals: Tally = defaultdict(Counter)
    for (seed,), of_cut in on_all_cores(cut, range(cuts)).items():
        if of_cut["all"]["flushed_units_lost"] or of_cut["all"]["units_with_foreign_data"]:
            print(f"seed {seed} broke a promise:", *draw(seed), file=sys.stderr)
        for name, counts in of_cut.items():
            totals[name].update(counts)
    return {name: totals[name] for name in (*MAPPINGS, *SCHEMES, "all")}


def faults(totals: Tally) -> list[str]:
    broken = [key for key in ("flushed_units_lost", "units_with_foreign_data") if totals["all"][key]]
    return [f"{totals['all'][key]:,} {key.replace('_', ' ')}" for key in broken] + [
        f"no cut caught {name} at work" for name, counts in totals.items() if not counts["at_work"]
    ]


def main(cuts: int) -> int:
    totals = tally(cuts)
    print(" " * 14, *(f"{title:>11}" for title in COLUMNS.values()))
    for name, counts in totals.items():
        print(f"{name:14}", *(f"{counts[key]:11,}" for key in COLUMNS))
    for fault in faults(totals):
        print("FAILED:", fault, file=sys.stderr)
    return 1 if faults(totals) else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))

"""Two flows share a drive: how much each is slowed down against running alone, under three schedulers."""

from pathlib import Path
from typing import Any, NamedTuple

import kilnsim
from kilnsim.results.fairness import fairness

HERE = Path(__file__).parent
SCHEDULERS = ("priority", "fifo", "flin")

Keys = dict[str, Any]


class Case(NamedTuple):
    first: Keys
    second: Keys
    device: Keys | None = None
    precondition: str = "full"
    duration: str = "1s"


def reader(**keys: Any) -> Keys:
    return {"read_fraction": 1, "size": "8KiB", **keys}


def writer(**keys: Any) -> Keys:
    return {"read_fraction": 0, "size": "8KiB", "cache": "off", **keys}


CASES = {
    "light reader, deep reader": Case(reader(rate=2000), reader(queue_depth=256)),
    "readers at 20,000 and 100,000 a second": Case(reader(rate=20_000), reader(rate=100_000)),
    "readers at depths 8 and 256": Case(reader(queue_depth=8), reader(queue_depth=256)),
    "readers, both at depth 64": Case(reader(queue_depth=64), reader(queue_depth=64)),
    "sequential reader of 256 KiB, random reader": Case(
        reader(pattern="sequential", size="256KiB", rate=500), reader(queue_depth=128)
    ),
    "reader and writer, both at depth 64": Case(reader(queue_depth=64), writer(queue_depth=64)),
    "light reader, deep writer": Case(reader(rate=2000), writer(queue_depth=256)),
    "writers at depths 2 and 256": Case(writer(queue_depth=2), writer(queue_depth=256)),
    "the same, with programs in order": Case(
        writer(queue_depth=2), writer(queue_depth=256), {"nand.reorder_programs": False}
    ),
    "light reader, writer under GC": Case(
        reader(rate=2000), writer(queue_depth=64), {"ftl.cleaning_priority": "equal"}, "steady", "10s"
    ),
    "the same, with GC first": Case(
        reader(rate=2000), writer(queue_depth=64), {"ftl.cleaning_priority": "high"}, "steady", "10s"
    ),
}


def run(case: Case, scheduler: str, slowdown: str | None = None) -> kilnsim.Result:
    """Each flow has its own half of the addresses."""
    flows = [
        {**keys, "offset": f"{50 * each}%", "span": "50%", "duration": case.duration, "seed": each}
        for each, keys in enumerate((case.first, case.second))
    ]
    result = kilnsim.run(
        HERE / "drive.toml",
        {"precondition": case.precondition, "flow": flows},
        overrides={"nand.scheduler": scheduler, **(case.device or {})},
        plugins=[HERE / "flin.cpp"] if scheduler == "flin" else [],
        slowdown=slowdown,
    )
    if result["host.overloaded"]:
        raise SystemExit("the drive cannot keep up with these flows, so their latencies mean nothing")
    return result


def slowdowns(case: Case) -> dict[str, list[float]]:
    """All schedulers are measured against the same runs alone, under the default one."""
    default, *others = SCHEDULERS
    flows = run(case, default, slowdown="flows").flows
    alone = flows["slowdown_basis.alone_mean_us"]
    return {
        default: flows["slowdown"].to_list(),
        **{each: (run(case, each).flows["latency.all.mean_us"] / alone).to_list() for each in others},
    }


def main() -> None:
    print("| flows |", " | ".join(SCHEDULERS), "|")
    for name, case in CASES.items():
        cells = (
            f"{each[0]:.2f}, {each[1]:.2f} (**{fairness(each):.2f}**)" for each in slowdowns(case).values()
        )
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

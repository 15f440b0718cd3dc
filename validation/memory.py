"""The banked memory model against NVMain and Ramulator, on single, sequential and random patterns.

Two artefacts are taken out of their results. NVMain starts with its activation window full, which delays a pattern
that begins at time 0 by 19 cycles. Ramulator counts a write as finished when its command goes, so CWL and the burst are
added. NVMain's closing of a row after four hits is part of its configuration, and so of ours. Random patterns are our own
draws from the same distribution, uniform over 1 GiB, as the mean of three seeds.
"""

import random
import re
import statistics
import tomllib
from pathlib import Path
from typing import Any

import kilnsim
from kilnsim.config.documents import locate, read_toml
from kilnsim.config.memory.nvmain_config import banked_keys
from kilnsim.explore.studies.study import SEEDS, Study

PUBLISHED = tomllib.loads(Path(__file__).with_name("memory_cases.toml").read_text(encoding="utf-8"))
SIZES = {"64B": 64, "512B": 512, "4KiB": 4096, "16KiB": 16384}
NVMAIN_START_NS = 19 * 2.5


def accesses(pattern: str, seed: int) -> list[tuple[int, int, int, bool]]:
    """From a name such as seq_read_4KiB or rand_mixed_256x64B."""
    order, operation, count, size = re.findall(r"(\w+?_)??(read|write|mixed)_(?:(\d+)x)?(\w+)", pattern)[0]
    draws = random.Random(seed)
    if not count:
        return [(0, 0, SIZES[size], operation == "write")]
    writes = [
        operation == "write" or (operation == "mixed" and index % 2 == 1) for index in range(int(count))
    ]
    draws.shuffle(writes)
    gap_ns = 2000 if order == "spaced_" else 0
    return [
        (gap_ns * (index + 1), draws.randrange(0, 1 << 30, SIZES[size]), SIZES[size], is_write)
        for index, is_write in enumerate(writes)
    ]


def measure(keys: dict[str, Any], pattern: str) -> tuple[float, float]:
    runs = [kilnsim.time_memory(keys, accesses(pattern, seed)) for seed in SEEDS]
    return statistics.fmean(max(run.ends_ns) for run in runs), statistics.fmean(
        1e9 * run.energy_j for run in runs
    )


def time_bar(pattern: str) -> float:
    return 0.2 if pattern.startswith("rand") else 0.1


def run(study: Study) -> None:
    for name, memory in PUBLISHED["nvmain"]["memories"].items():
        keys = banked_keys(PUBLISHED["nvmain"]["common"] | memory["keys"])
        for pattern, (published_ns, published_nj) in memory["patterns"].items():
            time_ns, energy_nj = measure(keys, pattern)
            published_ns -= 0 if pattern.startswith("spaced") else NVMAIN_START_NS
            study.within(f"NVMain's {name}, {pattern}, ns", "exact", published_ns, time_ns, time_bar(pattern))
            study.within(f"NVMain's {name}, {pattern}, nJ", "exact", published_nj, energy_nj, 0.05)
    for name, memory in PUBLISHED["ramulator"].items():
        keys = read_toml(locate(memory["preset"], "scheme"))["dram"] | memory["keys"]
        write_ns = (keys["t_cwd"] + keys["t_burst"]) * 1000 / float(keys["clock"].removesuffix("MHz"))
        for pattern, published_ns in memory["patterns"].items():
            published_ns += write_ns if "write" in pattern else 0
            study.within(
                f"Ramulator's {name}, {pattern}, ns",
                "exact",
                published_ns,
                measure(keys, pattern)[0],
                time_bar(pattern),
            )
    if not study.exact_only:
        plot(study)


def plot(study: Study) -> None:
    with study.plot("agreement") as figure:
        axes = figure.subplots()
        for peer in ("NVMain", "Ramulator"):
            points = [
                (each.published, each.measured)
                for each in study.claims
                if each.published and each.claim.startswith(peer) and each.claim.endswith("ns")
            ]
            axes.plot(
                [theirs for theirs, _ in points],
                [100 * (ours / theirs - 1) for theirs, ours in points],
                "o",
                label=peer,
                alpha=0.6,
            )
        axes.axhspan(-10, 10, color="0.9", zorder=0)
        axes.set(xlabel="their completion time (ns)", ylabel="ours above theirs (%)", xscale="log")
        axes.legend()

"""Table 4.5 of the thesis, from the counts of its Tables 4.3 and 4.4."""

import re
import shutil
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from _virtual_phone import BLOCK, DEVICE, ROWS, SCHEME

import kilnsim
from kilnsim.explore.studies.study import Study
from kilnsim.support.outputs import scratch_folder
from kilnsim.support.tools import call

PAGES = 8
"""Of metadata, and of files, over which a row's requests go round."""


def new_ext4(image: Path) -> tuple[int, int]:
    """Where dumpe2fs has the inode table, and the free blocks."""
    call("mke2fs", "-q", "-t", "ext4", "-b", str(BLOCK), "-N", "16384", "-I", "256", image, "64M")
    dump = call("dumpe2fs", image)
    table, free = re.findall(r"(?:Inode table at|  Free blocks:) (\d+)-", dump)
    return int(table) * BLOCK, int(free) * BLOCK


def saving(row: dict[str, Any], image: Path, table: int, free: int) -> float:
    size = 512 * round(2 * row["mean_kib"])

    def requests(op: str, start: int, count: int) -> pl.DataFrame:
        pages = start // size + 1 + np.arange(count) % PAGES
        return pl.DataFrame({"op": op, "offset": pages * size, "size": size})

    trace = pl.concat(
        requests(op, start, count)
        for op in ("write", "read")
        for start, count in ((table, row[f"pcm_{op}s"]), (free, row[f"{op}s"] - row[f"pcm_{op}s"]))
    )
    workload = {"flow": [{"trace": trace, "image": str(image)}]}
    keys = {"nand.page_size": f"{size}B", "nand.pages_per_block": 64, "ftl.spare": 0.9}
    keys |= {"energy.read": f"{1.5 * size}nJ", "energy.program": f"{17 * size}nJ"}
    nvm = SCHEME | {"nvm.size": f"{2 * PAGES * size}B"}
    plain = kilnsim.run(DEVICE, workload, [], keys, untimed=True)
    placed = kilnsim.run(DEVICE, workload, ["metadata-nvm"], keys | nvm, untimed=True)
    return float(100 * (1 - placed["energy.total_j"] / plain["energy.total_j"]))


def check_energy(study: Study) -> None:
    if not (shutil.which("mke2fs") and shutil.which("dumpe2fs")):
        study.notes.append("Left out, for lack of mke2fs and dumpe2fs: Table 4.5's energies.")
        return
    with scratch_folder() as scratch:
        places = new_ext4(image := scratch / "disk.img")
        measured = [saving(row, image, *places) for row in ROWS.iter_rows(named=True)]
    savings = ROWS.with_columns(
        published=100 * (1 - pl.col("scheme_mj") / pl.col("baseline_mj")), measured=pl.Series(measured)
    )
    worst = savings.sort((pl.col("measured") - pl.col("published")).abs()).row(-1, named=True)
    claims = [
        ("mean for one guest", 44.99, statistics.fmean(savings.filter(guests=1)["measured"])),
        ("farthest of the 33 rows", round(worst["published"], 2), worst["measured"]),
    ]
    for name, theirs, ours in claims:
        claim = f"energy saved on the thesis's counts, {name}, %"
        study.judge(claim, "exact", theirs, ours, holds=abs(ours - theirs) <= 1.5, bar="within 1.5 points")
    if study.exact_only:
        return
    study.notes.append(
        "**The energy claims** check only the accounting, since their mix is the thesis's own. Each row of Tables 4.3 "
        "and 4.4 is replayed untagged on a new ext4 image. Its PCM requests go to the inode table and the others to "
        "free blocks, and the identifier tells them apart. A request is one page of the row's mean size, charged by the "
        "byte. Table 4.5's energies are 4.0 times what its own J/GB give, so only the savings are compared."
    )
    with study.plot("energy", (5, 4.5)) as figure:
        axes = figure.subplots()
        axes.axline((30, 30), slope=1, color="0.8")
        for count in (1, 2, 3):
            part = savings.filter(guests=count)
            axes.plot(part["published"], part["measured"], "o", label=f"{count} guest(s)", fillstyle="none")
        axes.set(xlabel="energy saved in Table 4.5 (%)", ylabel="measured (%)")
        axes.legend()

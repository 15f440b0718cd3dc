"""Devices that are quicker to age and to fill, and give the same rates and latencies."""

from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import dials_of

_BLOCKS = 100


def with_fewer_blocks(bench: Bench) -> Bench:
    """The blocks that are kept free stay as many, and data and any SLC cache keep their shares of the rest."""
    device = bench.resolved()
    blocks = int(device["nand.blocks_per_plane"])
    if blocks <= _BLOCKS or device["ftl.mapping"] != "page":
        return bench
    kept = int(device["ftl.cleaning_threshold"])
    if 4 * kept > _BLOCKS:
        return bench
    scale = (_BLOCKS - kept) / (blocks - kept)
    data = (1 - float(device["ftl.spare"])) * blocks * scale
    settings = {"nand.blocks_per_plane": str(_BLOCKS), "ftl.spare": f"{1 - data / _BLOCKS:.6f}"}
    for buffer in dials_of(["writebooster.size", "slc_cache.size"], bench):
        if not device[buffer.key].endswith("%"):
            settings |= buffer.settings(scale)
    return bench.changed(settings)


def for_reading(bench: Bench) -> Bench:
    """Reads of a full drive depend on the dies and the channels, and not on the blocks."""
    device = bench.resolved()
    if device["ftl.mapping"] != "page":
        return bench
    pages = min(int(device["nand.pages_per_block"]), 6 * int(device["nand.pages_per_program"]))
    return with_fewer_blocks(bench).changed(
        {"nand.pages_per_block": str(pages), "ftl.spare": "0.5", "ftl.cell_mode": "native"}
    )

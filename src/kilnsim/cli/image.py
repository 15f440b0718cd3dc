"""`kilnsim image`."""

import json
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Option
from kilnsim.results.text import table


def image(
    file: Annotated[Path, Argument(metavar="FILE", help="A raw or qcow2 disk image, partitioned or not.")],
    guest: Annotated[
        str | None,
        Option(metavar="PATH", help="Look inside this virtual machine's image, which is a file in FILE."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show where the metadata of an image's ext2, ext3 or ext4 file systems is."""
    from kilnsim.traces.images.ext import open_image

    opened = open_image(file, guest)
    if as_json:
        described = [
            {
                "start": each.start,
                "block_size": each.block_size,
                "groups": len(each.inode_tables),
                "metadata": each.metadata,
            }
            for each in opened.file_systems
        ]
        print(json.dumps({"size": opened.disk.size, "file_systems": described}))
        return
    rows = [
        [
            f"{value:,}"
            for value in (
                each.start,
                each.block_size,
                len(each.inode_tables),
                len(each.metadata),
                sum(size for _, size in each.metadata),
            )
        ]
        for each in opened.file_systems
    ]
    print(
        *table([["starts at byte", "block size", "groups", "metadata runs", "metadata bytes"], *rows]),
        sep="\n",
    )

"""Where blocks lie. Their numbers stripe over channels, then dies, then planes."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Geometry(NamedTuple):
    """How many of each there are in the whole device."""

    channels: int
    dies: int
    planes: int
    blocks: int

    @classmethod
    def of(cls, resolved: Mapping[str, str]) -> "Geometry":
        keys = ("channels", "dies_per_channel", "planes_per_die", "blocks_per_plane")
        channels, dies, planes, blocks = (int(float(resolved[f"nand.{key}"])) for key in keys)
        return cls(channels, channels * dies, channels * dies * planes, channels * dies * planes * blocks)

    def every_block(self, worn: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
        """From a table that may leave out the blocks that are as new."""
        rows = self.blocks // self.planes
        table: dict[str, list[Any]] = {
            "block": list(range(self.blocks)),
            "channel": [plane % self.channels for plane in range(self.planes)] * rows,
            "die": [plane % self.dies for plane in range(self.planes)] * rows,
            "plane": [plane // self.dies for plane in range(self.planes)] * rows,
        }
        for name, as_new in (("erases", 0), ("heatings", 0), ("state", "good")):
            column = table[name] = [as_new] * self.blocks
            for block, value in zip(worn["block"], worn[name], strict=True):
                column[block] = value
        return table

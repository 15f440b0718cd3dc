"""ftl.cleaning: the victim of garbage collection."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Flash(NamedTuple):
    units_per_block: int
    planes: int
    blocks_per_plane: int
    seed: int


@dataclass(frozen=True)
class Blocks:
    """A plane's full blocks that garbage collection could free space in, the longest unchanged first.

    Sizes are in mapping units, and ages in the units that the host has since written to the plane.
    """

    plane: int
    number: "NDArray[np.int64]"
    valid: "NDArray[np.int64]"
    stale: "NDArray[np.int64]"
    erases: "NDArray[np.int64]"
    age: "NDArray[np.int64]"
    """Since it was filled."""
    unchanged_for: "NDArray[np.int64]"
    """Since it was filled, or one of its units became stale."""

    def __len__(self) -> int:
        return len(self.number)


class CleaningPolicy(ABC):
    def start(self, flash: Flash) -> None:
        """Called once, before anything else."""

    @abstractmethod
    def pick(self, blocks: Blocks) -> SupportsIndex:
        """The victim's position in `blocks`. It may be asked for a block that is then not collected yet."""

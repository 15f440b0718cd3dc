"""nand.scheduler: which operation a die runs next."""

from abc import ABC, abstractmethod
from typing import NamedTuple, SupportsIndex


class Dies(NamedTuple):
    dies: int
    planes_per_die: int
    overtake_limit: int | None
    """nand.overtake_limit, for the policy to honour. None for no limit."""
    seed: int


class Operation(NamedTuple):
    """It is ready: all that must come before it has ended."""

    ticket: int
    """Its own number. An older operation has a lower one."""
    kind: str
    """read, program, erase or maintenance."""
    cause: str
    """Such as host, or cleaning for GC, as in the result's nand.bytes_programmed_by_cause."""
    is_host_read: bool
    """A read that is not background work, so that a request may be waiting for it."""
    flow: int | None
    """Its place in the workload, from 0. None for the device's own work."""
    priority: int
    """A flow's low, medium, high and urgent are 1 to 4. The device's own work may also have 0 or 5."""
    plane: int
    block: int
    page: int
    size: int
    """Bytes over the channel."""
    array_ns: int
    """Its tR, tPROG or tBERS."""
    ready_ns: int
    """When it joined the queue."""


class Queue(NamedTuple):
    die: int
    time_ns: int
    operations: list[Operation]
    """The oldest first."""
    is_suspended: bool
    """A program or an erase is suspended, so `pick` is offered only the host's reads. False in `started`."""


class SchedulingPolicy(ABC):
    def start(self, dies: Dies) -> None:
        """Called once, before anything else."""

    def lane_for(self, operation: Operation) -> SupportsIndex:
        """From 0 to 63. Only operations of one lane join in a multi-plane command.

        It is asked as an operation becomes ready, and again if its priority rises or a read is retried.
        """
        return 0 if operation.is_host_read else 1

    @abstractmethod
    def pick(self, queue: Queue) -> Operation:
        """One of `queue.operations`, which has at least one. Only `started` says that the answer was used."""

    def started(self, queue: Queue, command: list[Operation], duration_ns: int) -> None:
        """These have left the queue, the picked one first, and hold the die for about so long."""

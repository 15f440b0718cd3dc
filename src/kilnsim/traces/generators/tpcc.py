"""The reads and the log records that leave a database's buffer pool under TPC-C (Sun et al., 2010)."""

import random
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from kilnsim.traces.generators import Meaning, check_ranges
from kilnsim.traces.generators.tpcc_database import Database
from kilnsim.traces.generators.tpcc_pages import PAGE, Accesses, Pages
from kilnsim.traces.generators.tpcc_pool import BufferPool

MEANINGS = {
    "transactions": Meaning(
        "The number of TPC-C transactions. A tenth as many come first, to fill the pool, and are left out.",
        1,
        10**7,
    ),
    "pool": Meaning("The buffer pool, as a share of the database. The paper's is 0.02 to 0.1.", 0, 1),
    "log_buffer": Meaning(
        "The bytes of log records that a page in the pool holds before they are written.", 1, 2**20
    ),
    "warehouses": Meaning("The number of warehouses in the database.", 1, 100),
    "scale": Meaning("The share of TPC-C's items and customers that the database has.", 0.0001, 1),
    "seed": Meaning("The seed of the database's contents and of its transactions."),
}


@dataclass(frozen=True)
class Plan:
    transactions: int = 10_000
    pool: float = 0.04
    log_buffer: int = 512
    warehouses: int = 1
    scale: float = 1.0
    seed: int = 1

    def requests(self, folder: Path) -> pl.DataFrame:
        check_ranges("tpcc", self)
        pages, warm_up, accesses = _page_accesses(self.warehouses, self.scale, self.transactions, self.seed)
        return BufferPool(max(1, round(self.pool * pages)), self.log_buffer).serve(accesses, warm_up)


@lru_cache(maxsize=1)  # pools of several sizes share one run of the database
def _page_accesses(warehouses: int, scale: float, transactions: int, seed: int) -> tuple[int, int, Accesses]:
    """The loaded database's pages, how many of the accesses only fill the pool, and the accesses."""
    file = Pages()
    with file.connected() as connection:
        database = Database(connection, warehouses, scale, random.Random(seed))
        database.load()
        loaded = len(file.content) // PAGE
        recorder = file.record()
        for transaction in range(-(transactions // 10), transactions):
            if transaction == 0:
                warm_up = len(recorder)
            connection.release_memory()  # so that SQLite's own cache hides no read from the pool
            database.transact()
    return loaded, warm_up, recorder.accesses()

"""Two like days of a phone, composed from real captures, and what a design makes of the second."""

import json
import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

import kilnsim
from kilnsim.config.device import configure
from kilnsim.explore.intervals import mean_and_margin
from kilnsim.fullsystem.embed import library
from kilnsim.support.caching import cached, digest_of
from kilnsim.traces.trace import read_trace

DEVICE = "phone-ufs"
HOUR_NS, LONGEST_PAUSE_NS = 3600 * 10**9, 10 * 10**9
SETTINGS: dict[str, dict[str, object]] = {"lrfu": {"nvm.idle_free": 0.5}, "lfss": {"recovery.method": "scan"}}

Design = tuple[str, ...]
"""Its schemes, each with its SETTINGS."""
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Phone:
    name: str
    captures: tuple[Path, ...]


@cache
def session(capture: Path) -> pl.DataFrame:
    """From time 0, with long pauses cut, and all of it counted as one app's."""
    with warnings.catch_warnings(action="ignore", category=kilnsim.KilnsimWarning):  # of clocks that jump
        requests = pl.concat(read_trace(capture)).sort("time_ns", maintain_order=True)
    cut = (pl.col("time_ns").diff().fill_null(0) - LONGEST_PAUSE_NS).clip(0).cum_sum() + pl.col(
        "time_ns"
    ).min()
    is_checkpoint = pl.col("app").str.starts_with("f2fs_ckpt").fill_null(value=False)
    return requests.select(
        pl.col("time_ns", "complete_ns") - cut,
        *("op", "offset", "size"),
        kind=pl.when(is_checkpoint).then(pl.lit("metadata")).otherwise(pl.lit("data")),
        app=pl.lit(capture.name.partition(".")[0]),
    )


def day(phone: Phone, seed: int) -> pl.DataFrame:
    """The captures in a random order, each at the next full hour."""
    sessions, hour = [], 0
    for capture in random.Random(seed).sample(phone.captures, len(phone.captures)):
        sessions.append(later(session(capture), hour))
        hour = sessions[-1].select(pl.col("time_ns").max()).item() // HOUR_NS + 1
    if hour > 24:
        raise kilnsim.InputError(f"the captures of the {phone.name} take more than a day")
    return pl.concat(sessions)


def later(requests: pl.DataFrame, hours: int) -> pl.DataFrame:
    return requests.with_columns(pl.col("time_ns", "complete_ns") + hours * HOUR_NS)


def waiting_s(requests: pl.DataFrame) -> float:
    """The time in which at least one was outstanding."""
    covered = pl.col("completed_ns").cum_max().shift(fill_value=0)
    added = pl.col("completed_ns") - pl.max_horizontal("arrival_ns", covered)
    times = requests.select("arrival_ns", "completed_ns").cast(pl.Int64).sort("arrival_ns")
    return float(times.select(added.clip(0).sum()).item()) / 1e9


def with_interval(values: Sequence[float]) -> str:
    mean, margin = mean_and_margin(values)
    digits = 0 if mean >= 100 else 1 if mean >= 10 else 2
    return f"{mean:,.{digits}f} ± {margin:,.{digits}f}"


def settings_of(design: Design) -> dict[str, object]:
    return {key: value for scheme in design for key, value in SETTINGS.get(scheme, {}).items()}


def simulate(design: Design, phone: Phone, fill: float, seed: int) -> kilnsim.Result:
    first = day(phone, seed)
    return kilnsim.run(
        DEVICE,
        pl.concat([first, later(first, 24)]),
        design,
        settings_of(design),
        precondition="used",
        fill=fill,
        warmup_requests=first.height,
        seed=seed,
        log_requests=True,
        verify=seed == 1,
    )


def figures(design: Design, phone: Phone, fill: float, seed: int) -> Figures:
    """They stay in the cache for as long as nothing that the run depends on changes."""

    def make(folder: Path) -> None:
        result = simulate(design, phone, fill, seed)
        life = result["lifetime.host_bytes_left"]
        found = {
            "read_p99_us": result["latency.read.p99_us"],
            "write_p99_us": result["latency.write.p99_us"],
            "waiting_s": waiting_s(result.requests),
            "energy_j": result["energy.total_j"] - result["energy.sleep_j"],
            "life_tb": life and life / 1e12,
            "checked_reads": result["verify.reads_checked"] if seed == 1 else None,
            "wrong_reads": result["verify.mismatches"] if seed == 1 else None,
        }
        (folder / "figures.json").write_text(json.dumps(found))

    facts = map(str, [configure(DEVICE, design, settings_of(design)).settings, fill, seed])
    digest = digest_of([library(), Path(__file__), *phone.captures], facts)
    found: Figures = json.loads((cached(f"phone-days/{digest}", make) / "figures.json").read_bytes())
    return found

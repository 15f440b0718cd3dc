"""Reads fio's results: its own JSON, or a table with a row for each job."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kilnsim.calibrate.fio_json import (
    PATTERNS,
    LeftOutError,
    final_reports,
    groups_of,
    have_groups_overlapped,
)
from kilnsim.errors import InputError, about, warn
from kilnsim.support.batch import MAX_REQUEST_BYTES
from kilnsim.traces.columns import SECTOR
from kilnsim.traces.fields import Field, byte_count, text, whole
from kilnsim.traces.headings import heading_key
from kilnsim.traces.source import Source
from kilnsim.traces.table import Table, TableReader

_DEEPEST = 65536


@dataclass(frozen=True)
class Job:
    pattern: str
    read_fraction: float
    size: int
    depth: int
    iops: float

    def __post_init__(self) -> None:
        if not 0 < self.size <= MAX_REQUEST_BYTES or self.size % SECTOR:
            raise InputError(f"requests of {self.size} bytes: give bytes, in whole sectors of {SECTOR}")
        if not 0 < self.depth <= _DEEPEST:
            raise InputError(f"the queue depth is {self.depth}: give 1 to {_DEEPEST}")
        if not 0 < self.iops < 1e9:
            raise InputError(f"the IOPS are {self.iops:g}: give the measured requests a second")


def is_fio_result(path: Path) -> bool:
    source = Source(path)
    return b'"jobs"' in source.head or b'"fio version"' in source.head or _is_table(source)


def _is_table(source: Source) -> bool:
    headings = (
        {heading_key(cell) for cell in re.split(r"[,;\t|]", line)} for line in source.head_lines[:200]
    )
    return any(each & {"iops", "queuedepth", "requestbytes"} for each in headings)


def read_jobs(path: Path, *, skip_damaged: bool = False) -> list[Job]:
    source = Source(path, skip_damaged=skip_damaged)
    left_out: list[str] = []
    jobs = list((_table_jobs if _is_table(source) else _json_jobs)(source, left_out))
    if damaged := source.counts["damaged_skipped"]:
        left_out += [str(source.facts["first_damaged"])] * damaged
    reasons = "; ".join(dict.fromkeys(left_out))
    if not jobs:
        raise InputError(f"{path} has no job that can be fitted" + (f": {reasons}" if reasons else ""))
    if left_out:
        warn(f"{path}: left out {len(left_out)} job(s): {reasons}")
    return jobs


def number_field(name: str) -> Field:
    pattern = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    field = text(name, lambda cell: cell if re.fullmatch(pattern, cell) else None, "a plain number")
    return replace(field, is_decimal=True)


_TABLE = Table(
    [
        text("operation"),
        byte_count("request_bytes"),
        whole("queue_depth"),
        number_field("iops"),
        number_field("mb_per_s").optional(),
    ],
    needs_header=True,
)


def _table_jobs(source: Source, left_out: list[str]) -> Iterator[Job]:
    for rows in TableReader(source, _TABLE).frames():
        for row in rows.iter_rows(named=True):
            operation = row["operation"].lower()
            if operation in ("append", "trim", "randtrim"):
                left_out.append(f"{operation} is not fitted")
                continue
            with about(source.place(row["line"])):
                if operation not in ("read", "write", "randread", "randwrite"):
                    raise InputError(
                        f"the operation is {operation!r}: write read, write, randread or randwrite"
                    )
                shape = PATTERNS[operation], float("read" in operation), row["request_bytes"]
                job = Job(*shape, row["queue_depth"], float(row["iops"]))
                # Catches 13.704 for 13,704, and sizes in KiB. MiB for MB passes.
                rate, stated = job.iops * job.size / 1e6, row.get("mb_per_s")
                if stated is not None and abs(rate - float(stated)) > 0.1 * rate + 0.5:
                    raise InputError(
                        f"iops times request_bytes is {rate:g} MB/s, not {float(stated):g}: correct one"
                    )
            yield job


def _json_jobs(source: Source, left_out: list[str]) -> Iterator[Job]:
    try:
        for report in final_reports(source):
            have_overlapped = have_groups_overlapped(report)
            for group in groups_of(report):
                if have_overlapped:
                    left_out.append(f"{group.name!r} may have run beside another group; add stonewall")
                    continue
                try:
                    measured = group.measured(source.name)
                except LeftOutError as reason:
                    left_out.append(f"{group.name!r} {reason}")
                    continue
                with about(f"{source.name}, job {group.name!r}"):
                    job = Job(*measured)
                yield job
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(
            f"{source.name} is not as fio 3 writes it with --output-format=json "
            f"({'it lacks ' if isinstance(error, KeyError) else ''}{error}): give fio's own output"
        ) from error

"""Python's side of the C interface: where its files are, what a device is opened with, and what it leaves."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.config.device import DeviceConfig
from kilnsim.config.precondition import PRECONDITIONS, Precondition
from kilnsim.errors import InputError, warn
from kilnsim.policies.loading import PolicyName
from kilnsim.results.result import Result
from kilnsim.simulation.collect import Buckets, collect
from kilnsim.simulation.state import load_device
from kilnsim.support.files import PACKAGE, bundled
from kilnsim.support.outputs import kinds, replacing, writing_parquet
from kilnsim.support.progress import ShowProgress, no_progress

_REPORT_VERSION = 2
"""As in src/capi/report.cpp."""


def header() -> Path:
    return bundled("src") / "capi" / "kilnsim.h"


def library() -> Path:
    return PACKAGE / "libkilnsim.so"


def compiler_flags() -> list[str]:
    """They come after the sources, and both compile and link."""
    folder = library().parent
    return [f"-I{header().parent}", f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", str(folder), "-lkilnsim"]


def settings_text(config: DeviceConfig) -> str:
    """What `kilnsim_open` takes."""
    for key, value in config.settings.items():
        if isinstance(value, PolicyName):
            raise InputError(
                f"{key} names a Python class, and this device runs outside Python: choose a built-in one"
            )
    return "".join(f"{key} = {value}\n" for key, value in sorted(config.settings.items()))


@dataclass(frozen=True)
class Start:
    """The state in which an embedded device begins."""

    precondition: str | None = None
    state: Path | None = None
    """A file of `kilnsim age` or --save-state."""
    seed: int = 1

    def __post_init__(self) -> None:
        if self.state and self.precondition:
            raise InputError(
                "a loaded device is already aged: give a precondition or a saved state, not both"
            )
        if self.precondition not in (None, *PRECONDITIONS):
            raise InputError(f"precondition is {self.precondition!r}: choose {', '.join(PRECONDITIONS)}")

    def __str__(self) -> str:
        return str(self.state or self.precondition or "empty")

    @property
    def files(self) -> list[Path]:
        return [self.state] if self.state else []

    def write_snapshot(
        self, config: DeviceConfig, path: Path, progress: ShowProgress = no_progress
    ) -> list[int]:
        """For `kilnsim_load`, with zeros on the disk. Gives the size of each logical unit."""
        device = config.build(seed=self.seed)
        if self.state:
            load_device(device, self.state)
        elif self.precondition:
            Precondition.of({"precondition": self.precondition}).apply(device, progress)
        device.rest()  # a guest leaves its disk idle
        with replacing(path, kinds.SNAPSHOT) as scratch, scratch.open("wb") as stream:
            device.save_snapshot(stream.write)
        return device.logical_unit_sizes


def device_in_snapshot(config: DeviceConfig, path: Path) -> _core.Device:
    device = config.build()
    device.load_snapshot(os.fsencode(path))
    return device


class _Reported:
    """A device's report file, which answers as the device would."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document = document

    def config(self) -> dict[str, str]:
        return dict(self._document["config"])

    def report(self) -> dict[str, Any]:
        return dict(self._document["figures"])

    def flow_report(self, flow: int) -> dict[str, Any]:
        return dict(self._document["flows"][flow])

    def app_reports(self) -> dict[int, dict[str, Any]]:
        return {app: dict(figures) for app, figures in self._document["apps"]}

    def series(self) -> dict[str, list[float]]:
        return {
            name: [math.nan if value is None else value for value in values]
            for name, values in self._document["series"]
        }

    def latencies(self) -> Buckets:
        return list(self._document["latencies"])

    def flow_latencies(self) -> dict[int, Buckets] | None:
        return self._if_reported("flow_latencies")

    def app_latencies(self) -> dict[int, Buckets] | None:
        return self._if_reported("app_latencies")

    def _if_reported(self, member: str) -> dict[int, Buckets] | None:
        return dict(self._document[member]) if member in self._document else None

    def erase_counts(self) -> dict[int, int]:
        return dict(self._document["erases"])

    def tables(self) -> dict[str, list[tuple[str, list[Any]]]]:
        return dict(self._document["tables"])

    def part_names(self) -> list[str]:
        return list(self._document["parts"])

    def slowest_requests(self) -> list[list[int]]:
        return list(self._document["slowest"])


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """It had fixed tables, and fixed parts of a latency."""
    times, blocks = ([row[column] for row in document["heatings"]] for column in (0, 1))
    tables = {
        "blocks": list(zip(("block", "erases", "heatings", "state"), document["blocks"], strict=True)),
        "heatings": [("time_ns", times), ("block", blocks)],
    }
    parts = "queue wake_up link firmware cache flash_wait cleaning idle_work heating array transfer ecc"
    return {**document, "format_version": 2, "tables": tables, "parts": parts.split()}


def read_result(
    report: Path,
    config: DeviceConfig | None = None,
    *,
    workload: Mapping[str, Any] | None = None,
    app_name: Callable[[int], str] = str,
    first_queue: int = 0,
    more: Mapping[str, Any] | None = None,
) -> Result:
    """The usual result, from a file of `kilnsim_write_report`. `more` is added to its figures."""
    try:
        document = json.loads(report.read_bytes())
        if document["format_version"] == 1:
            document = _from_format_1(document)
        if document["format_version"] != _REPORT_VERSION:
            raise InputError(f"{report} has format {document['format_version']}: it needs a later Kilnsim")
        device = _Reported(document)
        return collect(
            device,
            config or DeviceConfig("embedded device", [], {}, []),
            seed=document["seed"],
            timed=True,
            workload=workload or {"name": report.name, "precondition": "as its host prepared it"},
            flows=[{"name": f"queue {first_queue + flow}"} for flow in range(len(document["flows"]))],
            apps=[app_name(app) for app in range(max(device.app_reports(), default=0) + 1)],
            more=more,
        )
    except OSError as error:
        raise InputError(f"cannot read {report}: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{report} is not a whole report: kilnsim_write_report makes one") from error


def finish_trace(recorded: Path, trace: Path, app_name: Callable[[int], str] = str) -> None:
    """Stores a file of `kilnsim_record` with the apps' names, in the format that the name `trace` asks for."""
    import polars as pl

    from kilnsim.traces.convert import convert

    if not recorded.exists():
        raise InputError(f"cannot write {trace}: its recording failed, as on a full disk")
    rows = pl.scan_csv(
        recorded,
        glob=False,
        schema_overrides=dict.fromkeys(("app", "file", "complete_ns", "stream"), pl.Int64),
    )
    if rows.select(pl.col("stream").count()).collect().item() == 0:
        rows = rows.drop("stream")
    apps = rows.select(pl.col("app").unique()).collect()["app"]
    if apps.is_empty():
        warn(f"the device was sent nothing, so {trace} was not written")
        return
    names = {app: app_name(app) for app in apps.drop_nulls()}
    named = recorded.with_name(f"named-{recorded.name}")
    with writing_parquet():
        app = pl.col("app").replace_strict(names, default=None, return_dtype=pl.String)
        rows.with_columns(app).sink_csv(named)
    recorded.unlink()
    convert(named, trace, "csv")

"""What the vFlash study simulates, and how it shares a run's time and energy among the apps."""

from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

import polars as pl

import kilnsim

DEVICE = "vflash-paper"
BOARD: dict[str, Any] = {
    # One request at a time, over a bus that takes next to no time.
    "host.interface": "emmc",
    "emmc.clock": "10GHz",
    "emmc.double_data_rate": True,
    # Idle time begins when a request ends (Algorithm 2), and garbage collection is on demand (section 3.4).
    "idle.policy": "timeout",
    "idle.timeout": "0ms",
    "ftl.idle_extra_blocks": 0,
}
JOURNAL = 0.27
"""Of the writes other than metadata, as in the guest's ext4."""
NO_NVM, LRFU, IDLE_LRFU = "no NVM", "LRFU", "LRFU with idle eviction"
INTER_APP, VFLASH, DIRECT, IDEAL = "inter-app alone", "vFlash", "direct preparation", "ideal preparation"
VARIANTS: dict[str, tuple[list[str], dict[str, Any]]] = {
    NO_NVM: ([], BOARD),
    LRFU: (["lrfu"], BOARD | {"nvm.headroom": 0}),
    IDLE_LRFU: (["lrfu"], BOARD | {"nvm.headroom": 0, "nvm.idle_free": 0.5}),
    INTER_APP: (["vflash"], BOARD | {"vflash.intra_app": False}),
    VFLASH: (["vflash"], BOARD),
    DIRECT: (["vflash"], BOARD | {"vflash.preparation": "direct"}),
    IDEAL: (["vflash"], BOARD | {"vflash.preparation": "ideal"}),
}
_NVM_WRITE_OVER_READ = 6  # in energy
ByApp = dict[str, float]
Changes = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Usage:
    figures: dict[str, Any]
    seconds: ByApp
    """For which the device served each app."""
    joules: ByApp
    write_back_joules: ByApp
    """The part of those that moved its data from NVM to flash."""


def service_seconds(requests: pl.DataFrame, arrival: str, completion: str) -> ByApp:
    """The device takes one request at a time, so each has it from its arrival or the last one's end."""
    start = pl.max_horizontal(arrival, pl.col(completion).shift())
    times = requests.sort(completion).select("app", time=(pl.col(completion) - start) / 1e9)
    return dict(times.group_by("app").sum().iter_rows())


def joules_by_app(result: kilnsim.Result) -> tuple[ByApp, ByApp]:
    """Programs, erases and garbage collection are shared by the bytes that each app's data sent to flash."""
    apps = pl.json_normalize(
        [{key: app.get(key, {}) for key in ("name", "host", "nvm")} for app in result["apps"]]
    )
    nvm_read, nvm_written, written_back = (
        apps.get_column(f"nvm.bytes_{way}", default=0 * apps["host.bytes_read"])
        for way in ("read", "written", "written_back")
    )
    energy = result["energy"]
    reading = energy["read_j"] * result["nand.reads_by_cause.host"] / result["nand.reads"]
    in_nvm = energy.get("nvm_j") or 0
    flash_read = apps["host.bytes_read"] - nvm_read
    flash_written = apps["host.bytes_written"] - nvm_written + written_back
    nvm_work = nvm_read + written_back + _NVM_WRITE_OVER_READ * nvm_written
    per_write = (energy["total_j"] - reading - in_nvm) / float(flash_written.sum())
    per_nvm = in_nvm / max(float(nvm_work.sum()), 1)
    whole = flash_read * (reading / float(flash_read.sum())) + flash_written * per_write + nvm_work * per_nvm
    moved = written_back * (per_write + per_nvm)
    return dict(zip(apps["name"], whole, strict=True)), dict(zip(apps["name"], moved, strict=True))


def usage_of(result: kilnsim.Result) -> Usage:
    seconds = service_seconds(result.requests, "arrival_ns", "completed_ns")
    return Usage(result.to_dict(), seconds, *joules_by_app(result))


@cache
def month(variant: str, user: int, changes: Changes) -> Usage:
    """`changes` are keys, or `precondition`, or `pace`."""
    schemes, keys = VARIANTS[variant]
    keys = keys | {"flow.month.user": user, "flow.month.journal": JOURNAL} | dict(changes)
    precondition = keys.pop("precondition", None)
    if (pace := keys.pop("pace", 1)) != 1:  # the whole month goes faster, and vFlash's hours with it
        keys["flow.time_scale"] = 1 / pace
        if "vflash" in schemes:
            keys["vflash.period"] = f"{3600 / pace}s"
    return usage_of(
        kilnsim.run(
            DEVICE, "phone-month", schemes, keys, seed=user, precondition=precondition, log_requests=True
        )
    )


def of_traces(variant: str, traces: list[str]) -> Usage:
    flow = {"month": {"days": 3, "traces": traces}, "keep_start": True, "fit": "fold"}
    workload = {"precondition": "steady", "flow": [flow]}
    return usage_of(kilnsim.run(DEVICE, workload, *VARIANTS[variant], verify=True, log_requests=True))


def ratios(above: ByApp, below: ByApp) -> ByApp:
    return {app: above[app] / below[app] for app in above}


def speed_up(ours: ByApp, theirs: ByApp) -> float:
    """From the apps' times. Their bytes are the same, so it is the mean ratio of their throughputs."""
    return fmean(ratios(theirs, ours).values())


def saving(ours: ByApp, theirs: ByApp) -> float:
    return 100 * (1 - fmean(ratios(ours, theirs).values()))

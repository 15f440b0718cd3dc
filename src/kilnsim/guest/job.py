"""Turns a guest workload into the script that the guest's init runs. Its steps are in system/steps.sh."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kilnsim.errors import InputError
from kilnsim.guest.build import Guest
from kilnsim.guest.workload import App, GuestWorkload
from kilnsim.guest.zoned_disk import ZonedDisk

# ext4 would otherwise zero its inode tables in the background, in the middle of the measurement.
_MOUNT_OPTIONS = {"ext4": "noatime,noinit_itable", "f2fs": "noatime"}
# For mkfs.f2fs and mount. They are a Pixel's, without compression and encryption, which hide the pages' owners.
_ANDROID_FORMAT = ("-O", "extra_attr,project_quota,quota,verity", "-R", "0:0")
_ANDROID_MOUNT = (
    *("nosuid", "nodev", "discard", "reserve_root=32768", "resgid=1065"),
    *("fsync_mode=nobarrier", "atgc", "checkpoint_merge"),
)
_SECTOR = 512


def system_partition_offset(workload: GuestWorkload) -> int:
    """It follows the data, at a whole MiB."""
    return workload.size + -workload.size % (1 << 20)


def check_fit(workload: GuestWorkload, guest: Guest, cpus: int, *, is_zoned: bool = False) -> None:
    for app in workload.apps:
        if not isinstance(app.cores, str) and max(app.cores, default=0) >= cpus:
            raise InputError(
                f"the app {app.name} is pinned to core {max(app.cores)}: give --cpus {max(app.cores) + 1}"
            )
    is_plain = (
        not workload.is_android
        and not workload.memory
        and not any(app.cores or app.beside for app in workload.apps)
    )
    if guest.format_version == 1 and not is_plain:
        raise InputError(
            f"the guest in {guest.folder} is too old for `stack`, `memory`, `cores` and `beside`: leave out --guest"
        )
    if guest.format_version < 3 and (
        is_zoned or any(app.keep or app.hint or app.warm_up for app in workload.apps)
    ):
        raise InputError(
            f"the guest in {guest.folder} is too old for zones, `keep`, `hint` and `warm_up`: leave out --guest"
        )


def job_script(
    workload: GuestWorkload,
    *,
    format_disk: bool = True,
    msi: bool = True,
    ufs_sleeps_ns: Sequence[int] | None = None,
    logical_units: int = 1,
    zoned: ZonedDisk | None = None,
) -> str:
    """Without `format_disk`, the file system that is on the device is mounted, whatever its size.

    With `ufs_sleeps_ns` the device is on UFS, and Linux is told after how long to put it in each sleep state.
    """
    file_system = workload.file_system
    mounts = file_system != "none"
    steps: list[tuple[object, ...]] = [("attach", 0 if mounts and not format_disk else workload.size)]
    if zoned:
        steps = [("attach_zones", zoned.zones * zoned.zone_size, zoned.metadata_bytes)]
    if logical_units > 1:
        steps.insert(0, ("expect_units", logical_units))
    if not msi:
        steps.insert(0, ("forbid_messages",))
    if ufs_sleeps_ns is not None:
        link, *device = ufs_sleeps_ns or [0]
        times = (math.ceil(link / 1e3), *(math.ceil(time / 1e6) for time in device))
        steps = [("expect_ufs",), *steps, ("set_ufs_sleep", *times)]
    if workload.is_android and zoned:
        steps.append(("mount_system", zoned.metadata_bytes // _SECTOR, "/dev/unit1"))
    elif workload.is_android:
        steps.append(("mount_system", system_partition_offset(workload) // _SECTOR))
    if mounts:
        if format_disk:
            options = (*(_ANDROID_FORMAT if workload.is_android else ()), *workload.format_options)
            steps.append(("format_zoned_f2fs" if zoned else f"format_{file_system}", *options))
        steps.append(("mount_data", file_system, _mount_options(workload, is_zoned=bool(zoned))))
    if workload.is_android:
        steps.append(("tune_like_android",))
    steps += _installing([app for app in workload.apps if app.model == "launch" or app.keep], workload.seed)
    if workload.memory:
        steps.append(("leave_memory", workload.memory >> 10))
    if workload.before:
        steps.append(("run_lines", "before", workload.before))
    if warming := [replace(app, count=app.warm_up) for app in workload.apps if app.warm_up]:
        steps.append(("warm_up", workload.order, workload.seed, *_app_arguments(warming)))
        # As by an update, so that a launch reads from the aged file system.
        steps += _installing([app for app in workload.apps if app.model == "launch"], workload.seed)
    steps.append(("measure", workload.order, workload.seed, *_app_arguments(workload.apps)))
    if workload.after:
        steps.append(("run_lines", "after", workload.after))
    if mounts:
        steps.append(("unmount_data",))
    return "".join(shlex.join(map(str, step)) + "\n" for step in steps)


def _mount_options(workload: GuestWorkload, *, is_zoned: bool) -> str:
    """The workload's own replace Android's, since F2FS would keep the first reserve_root that it is given."""
    left_out = {option.partition("=")[0] for option in workload.mount_options.split(",") if "=" in option}
    if is_zoned:
        left_out.add("atgc")  # it writes into the gaps of used segments
    android = [option for option in _ANDROID_MOUNT if option.partition("=")[0] not in left_out]
    options = (_MOUNT_OPTIONS[workload.file_system], *android * workload.is_android, workload.mount_options)
    return ",".join(filter(None, options))


def _installing(apps: Sequence[App], seed: int) -> list[tuple[object, ...]]:
    alone = [replace(app, beside="") for app in apps]
    return [("install_apps", "install", seed, *_app_arguments(alone))] if apps else []


def _app_arguments(apps: Sequence[App]) -> Iterator[object]:
    """As programs/run_apps.c takes them."""
    places = {app.name: place for place, app in enumerate(apps)}
    for app in apps:
        cores = app.cores if isinstance(app.cores, str) else sum(1 << core for core in app.cores)
        options = (
            cores and f"cores={cores}",
            app.beside and f"beside={places[app.beside]}",
            app.heap and f"heap={app.heap}",
            app.evict and "evict",
            app.keep and f"keep={app.keep}",
            app.hint and f"hint={app.hint}",
        )
        model = ",".join(str(word) for word in (app.model, *options) if word)
        yield from (
            app.name,
            app.uid,
            model,
            app.count,
            app.size,
            app.pause_ns,
            app.journal_mode or app.shell,
        )

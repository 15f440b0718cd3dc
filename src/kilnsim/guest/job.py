"""Turns a guest workload into the script that the guest's init runs. Its steps are in system/steps.sh."""

import math
import shlex
from collections.abc import Sequence

from kilnsim.guest.workload import GuestWorkload

# ext4 would otherwise zero its inode tables in the background, in the middle of the measurement.
_MOUNT_OPTIONS = {"ext4": "noatime,noinit_itable", "f2fs": "noatime"}


def job_script(
    workload: GuestWorkload,
    *,
    format_disk: bool = True,
    msi: bool = True,
    ufs_sleeps_ns: Sequence[int] | None = None,
) -> str:
    """Without `format_disk`, the file system that is on the device is mounted, whatever its size.

    With `ufs_sleeps_ns` the device is on UFS, and Linux is told after how long to put it in each sleep state.
    """
    file_system = workload.file_system
    mounts = file_system != "none"
    steps: list[tuple[object, ...]] = [("attach", 0 if mounts and not format_disk else workload.size)]
    if not msi:
        steps.insert(0, ("forbid_messages",))
    if ufs_sleeps_ns is not None:
        link, *device = ufs_sleeps_ns or [0]
        times = (math.ceil(link / 1e3), *(math.ceil(time / 1e6) for time in device))
        steps = [("expect_ufs",), *steps, ("set_ufs_sleep", *times)]
    if mounts:
        if format_disk:
            steps.append((f"format_{file_system}", *workload.format_options))
        options = ",".join(filter(None, (_MOUNT_OPTIONS[file_system], workload.mount_options)))
        steps.append(("mount_data", file_system, options))
    if workload.before:
        steps.append(("run_lines", "before", workload.before))
    apps = [
        argument
        for app in workload.apps
        for argument in (
            app.name,
            app.uid,
            app.model,
            app.count,
            app.size,
            app.pause_ns,
            app.journal_mode or app.shell,
        )
    ]
    steps.append(("measure", workload.order, workload.seed, *apps))
    if workload.after:
        steps.append(("run_lines", "after", workload.after))
    if mounts:
        steps.append(("unmount_data",))
    return "".join(shlex.join(map(str, step)) + "\n" for step in steps)

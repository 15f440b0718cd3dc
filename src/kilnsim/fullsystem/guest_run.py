"""What a guest's run is in gem5 and in QEMU alike: the device and its disk at the start, and the result at the end."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, about, warn
from kilnsim.fullsystem import embed
from kilnsim.fullsystem.android import disk_extents
from kilnsim.fullsystem.android.flashing import flash
from kilnsim.fullsystem.attachment import Attachment, for_a_real_driver
from kilnsim.fullsystem.own_system import OwnSystem
from kilnsim.fullsystem.zones import has_zones, settings_for_file_system, zoned_disk_for
from kilnsim.guest.build import Guest, Progress, build_guest
from kilnsim.guest.console import GuestReport
from kilnsim.guest.job import check_fit, system_partition_offset
from kilnsim.guest.workload import GuestWorkload
from kilnsim.results.result import Result, result_outputs
from kilnsim.support.outputs import Output, kinds, prepare_outputs, scratch_folder, write_each
from kilnsim.traces.convert import trace_outputs


class Wanted(Protocol):
    @property
    def config(self) -> DeviceConfig: ...
    @property
    def start(self) -> embed.Start: ...
    @property
    def trace(self) -> Path | None: ...
    @property
    def out(self) -> Path | None: ...
    @property
    def progress(self) -> Progress: ...


class GuestRun:
    """Call a `set_up_` method, have the host load `snapshot` and leave report.json in `folder`, and `finish`."""

    def __init__(
        self,
        wanted: Wanted,
        attachment: Attachment,
        host: str,
        folder_kind: kinds.Kind,
        stack: ExitStack,
        inputs: list[Path],
    ) -> None:
        self._wanted, self._attachment, self._host = wanted, attachment, host
        self._workload: dict[str, Any] = {}
        self._app_names: dict[int, str] = {}
        self._notes: list[str] = []
        self.config = for_a_real_driver(wanted.config)
        if self.config.settings.get("zns.host_layer") == "log":
            raise InputError("the guest's own file system keeps the zones' rules: leave out zns.host_layer")
        self.began: str | None = None
        """The state in which the device began, once that is known."""
        out, trace = wanted.out, wanted.trace
        outputs = [
            *trace_outputs(trace),
            *result_outputs(out),
            *([Output(out / host, folder_kind)] if out else []),
        ]
        prepare_outputs(outputs, [*wanted.config.files, *wanted.start.files, *inputs])
        self.scratch = stack.enter_context(scratch_folder())
        self.snapshot = self.scratch / "start"
        self.folder = (out / host).absolute() if out else self.scratch
        self.folder.mkdir(exist_ok=True)
        self.recorded = stack.enter_context(scratch_folder(trace and trace.parent)) / "trace.csv"

    def set_up_guest(self, name: str | Path, work: GuestWorkload, guest: Guest | None, cpus: int) -> Guest:
        """Builds the guest if none is given. On zones, `config` gains what the file system needs."""
        with about(str(name)):
            added = settings_for_file_system(work, self.config)
            self.config = replace(self.config, settings=self.config.settings | added)
            zoned = zoned_disk_for(work, self.config)
        if zoned and work.file_system != "none":
            self._notes += [
                str(zoned),
                *(f"for F2FS, {key} was set to {text}" for key, text in added.items()),
            ]
        sizes = self._write_snapshot(has_bare_zones=bool(zoned) and work.file_system == "none")
        if work.size > sizes[0]:
            raise InputError(
                f"{name}: `size` is {work.size:,} bytes and the device has {sizes[0]:,}; lower it"
            )
        guest = guest or build_guest(progress=self._wanted.progress)
        check_fit(work, guest, cpus, is_zoned=bool(zoned))
        if work.is_android:
            system = guest.system_image.read_bytes()
            offset = sizes[0] + zoned.metadata_bytes if zoned else system_partition_offset(work)
            if (excess := offset + len(system) - (sum(sizes) if zoned else sizes[0])) > 0:
                mend = "raise zns.conventional_unit" if zoned else "lower `size`"
                raise InputError(
                    f"{name}: there is no room for the system partition; {mend} by {excess:,} bytes"
                )
            flash(
                self.config, self._wanted.start.seed, self.snapshot, [(offset, system)], self._wanted.progress
            )
        self._workload = {"name": str(name), "file_system": work.file_system}
        self._app_names = {app.uid: app.name for app in work.apps}
        return guest

    def set_up_system(self, system: OwnSystem) -> None:
        if system.partitions and has_zones(self.config):
            raise InputError("a zoned disk has no partition table: leave out --partition, or --with zns")
        capacity = self._write_snapshot(has_bare_zones=has_zones(self.config))[0]
        if system.partitions:
            extents = disk_extents(system.partitions, capacity, self._attachment.block_size)
            flash(self.config, self._wanted.start.seed, self.snapshot, extents, self._wanted.progress)
        self._workload = {"name": str(system.kernel)}

    def _write_snapshot(self, *, has_bare_zones: bool) -> list[int]:
        """Gives the size of each logical unit. The first is the guest's disk.

        On blank flash a guest would never meet garbage collection. But zones that nothing formats must take writes.
        """
        start = self._wanted.start
        if not (start.precondition or start.state or self.began or has_bare_zones):
            start = replace(start, precondition="used")
        self.began = self.began or str(start)
        return start.write_snapshot(
            self.config, self.snapshot, lambda _, share: self._wanted.progress(f"ageing, {share:.0%}")
        )

    def finish(self, report: GuestReport, about_machine: Mapping[str, Any]) -> Result:
        """The guest's report is in the result too, under `guest`."""
        report.notes += self._notes
        result = embed.read_result(
            self.folder / "report.json",
            self.config,
            workload={**self._workload, "precondition": self.began},
            app_name=self._name_of,
            first_queue=self._attachment.first_queue,
            more={"guest": {"host": self._host, **about_machine, **report.to_dict()}},
        )
        self._warn_without_hints(result)
        write_each(
            result,
            (self._wanted.out, result.save),
            (self._wanted.trace, lambda trace: embed.finish_trace(self.recorded, trace, self._name_of)),
        )
        return result

    def _warn_without_hints(self, result: Result) -> None:
        if not (fdp := result["schemes"].get("fdp")) or fdp["actions"] or not result["host.writes"]:
            return
        warn(
            "all writes went to FDP's first handle, so this run says nothing of hints: the guest gave none. "
            "In Kilnsim's present guest F2FS gives them, and so do an app's `hint` and `direct-io --hint`"
        )

    def _name_of(self, uid: int) -> str:
        return self._app_names.get(uid, f"uid-{uid}")

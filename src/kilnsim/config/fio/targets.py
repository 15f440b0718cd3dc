"""Where a job's addresses lie: on the device itself, or in files, which are laid side by side on it."""

import re
from dataclasses import dataclass
from typing import Any

from kilnsim.config.fio import values
from kilnsim.config.fio.job_file import Section
from kilnsim.config.fio.requests import WRITE, Requests, in_sectors
from kilnsim.config.fio.zones import in_zones
from kilnsim.support.sizes import size_setting

_DEVICE = re.compile(r"/dev/(?!shm/)|\\\\\.\\|trtype=")
_FILE_GRID = 1 << 20


@dataclass(frozen=True)
class Portion:
    bytes: int = 0
    percent: int = 0

    @classmethod
    def of(cls, job: Section, name: str) -> "Portion":
        """One in zones is left to `zone_keys`."""
        if not (option := job.last(name)) or in_zones(job, name) is not None:
            return cls()
        if (text := job.text(name)).endswith("%"):
            return cls(percent=option.read(lambda _: values.percent(text[:-1])))
        return cls(
            option.read(lambda _: in_sectors(option, text) if "offset" in name else option.amount(text))
        )

    def __str__(self) -> str:
        return f"{self.percent}%" if self.percent else size_setting(self.bytes)


@dataclass(frozen=True)
class Target:
    job: Section
    name: str
    """Empty for a job that names neither a file nor a size, as when fio's command line gives the device."""
    is_file: bool
    offset: Portion
    size: Portion
    """Nothing: to the device's end."""
    keys: dict[str, Any]


def target_of(requests: Requests, job_name: str, copy: int) -> Target:
    job = requests.job
    for name in ("filename", "directory"):
        if re.search(r"(?<!\\):", job.text(name)):
            job.refuse(name, "Kilnsim can honour one name here: give each a job of its own")
    offset, size, step = (Portion.of(job, name) for name in ("offset", "size", "offset_increment"))
    offset = Portion(offset.bytes + copy * step.bytes, offset.percent + copy * step.percent)
    if (offset.bytes and offset.percent) or offset.percent >= 100:
        job.refuse("offset_increment" if copy else "offset", "give offsets all in bytes, or all below 100%")
    keys: dict[str, Any] = {}
    if offset.percent or step.percent or (size.percent and offset.bytes):
        # With this key, a span in percent also ends at the device's end, as in fio.
        grid = Portion.of(job, "offset_align").bytes or requests.least_size
        keys["offset_alignment"] = size_setting(grid if offset.percent or step.percent else 512)

    name, files = job.text("filename"), 1
    is_file = not _DEVICE.match(name) if name else bool(size.bytes or job.last("filesize", "directory"))
    is_file = is_file and job.text("zonemode") != "zbd"
    if not name and is_file:
        name = job.text("filename_format", "$jobname.$jobnum.$filenum")
        files = job.amount("nrfiles", 1, least=1)
        if _DEVICE.match(name) or (files > 1 and "$filenum" not in name):
            job.refuse("filename_format", "Kilnsim can honour a format that names ordinary files apart")
        name = name.replace("$jobname", job_name).replace("$jobnum", str(copy))
    if is_file and job.last("directory"):
        name = f"{job.text('directory').rstrip('/')}/{name}"
    if files > 1:
        keys |= _keys_of_several_files(requests, files, offset)
    if file_size := job.amount("filesize"):
        if (
            size.percent
            or offset.percent
            or offset.bytes >= file_size
            or size.bytes not in (0, file_size * files)
        ):
            job.refuse("filesize", "Kilnsim can honour it with an offset inside it, and no other size")
        size = Portion(file_size * files - offset.bytes)
    if is_file and (not size.bytes or offset.percent):
        cause = next(each for each in ("size", "filename", "directory", "filesize") if job.last(each))
        job.refuse(cause, "a file's own length is not known here: give size and offset in bytes")
    if job.is_on("fill_device") and (is_file or requests.is_random or requests.directions != (WRITE,)):
        job.refuse("fill_device", "Kilnsim can honour it with rw=write on a device")
    if size.bytes and size.bytes < files * max(max(requests.sizes[each]) for each in requests.directions):
        job.refuse("filesize" if file_size else "size", "that is less than one request: raise it")
    return Target(job, name, is_file, offset, size, keys)


def _keys_of_several_files(requests: Requests, files: int, offset: Portion) -> dict[str, Any]:
    job = requests.job
    if offset.bytes or job.text("random_distribution", "random") != "random" or job.last("percentage_random"):
        job.refuse(
            "nrfiles", "Kilnsim cannot honour it with offset, random_distribution or percentage_random"
        )
    if requests.is_random:
        job.choice("file_service_type", "roundrobin", "random")
        return {}
    return (
        {"interleave": files}
        if job.choice("file_service_type", "roundrobin", "sequential") == "roundrobin"
        else {}
    )


def address_keys(targets: list[Target]) -> list[dict[str, Any]]:
    named = [target for target in targets if target.name]
    device = next((target for target in targets if not target.is_file), None)
    first_device = next((target.name for target in named if not target.is_file), "")
    for target in named:
        if device and (target.is_file or target.name != first_device):
            cause = next(name for name in ("filename", "size", "filesize") if target.job.last(name))
            target.job.refuse(
                cause,
                f"[{target.job.title}] works on {target.name}, and [{device.job.title}] on "
                f"{first_device or 'a whole device'}. Kilnsim has one device: give all jobs the same filename",
            )
    lengths: dict[str, int] = {}
    for target in filter(lambda each: each.is_file, targets):
        lengths[target.name] = max(lengths.get(target.name, 0), target.offset.bytes + target.size.bytes)
    starts, end = {}, 0
    for name, length in lengths.items():
        starts[name], end = end, end + -(-length // _FILE_GRID) * _FILE_GRID
    return [
        {
            "offset": str(Portion(starts.get(target.name, 0) + target.offset.bytes, target.offset.percent)),
            "span": str(target.size),
            **target.keys,
        }
        for target in targets
    ]

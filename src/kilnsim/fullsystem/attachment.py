"""How a device is attached to a machine that runs a real driver."""

from dataclasses import replace
from typing import NamedTuple

from kilnsim import _core
from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, warn
from kilnsim.fullsystem.zones import has_zones, zoned_disk_for
from kilnsim.guest.job import job_script
from kilnsim.guest.workload import GuestWorkload

_DRIVER_TIMES = ("host.submit_time", "host.complete_time")


class Attachment(NamedTuple):
    controller: str
    interrupts: str

    @property
    def block_size(self) -> int:
        return 4096 if self.controller == "ufs" else 512

    @property
    def first_queue(self) -> int:
        """The number of the one that is the results' first flow."""
        return 1 if self.controller == "nvme" else 0

    def job(self, work: GuestWorkload, config: DeviceConfig) -> str:
        units, zoned = count_logical_units(config), zoned_disk_for(work, config)
        if self.controller != "ufs":
            return job_script(work, msi=self.interrupts == "msix", logical_units=units, zoned=zoned)
        times = config.settings.get("power.sleep_after", "").split(",")
        sleeps_ns = [_core.nanoseconds(time) for time in times if time.strip()]
        return job_script(work, ufs_sleeps_ns=sleeps_ns, logical_units=units, zoned=zoned)


def count_logical_units(config: DeviceConfig) -> int:
    is_divided = config.settings.get("host.logical_units") or has_zones(config)
    return len(config.build().logical_unit_sizes) if is_divided else 1


def choose_attachment(
    config: DeviceConfig, controller: str | None = None, interrupts: str | None = None
) -> Attachment:
    """What is left out follows from the device."""
    interface = config.resolved()["host.interface"]
    controller = _chosen("controller", controller, ("nvme", "ufs"), "ufs" if interface == "ufs" else "nvme")
    interrupts = _chosen(
        "interrupts", interrupts, ("msix", "intx"), "intx" if controller == "ufs" else "msix"
    )
    if controller == "ufs" and interface != "ufs":
        raise InputError(
            f"{config.name} has host.interface = {interface}: add --set host.interface=ufs, or choose --controller nvme"
        )
    if controller == "ufs" and interrupts == "msix":
        raise InputError("the UFS controller has only an interrupt line: leave out --interrupts")
    if interface not in (controller, "ideal"):
        warn(
            f"the guest's driver is NVMe's; only the link and the queues of {config.name} are those of {interface}"
        )
    return Attachment(controller, interrupts)


def _chosen(option: str, given: str | None, choices: tuple[str, ...], default: str) -> str:
    if (value := default if given is None else given.lower()) not in choices:
        raise InputError(f"--{option} is {given!r}: choose {', '.join(choices)}")
    return value


def for_a_real_driver(config: DeviceConfig) -> DeviceConfig:
    settings = {key: text for key, text in config.settings.items() if key not in _DRIVER_TIMES}
    return replace(config, settings=settings)

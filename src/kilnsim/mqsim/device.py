"""Translates MQSim's device file into the keys of an ordinary device."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from kilnsim.mqsim.elements import Section
from kilnsim.mqsim.names import DEVICE, FLASH, HOST, SECTOR
from kilnsim.mqsim.reserve import Partition, Reserve, fit_reserve
from kilnsim.support.sizes import size_setting

Keys = dict[str, Any]

_PAGE_TYPES = {"SLC": ["LSB"], "MLC": ["LSB", "MSB"], "TLC": ["LSB", "CSB", "MSB"]}
_CLEANING = {
    "GREEDY": "greedy",
    "RGA": "d-choices",
    "RANDOM": "random",
    "RANDOM_P": "random",
    "RANDOM_PP": "random",
    "FIFO": "fifo",
}
_PCIE_PAYLOAD, _PCIE_OVERHEAD = 128, 28
_LEAST_FREE_BLOCKS = 10
_ORDINARY_SPARE = Decimal("0.05")  # MQSim warns below it
_LONGEST_NS = 100 * 10**9

# MQSim's fixed NV-DDR2 timings. The read's include the 20 ns from the end of sensing to the ready signal.
_COMMAND_TIMES = {
    "nand.command_cycle": "25ns",
    "nand.read_setup": "135ns",
    "nand.program_setup": "186ns",
    "nand.erase_setup": "95ns",
}


def time_text(nanoseconds: int) -> str:
    unit, scale = next(
        (unit, scale)
        for unit, scale in (("s", 10**9), ("ms", 10**6), ("us", 1000), ("ns", 1))
        if nanoseconds % scale == 0
    )
    return f"{nanoseconds // scale}{unit}"


def _rate_text(megabytes_per_second: float | Decimal) -> str:
    return f"{float(megabytes_per_second):.7g}MB/s"


def _delay(section: Section, name: str) -> str:
    return time_text(section.whole(name, 0, _LONGEST_NS))


def _partition_text(partition: Partition) -> str:
    return " ".join(f"{axis}={','.join(map(str, numbers))}" for axis, numbers in partition.items()) or "all"


class DeviceFile:
    """What the flows and the output need to know of the device is read at once, and the rest by `keys`."""

    def __init__(self, root: Section) -> None:
        self._host, self._device = host, device = root.only(HOST), root.only(DEVICE)
        self._flash = flash = device.only(FLASH)
        device.choice("Memory_Type", ["FLASH"])
        device.choice("Flash_Comm_Protocol", ["NVDDR2"])
        self.counts = {
            "channels": device.whole("Flash_Channel_Count", 1, 256),
            "chips": device.whole("Chip_No_Per_Channel", 1, 256),
            "dies": flash.whole("Die_No_Per_Chip", 1, 256),
            "planes": flash.whole("Plane_No_Per_Die", 1, 16),
        }
        self._blocks = flash.whole("Block_No_Per_Plane", 1, 10**9)
        self._pages = flash.whole("Page_No_Per_Block", 1, 65536)
        self._page_size = flash.whole("Page_Capacity", SECTOR, 1 << 20)
        if self._page_size % SECTOR:
            raise flash.refusal("Page_Capacity", f"give a multiple of {SECTOR}")
        self._spare = device.number("Overprovisioning_Ratio", 0, 0.99)
        self._has_table_in_flash = not device.is_true("Ideal_Mapping_Table")

        self.seed = device.whole("Seed", -(1 << 63)) % (1 << 64)
        self.is_preconditioned = device.is_true("Enabled_Preconditioning")
        self.is_sata = device.choice("HostInterface_Type", ["NVME", "SATA"]) == "SATA"
        self.ring_size = device.whole("IO_Queue_Depth", 1, 65536)
        self.commands_inside = (
            self.ring_size if self.is_sata else min(self.ring_size, device.whole("Queue_Fetch_Size", 1))
        )
        scheduler = device.choice("Transaction_Scheduling_Policy", ["OUT_OF_ORDER", "PRIORITY_OUT_OF_ORDER"])
        self.has_priorities = scheduler == "PRIORITY_OUT_OF_ORDER"
        self.cleaning = device.choice("GC_Block_Selection_Policy", _CLEANING)
        self.log_period_ns = (
            host.whole("ResponseTime_Logging_Period_Length")
            if host.is_true("Enable_ResponseTime_Logging")
            else None
        )
        if flash.has("Page_Metadat_Capacity"):
            flash.warn(
                "Page_Metadat_Capacity", "has no effect, as in MQSim: the out-of-band area takes no time"
            )

    def keys(self, partitions: Sequence[Partition], occupancy: float) -> Keys:
        """For a scenario whose flows have these partitions, and at most this initial occupancy."""
        reserve = self._reserve(partitions)
        return {
            **self._link(len(partitions)),
            **self._nand(reserve),
            **self._suspension(),
            **self._cache(len(partitions)),
            **self._mapping(partitions, reserve),
            **self._cleaning(occupancy, reserve),
            **self._wear_levelling(),
        }

    def _link(self, flows: int) -> Keys:
        lanes = self._host.whole("PCIe_Lane_Count", 1, 128)
        lane_rate = 1000 * self._host.number("PCIe_Lane_Bandwidth", 1e-6, 1e6)
        if self.is_sata:
            delay = _delay(self._host, "SATA_Processing_Delay")
            return {
                "host.interface": "sata",
                "host.arbitration": "round-robin",
                "host.submit_time": delay,
                "host.complete_time": delay,
                "host.burst_size": size_setting(self._page_size),
                "host.sustained_bandwidth": "600MB/s",
                "sata.bandwidth": _rate_text(
                    lanes * lane_rate * _PCIE_PAYLOAD / (_PCIE_PAYLOAD + _PCIE_OVERHEAD)
                ),
                "sata.queue_depth": self.commands_inside,
            }
        return {
            "host.interface": "nvme",
            "host.arbitration": "round-robin",
            "host.burst_size": "0B",
            "nvme.lanes": lanes,
            "nvme.lane_bandwidth": _rate_text(lane_rate),
            "nvme.max_payload": size_setting(_PCIE_PAYLOAD),
            "nvme.packet_overhead": size_setting(_PCIE_OVERHEAD),
            "nvme.queues": max(8, flows),
            "nvme.queue_depth": self.commands_inside,
            "nvme.max_commands": max(8, flows) * self.commands_inside,
        }

    def _nand(self, reserve: Reserve) -> Keys:
        flash, counts = self._flash, self.counts
        cell = flash.choice("Flash_Technology", _PAGE_TYPES)
        width = self._device.whole("Flash_Channel_Width", 1, 64)
        if counts["dies"] > 1:
            flash.warn(
                "Die_No_Per_Chip",
                "gives dies that work at once, unless nand.die_interleaving is false. MQSim's take turns, "
                "so under load it is slower",
            )
        rate = self._device.whole("Channel_Transfer_Rate", 1)
        if rate * (1000 // rate) < 990:
            self._device.warn(
                "Channel_Transfer_Rate", f"is exact here. MQSim rounds a transfer down to {1000 // rate} ns"
            )
        tlc_order = {"nand.leading_page_types": [0] * 6 + [1] * 2, "nand.page_types": [0, 0, 1, 1, 2, 2]}
        return {
            "nand.cell": cell.lower(),
            **(tlc_order if cell == "TLC" else {}),
            "nand.channels": counts["channels"],
            "nand.dies_per_channel": counts["chips"] * counts["dies"],
            "nand.dies_per_chip": counts["dies"],
            "nand.planes_per_die": counts["planes"],
            "nand.blocks_per_plane": self._blocks + reserve.added_blocks,
            "nand.pages_per_block": self._pages,
            "nand.page_size": size_setting(self._page_size),
            "nand.read_latency": [_delay(flash, f"Page_Read_Latency_{bit}") for bit in _PAGE_TYPES[cell]],
            "nand.program_latency": [
                _delay(flash, f"Page_Program_Latency_{bit}") for bit in _PAGE_TYPES[cell]
            ],
            "nand.erase_latency": _delay(flash, "Block_Erase_Latency"),
            "nand.endurance": flash.whole("Block_PE_Cycles_Limit", 1, 10**9),
            "nand.channel_width": width,
            "nand.channel_bandwidth": _rate_text(width * rate),
            **_COMMAND_TIMES,
            "nand.transfer_padding": False,
            "nand.arbitration": "data-first",
            "nand.overtake_limit": 0,
            "nand.queued_programs": 1_000_000,
            "nand.reorder_programs": True,
        }

    def _suspension(self) -> Keys:
        support = self._flash.choice("CMD_Suspension_Support", ["NONE", "PROGRAM", "ERASE", "PROGRAM_ERASE"])
        keys: Keys = {}
        for operation, in_threshold in (("program", "write"), ("erase", "erase")):
            if operation.upper() in support:
                threshold = f"Preferred_suspend_{in_threshold}_time_for_read"
                keys |= {
                    f"nand.suspend_{operation}s": True,
                    f"nand.{operation}_suspend_time": _delay(
                        self._flash, f"Suspend_{operation.title()}_Time"
                    ),
                    f"nand.{operation}_suspend_threshold": _delay(self._device, threshold),
                }
        if "ERASE" in support and self._device.has(for_writes := "Preferred_suspend_erase_time_for_write"):
            self._device.warn(for_writes, "has no effect, as in MQSim: a write suspends no erase")
        return keys

    def _cache(self, flows: int) -> Keys:
        device, page = self._device, self._page_size
        slots = device.whole("Data_Cache_Capacity", 0, 1 << 40) // page
        if not slots:
            return {"cache.size": "0B"}
        if device.choice("Caching_Mechanism", ["SIMPLE", "ADVANCED"]) == "SIMPLE":
            device.warn(
                "Caching_Mechanism", "SIMPLE runs as ADVANCED. MQSim itself stops with an error on it"
            )
        shares = self._shares("Data_Cache_Sharing_Mode", flows)
        if slots < shares:
            raise device.refusal("Data_Cache_Capacity", f"give each of the {flows} flows a page, or give 0")

        on_their_way = min(slots // shares, math.prod(self.counts.values()))  # a page for each plane
        row = device.whole("Data_Cache_DRAM_Row_Size", 1)
        bytes_per_us = 2 * device.whole("Data_Cache_DRAM_Data_Busrt_Size", 1)
        bytes_per_us *= device.whole("Data_Cache_DRAM_Data_Rate", 1)
        activate, column, precharge = (
            device.whole(f"Data_Cache_DRAM_{name}", 0, 10**8) for name in ("tRCD", "tCL", "tRP")
        )
        return {
            "cache.size": size_setting(slots * page),
            "cache.write_limit": size_setting(on_their_way * page),
            "cache.admission": "in-order",
            **({"cache.sharing": "per-partition"} if shares > 1 else {}),
            "cache.read_fill": "requested",
            "cache.destage_level": 0,
            "cache.flush_after": "never",
            "cache.hot_window": "1s" if on_their_way < slots // shares else "0s",
            "cache.latency": time_text(activate + column),
            "cache.bandwidth": _rate_text(row / (row / bytes_per_us + precharge / 1000)),
        }

    def _shares(self, name: str, flows: int) -> int:
        return 1 if self._device.choice(name, ("SHARED", "EQUAL_PARTITIONING")) == "SHARED" else flows

    def _mapping(self, partitions: Sequence[Partition], reserve: Reserve) -> Keys:
        device = self._device
        device.choice("Address_Mapping", ["PAGE_LEVEL"])
        if sorted(order := device.text("Plane_Allocation_Scheme").upper()) != sorted("CWDP"):
            raise device.refusal("Plane_Allocation_Scheme", "write each of the letters C, W, D and P once")
        keys: Keys = {
            "ftl.mapping": "dftl" if self._has_table_in_flash else "page",
            "ftl.spare": float(self._spare_with(reserve)),
            "ftl.allocation": "static",
            "ftl.plane_order": order,
            "ftl.unwritten_reads": "flash",
        }
        if partitions != [{}]:
            keys |= {
                "ftl.partitions": [*map(_partition_text, partitions)],
                "ftl.open_blocks": "shared" if reserve.shares_open_block else "per-partition",
            }
        if self._has_table_in_flash:
            shares = self._shares("CMT_Sharing_Mode", len(partitions))
            cached = self._entry_size(addresses=2)
            keys |= {
                "dftl.cache_size": size_setting(device.whole("CMT_Capacity", shares * cached, 16 << 30)),
                **({"dftl.sharing": "per-partition"} if shares > 1 else {}),
                "dftl.cached_entry_size": size_setting(cached),
                "dftl.stored_entry_size": size_setting(self._entry_size(addresses=1)),
            }
        return keys

    def _entry_size(self, addresses: int) -> int:
        """Page numbers, and a bit for each sector."""
        address_bits = math.log2(math.prod(self.counts.values()) * self._blocks * self._pages)
        return min(64, math.ceil((addresses * address_bits + self._page_size // SECTOR) / 8))

    def _cleaning(self, occupancy: float, reserve: Reserve) -> Keys:
        device = self._device
        threshold = self._threshold(reserve.most_free)
        keys: Keys = {
            "ftl.cleaning": _CLEANING[self.cleaning],
            "ftl.cleaning_trigger": "blocks",
            "sim.run_in": False,
            "ftl.cleaning_threshold": threshold,
            "ftl.reserve_blocks": min(threshold, _LEAST_FREE_BLOCKS) - 1,
            "ftl.cleaning_priority": "high",
            "ftl.copy_back": device.is_true("Use_Copyback_for_GC"),
        }
        if self.cleaning == "RGA":
            keys["ftl.choices"] = max(1, self._blocks.bit_length() - 1)
        if self.cleaning == "RANDOM_PP":
            keys["ftl.least_stale"] = occupancy
        if device.is_true("Preemptible_GC_Enabled"):
            keys["ftl.cleaning_priority"] = "low"
            keys["ftl.urgent_cleaning_blocks"] = max(
                1, int(device.number("GC_Hard_Threshold", 0, 1) * self._blocks)
            )
        return keys

    def _reserve(self, partitions: Sequence[Partition]) -> Reserve:
        entries = self._page_size // self._entry_size(addresses=1) if self._has_table_in_flash else None
        reserve = fit_reserve(self._blocks, self._pages, self._spare, entries, partitions)
        name, too_few = "Overprovisioning_Ratio", f"leaves a plane {self._spare_blocks()}, too few for"
        if reserve.added_blocks and self._spare < _ORDINARY_SPARE:
            raise self._device.refusal(
                name, f"that {too_few} garbage collection. Raise it, or Block_No_Per_Plane"
            )
        if reserve.added_blocks:
            self._device.warn(
                name,
                f"{too_few} garbage collection: it gets {reserve.added_blocks} more. The capacity is the same, "
                f"and any garbage collection is that of a ratio of {self._spare_with(reserve):.3f}",
            )
        if reserve.shares_open_block:
            self._device.warn(name, f"{too_few} each flow to have its own open block: they share one")
        return reserve

    def _spare_with(self, reserve: Reserve) -> Decimal:
        return 1 - (1 - self._spare) * self._blocks / (self._blocks + reserve.added_blocks)

    def _spare_blocks(self) -> str:
        return f"{float(self._spare * self._blocks):g} blocks of over-provisioning"

    def _threshold(self, most: int) -> int:
        """MQSim's, unless the over-provisioning cannot hold it: there MQSim stalls or crashes once the device has filled."""
        device = self._device
        wanted = max(_LEAST_FREE_BLOCKS, int(device.number("GC_Exec_Threshold", 0, 1) * self._blocks))
        if most < wanted:
            device.warn(
                "GC_Exec_Threshold",
                f"stands for {wanted} free blocks, which a plane with {self._spare_blocks()} cannot keep: "
                f"garbage collection starts at {most}",
            )
        # MQSim holds a block open for the table even where that is not in flash.
        return min(most, wanted + (not self._has_table_in_flash))

    def _wear_levelling(self) -> Keys:
        device = self._device
        is_dynamic = device.is_true("Dynamic_Wearleveling_Enabled")
        if not device.is_true("Static_Wearleveling_Enabled"):
            return {"ftl.wear_levelling": "dynamic" if is_dynamic else "none"}
        if not is_dynamic:
            device.warn(
                "Dynamic_Wearleveling_Enabled", "false is not honoured: static levelling includes dynamic"
            )
        return {
            "ftl.wear_levelling": "static",
            "ftl.wear_gap": device.whole("Static_Wearleveling_Threshold", 1, 10**9),
        }

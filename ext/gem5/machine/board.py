"""The machine as the guest's kernel knows it. A cached boot fits for as long as this file is the same."""

from m5 import objects
from m5.util import fdthelper as fdt

MEMORY_START = 0x80000000
MSI_FRAME = 0x2C1C0000
# A core's clock, and its speed as Linux's scheduler is told it.
_CORES = {"uniform": ("2GHz", 1024), "little": ("1.8GHz", 400), "big": ("2.8GHz", 1024)}

# Without FEAT_PAuth, gem5's O3 loses the link register at the kernel's PAC hints.
_EXTENSIONS = [
    "LPAE",
    "FEAT_AES",
    "FEAT_PMULL",
    "FEAT_SHA1",
    "FEAT_SHA256",
    "FEAT_CRC32",
    "FEAT_LSE",
    "FEAT_PAuth",
]

_GIC, _MSI, _CLOCK, _FIRST_CPU = 1, 2, 3, 4  # phandles
_SPI, _PPI, _LEVEL_HIGH, _LEVEL_LOW_ON_ALL_CPUS = 0, 1, 4, 0xF08


def make_system(cores, memory_mib, kernel, loader, initramfs, command_line, device_tree):
    """`cores` has each one's kind. The CPUs are the fast ones; they, the memory and DMA are not yet connected."""
    system = objects.ArmSystem(
        mem_mode="atomic_noncaching", release=objects.ArmRelease(extensions=_EXTENSIONS)
    )
    system.mem_ranges = [objects.AddrRange(MEMORY_START, size=memory_mib << 20)]
    system.voltage_domain = objects.VoltageDomain()
    system.clk_domain = objects.SrcClockDomain(clock="1GHz", voltage_domain=system.voltage_domain)
    for kind in dict.fromkeys(cores):
        clock = objects.SrcClockDomain(clock=_CORES[kind][0], voltage_domain=system.voltage_domain)
        setattr(system, f"{kind}_clock", clock)
    system.cpu = [
        objects.ArmNonCachingSimpleCPU(cpu_id=core, clk_domain=clock_of(system, kind))
        for core, kind in enumerate(cores)
    ]
    for cpu in system.cpu:
        cpu.createThreads()
        cpu.createInterruptController()

    system.realview = objects.VExpress_GEM5_V1()
    system.gic_cpu_addr = system.realview.gic.cpu_addr
    system.terminal = objects.Terminal()
    system.vncserver = objects.VncServer()
    system.membus = objects.SystemXBar()
    system.membus.nowhere = objects.BadAddr()
    system.membus.default = system.membus.nowhere.pio
    system.system_port = system.membus.cpu_side_ports
    system.iobus = objects.IOXBar()
    system.iobridge = objects.Bridge(delay="50ns")
    system.iobridge.cpu_side_port = system.membus.mem_side_ports
    system.iobridge.mem_side_port = system.iobus.cpu_side_ports
    system.realview.attachOnChipIO(system.membus, system.iobridge)
    system.realview.attachIO(system.iobus)

    system.workload = objects.ArmFsLinux(
        object_file=kernel,
        load_addr_mask=0xFFFFFFF,
        initrd_filename=initramfs,
        dtb_filename=device_tree,
        command_line=command_line,
    )
    system.realview.setupBootLoader(system, None, [loader])
    tree = fdt.Fdt()
    tree.add_rootnode(_device_tree(cores, memory_mib << 20, int(system.workload.cpu_release_addr)))
    tree.writeDtbFile(device_tree)
    return system


def clock_of(system, kind):
    return getattr(system, f"{kind}_clock")


def _node(name, properties, *children):
    node = fdt.FdtNode(name)
    for key, value in properties.items():
        values = value if isinstance(value, list) else [value]
        if value is True:
            node.append(fdt.FdtProperty(key))
        else:
            node.append(
                (fdt.FdtPropertyStrings if isinstance(values[0], str) else fdt.FdtPropertyWords)(key, values)
            )
    node.appendList(children)
    return node


def _wide(*numbers):
    return [half for number in numbers for half in divmod(number, 1 << 32)]


def _cpus(cores, release_address):
    """Linux reads the capacity only of the cores that `cpu-map` lists. Each kind is a cluster there."""
    shared = {
        "device_type": "cpu",
        "compatible": "arm,armv8",
        "enable-method": "spin-table",
        "cpu-release-addr": _wide(release_address),
    }
    cpus, clusters = [], {}
    for core, kind in enumerate(cores):
        own = {"reg": core, "capacity-dmips-mhz": _CORES[kind][1], "phandle": _FIRST_CPU + core}
        cpus.append(_node(f"cpu@{core}", {**shared, **own}))
        cluster = clusters.setdefault(kind, [])
        cluster.append(_node(f"core{len(cluster)}", {"cpu": own["phandle"]}))
    listed = (_node(f"cluster{number}", {}, *cluster) for number, cluster in enumerate(clusters.values()))
    return _node("cpus", {"#address-cells": 1, "#size-cells": 0}, _node("cpu-map", {}, *listed), *cpus)


def _device_tree(cores, memory_bytes, release_address):
    """Only what the guest uses of VExpress_GEM5_V1. gem5's own tree has no MSI frame, and edge-triggered INTx."""
    two_cells = {"#address-cells": 2, "#size-cells": 2}
    gic = {
        "compatible": "arm,cortex-a15-gic",
        "interrupt-controller": True,
        "#interrupt-cells": 3,
        "reg": _wide(0x2C001000, 0x1000, 0x2C002000, 0x1000),
        "ranges": True,
        "phandle": _GIC,
    }
    frame = {
        "compatible": "arm,gic-v2m-frame",
        "msi-controller": True,
        "reg": _wide(MSI_FRAME, 0x1000),
        "phandle": _MSI,
    }
    timer = {
        "compatible": "arm,armv8-timer",
        "interrupts": [cell for line in (13, 14, 11, 10) for cell in (_PPI, line, _LEVEL_LOW_ON_ALL_CPUS)],
    }
    clock = {"compatible": "fixed-clock", "#clock-cells": 0, "clock-frequency": 24_000_000, "phandle": _CLOCK}
    uart = {
        "compatible": ["arm,pl011", "arm,primecell"],
        "reg": _wide(0x1C090000, 0x1000),
        "interrupts": [_SPI, 5, _LEVEL_HIGH],
        "clocks": [_CLOCK, _CLOCK],
        "clock-names": ["uartclk", "apb_pclk"],
    }
    pci = {
        "compatible": "pci-host-ecam-generic",
        "device_type": "pci",
        "#address-cells": 3,
        "#size-cells": 2,
        "#interrupt-cells": 1,
        "reg": _wide(0x30000000, 0x10000000),
        "bus-range": [0, 0],
        "ranges": [0x02000000, *_wide(0, 0x40000000, 0x40000000)],
        "interrupt-map-mask": [3 << 11, 0, 0, 0],
        "interrupt-map": [
            cell
            for slot in range(4)
            for cell in (slot << 11, 0, 0, 0, _GIC, 0, 0, _SPI, 68 + slot, _LEVEL_HIGH)
        ],
        "msi-parent": _MSI,
        "dma-coherent": True,
    }
    return _node(
        "/",
        {**two_cells, "compatible": "linux,dummy-virt", "interrupt-parent": _GIC},
        _node("chosen", {"rng-seed": list(range(1, 17))}),
        _node("memory@80000000", {"device_type": "memory", "reg": _wide(MEMORY_START, memory_bytes)}),
        _cpus(cores, release_address),
        _node("interrupt-controller@2c001000", {**two_cells, **gic}, _node("msi@2c1c0000", frame)),
        _node("timer", timer),
        _node("clock", clock),
        _node("serial@1c090000", uart),
        _node("pci@30000000", pci),
    )

"""What may differ between runs from one boot: the detailed CPUs, the caches and the memory's timing."""

from board import MSI_FRAME
from m5 import objects

_DETAILED_CPUS = {"timing": "ArmTimingSimpleCPU", "o3": "ArmO3CPU"}


def connect(system, cpu_model):
    """Gives the detailed CPUs, which start switched out; the atomic model has none, and no caches."""
    system.memory = objects.MemCtrl(dram=objects.DDR4_2400_8x8(range=system.mem_ranges[0]))
    system.memory.port = system.membus.mem_side_ports
    upward = [objects.AddrRange(MSI_FRAME, size=0x10000)]
    is_atomic = cpu_model == "atomic"
    system.upbridge = objects.Bridge(
        delay="50ns", ranges=[*upward, *system.mem_ranges] if is_atomic else upward
    )
    system.upbridge.cpu_side_port = system.iobus.mem_side_ports
    system.upbridge.mem_side_port = system.membus.cpu_side_ports
    if is_atomic:
        for cpu in system.cpu:
            cpu.connectBus(system.membus)
        return []

    system.iocache = _cache("4KiB", ways=8, cycles=25, misses=32, addr_ranges=system.mem_ranges)
    system.iocache.cpu_side = system.iobus.mem_side_ports
    system.iocache.mem_side = system.membus.cpu_side_ports
    system.l2bus = objects.L2XBar(clk_domain=system.cpu_clock)
    system.l2 = _cache("1MiB", ways=16, cycles=10, misses=32, clk_domain=system.cpu_clock)
    system.l2.cpu_side = system.l2bus.mem_side_ports
    system.l2.mem_side = system.membus.cpu_side_ports
    detailed = []
    for core, cpu in enumerate(system.cpu):
        instructions = _cache("64KiB", ways=4, cycles=1, misses=4, is_read_only=True, writeback_clean=True)
        cpu.addPrivateSplitL1Caches(instructions, _cache("64KiB", ways=4, cycles=2, misses=16))
        cpu.connectCachedPorts(system.l2bus.cpu_side_ports)
        model = getattr(objects, _DETAILED_CPUS[cpu_model])
        detailed.append(model(cpu_id=core, clk_domain=system.cpu_clock, switched_out=True, isa=cpu.isa))
        detailed[-1].createThreads()
    system.detailed = detailed
    return detailed


def _cache(size, ways, cycles, misses, **more):
    latencies = dict.fromkeys(("tag_latency", "data_latency", "response_latency"), cycles)
    return objects.Cache(size=size, assoc=ways, mshrs=misses, tgts_per_mshr=16, **latencies, **more)

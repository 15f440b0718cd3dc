"""What may differ between runs from one boot: the detailed CPUs, the caches and the memory's timing."""

from board import MSI_FRAME, clock_of
from m5 import objects

# For each kind of core: its model under `o3`, each first-level cache, and the cache that its kind shares.
_CLUSTERS = {
    "uniform": ("ArmO3CPU", "64KiB", "1MiB"),
    "little": ("ArmMinorCPU", "32KiB", "256KiB"),
    "big": ("ArmO3CPU", "64KiB", "1MiB"),
}
_LPDDR_CHANNEL_BITS = (8, 9)


def connect(system, cores, cpu_model):
    """Gives the detailed CPUs, which start switched out; the atomic model has none, and no caches."""
    is_atomic = cpu_model == "atomic"
    # Interleaved memory would slow the atomic CPU, which does not wait for memory in any case.
    drams = _lpddr(system) if "big" in cores and not is_atomic else _ddr(system)
    system.memory = [objects.MemCtrl(dram=dram, port=system.membus.mem_side_ports) for dram in drams]
    upward = [objects.AddrRange(MSI_FRAME, size=0x10000)]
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
    buses = {kind: _add_shared_cache(system, kind) for kind in dict.fromkeys(cores)}
    detailed = []
    for core, (kind, cpu) in enumerate(zip(cores, system.cpu, strict=True)):
        pipelined, first_level, _ = _CLUSTERS[kind]
        instructions = _cache(
            first_level, ways=4, cycles=1, misses=4, is_read_only=True, writeback_clean=True
        )
        cpu.addPrivateSplitL1Caches(instructions, _cache(first_level, ways=4, cycles=2, misses=16))
        cpu.connectCachedPorts(buses[kind].cpu_side_ports)
        model = getattr(objects, pipelined if cpu_model == "o3" else "ArmTimingSimpleCPU")
        detailed.append(model(cpu_id=core, clk_domain=clock_of(system, kind), switched_out=True, isa=cpu.isa))
        detailed[-1].createThreads()
    system.detailed = detailed
    return detailed


def _ddr(system):
    return [objects.DDR4_2400_8x8(range=system.mem_ranges[0])]


def _lpddr(system):
    whole, masks = system.mem_ranges[0], [1 << bit for bit in _LPDDR_CHANNEL_BITS]
    return [
        objects.LPDDR5_6400_1x16_BG_BL32(
            range=objects.AddrRange(whole.start, size=whole.size(), masks=masks, intlvMatch=channel)
        )
        for channel in range(1 << len(masks))
    ]


def _add_shared_cache(system, kind):
    """Gives the bus in front of it."""
    clock = clock_of(system, kind)
    bus = objects.L2XBar(clk_domain=clock)
    cache = _cache(_CLUSTERS[kind][2], ways=16, cycles=10, misses=32, clk_domain=clock)
    setattr(system, f"{kind}_bus", bus)
    setattr(system, f"{kind}_l2", cache)
    cache.cpu_side = bus.mem_side_ports
    cache.mem_side = system.membus.cpu_side_ports
    return bus


def _cache(size, ways, cycles, misses, **more):
    latencies = dict.fromkeys(("tag_latency", "data_latency", "response_latency"), cycles)
    return objects.Cache(size=size, assoc=ways, mshrs=misses, tgts_per_mshr=16, **latencies, **more)

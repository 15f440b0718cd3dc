#include "tier/ram_region.h"

#include "ftl/page/page_mapping.h"

namespace kilnsim {
namespace {

constexpr Condition with_ram{"ram.size", "0", true};

const NumberParam ram_threshold{
    {.key = "ram.threshold",
     .fallback = "0.9",
     .max = "1",
     .help = "The oldest data is written back once more than this share of the RAM is used.",
     .only_with = with_ram}};
const NumberParam keep{{.key = "ram.write_back_to",
                        .fallback = "0.5",
                        .max = "1",
                        .help = "Once writing back has begun, it goes on until the RAM's use is down to this "
                                "share of ram.threshold.",
                        .only_with = with_ram}};
const TimeParam ram_latency{{.key = "ram.latency",
                             .fallback = "100ns",
                             .max = "1s",
                             .help = "The fixed time of each access to the RAM region.",
                             .only_with = with_ram,
                             .also_with = with_flat_dram}};
const BandwidthParam ram_bandwidth{{.key = "ram.bandwidth",
                                    .fallback = "3.2GB/s",
                                    .min = "1kB/s",
                                    .help = "The data rate of the RAM region.",
                                    .only_with = with_ram,
                                    .also_with = with_flat_dram}};
const EnergyParam ram_byte_energy{{.key = "energy.ram_byte",
                                   .fallback = "0J",
                                   .help = "The energy to move one byte into or out of the RAM region.",
                                   .only_with = with_ram,
                                   .also_with = with_flat_dram}};

FlatTiming flat_timing(const Config& config) {
    const double byte_time = 1e9 / config[ram_bandwidth];
    return {config[ram_latency], 1, byte_time, byte_time, config[ram_byte_energy], config[ram_byte_energy]};
}

class RamRegion : public DurableTier {
public:
    RamRegion(const Config& config, const Mapping::Context& context, PageMapping& mapping)
        : DurableTier("ram", ram_region_bytes(config), context.layout, mapping, context.flash, context.events,
                      make_dram(config, context.events, flat_timing(config))),
          mapping_(mapping),
          high_(Quantity{config[ram_threshold], true}.of(capacity_)),
          low_(Quantity{config[keep], true}.of(high_)) {}

private:
    bool admits(const UnitWrite& write) override {
        return mapping_.placement().choose(write, mapping_.stream_of(write)) == Placement::ram;
    }
    void noted(const UnitWrite& write, Slot slot, bool was_here) override {
        if (slot != none)
            mapping_.placement().placed(write, was_here ? Placement::ram : mapping_.stream_of(write),
                                        Placement::ram);
    }
    void after_write() override {
        if (staying() > high_) write_back_to(low_);
    }
    void prepare_write_back(UnitWrite& write) const override { write.leaves_ram = true; }

    PageMapping& mapping_;
    uint64_t high_, low_;
};

}  // namespace

std::unique_ptr<DurableTier> make_ram_region(const Mapping::Context& context, Mapping& mapping) {
    if (ram_region_bytes(context.config) == 0) return nullptr;
    return std::make_unique<RamRegion>(context.config, context, dynamic_cast<PageMapping&>(mapping));
}

}  // namespace kilnsim

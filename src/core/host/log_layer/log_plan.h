#pragma once

#include <memory>

#include "ftl/layout.h"

namespace kilnsim {

inline constexpr Condition with_host_layer{"zns.host_layer", "none", true};

// The sizes that the host's log-structured layer works with. A block is a mapping unit. A place is a block's
// position in the sequential zones, which are numbered from 0 here.
struct LogPlan {
    // Null unless the device has the layer.
    static std::unique_ptr<LogPlan> make(const Config& config, const Layout& layout,
                                         const Geometry& geometry);
    LogPlan(const Config& config, const Layout& layout, const Geometry& geometry);

    uint64_t places() const { return zones * zone_blocks; }
    uint64_t bytes() const { return blocks * block_size; }
    ZoneId zone_of(uint64_t place) const { return static_cast<ZoneId>(by_zone.quotient(place)); }
    Unit unit_at(uint64_t place) const { return first_zone * zone_blocks + place; }  // of the device
    uint64_t idle_level() const { return level + idle_zones * zone_blocks; }

    uint32_t block_size;
    ZoneId first_zone, zones;
    uint32_t logs;       // for new data. The copies have one more
    uint32_t for_mount;  // empty zones that only a mount may use
    uint32_t idle_zones = 0;
    // All in blocks.
    uint64_t zone_blocks, page_blocks, program_blocks;
    uint64_t blocks = 0, conventional_blocks;  // that the application sees, here and without zones
    uint64_t copy_blocks = 0, copy_window = 0;
    uint64_t level = 0;  // of room that garbage collection keeps
    uint64_t slack = 0;  // by which new writes may run ahead of it
    Divisor by_zone;
};

}  // namespace kilnsim

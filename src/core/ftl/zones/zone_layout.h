#pragma once

#include "blocks/parity_layout.h"

namespace kilnsim {

using ZoneId = uint32_t;

// How a zoned device's addresses divide: conventional zones, then sequential ones, and then the conventional
// logical unit. Zones lie here without gaps, each as long as its capacity. A driver sees them `zone_size`
// apart.
class ZoneLayout {
public:
    struct Room {
        double spare;                // of a conventional device on this flash
        uint32_t programs_in_row;    // for data, in one block of each plane
        uint32_t rows_for_slc_mode;  // of a buffer that comes out of the capacity
    };

    ZoneLayout() = default;  // of a device without zones
    ZoneLayout(const Config& config, const Geometry& geometry, Room room);

    bool exists() const { return zones > 0; }

    // In mapping units.
    Unit first_unit(ZoneId zone) const { return zone * units_per_zone; }
    ZoneId zone_of(Unit unit) const { return static_cast<ZoneId>(by_zone_.quotient(unit)); }
    bool is_sequential(Unit unit) const {
        return unit >= first_unit(conventional_zones) && unit < first_unit(zones);
    }
    uint64_t units() const { return first_unit(zones) + conventional_unit; }

    // In bytes. An offset beyond the zones gives `zones`.
    uint64_t start(ZoneId zone) const { return zone * zone_capacity; }
    ZoneId zone_at(uint64_t offset) const {
        return static_cast<ZoneId>(std::min<uint64_t>(offset / zone_capacity, zones));
    }

    ZoneId zones = 0, conventional_zones = 0;  // the second are among the first
    uint32_t dies_per_zone = 0;
    uint32_t log_rows = 0;  // blocks of each plane that the page-mapped log is expected to fill at most
    uint64_t units_per_zone = 0, conventional_unit = 0;  // in mapping units
    uint64_t zone_capacity = 0, zone_size = 0;           // in bytes; the size is a power of two

private:
    Divisor by_zone_;
};

}  // namespace kilnsim

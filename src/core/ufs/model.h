#pragma once

// The model in UFS's terms.

#include "bus/disk.h"
#include "host/links/ufs.h"
#include "sim/error.h"
#include "ufs/spec.h"

namespace kilnsim::ufs {

inline UfsLink& link_of(Device& model) {
    auto* const link = dynamic_cast<UfsLink*>(&model.link());
    if (link == nullptr) refuse("a UFS controller needs a UFS link: set host.interface to ufs");
    return *link;
}

// A unit with blocks, as against a well-known one.
inline bool is_disk(const Device& model, uint8_t unit) { return unit < model.logical_units().size(); }
inline bool has_unit(const Device& model, uint8_t unit) {
    return is_disk(model, unit) || std::ranges::count(well_known_units, unit) > 0;
}
inline uint64_t blocks_of(const Device& model, uint8_t disk) {
    return Disk(model, disk).size() / block_bytes;
}
inline bool is_zoned(const Device& model, uint8_t unit) {
    return is_disk(model, unit) && Disk(model, unit).zones() != nullptr;
}

inline std::vector<uint8_t> all_units(const Device& model) {
    std::vector<uint8_t> units;
    for (uint8_t disk = 0; is_disk(model, disk); ++disk) units.push_back(disk);
    units.insert(units.end(), well_known_units.begin(), well_known_units.end());
    return units;
}

}  // namespace kilnsim::ufs

#pragma once

// The model in NVMe's terms.

#include "bus/disk.h"
#include "bus/health.h"

namespace kilnsim::nvme {

// Namespace 1 is logical unit 0.
inline bool has_namespace(const Device& model, uint32_t id) { return id - 1 < model.logical_units().size(); }
inline const LogicalUnits::Range& range_of(const Device& model, uint32_t id) {
    return model.logical_units()[id - 1];
}

inline Disk disk_of(const Device& model, uint32_t id) { return {model, id - 1}; }

inline uint16_t kelvin_of(double celsius) { return nearest(std::min(celsius + 273.15, 65535.0)); }
inline uint16_t kelvin(const Device& model) { return kelvin_of(celsius_of(model)); }

struct Thresholds {
    uint16_t warning, critical;  // in kelvin
};

inline Thresholds thresholds(const Device& model) {
    const auto [first, last] = celsius_limits(model).value_or(std::pair(70.0, 85.0));
    return {kelvin_of(first), kelvin_of(std::max(last, first + 1))};
}

}  // namespace kilnsim::nvme

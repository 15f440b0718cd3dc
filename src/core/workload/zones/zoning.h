#pragma once

// Whether flows can run straight on a device's zones, and what they then need.

#include "workload/flow.h"

namespace kilnsim {

// Of a synthetic flow. Where it fills zones, `range` shrinks to the whole ones that it has.
Flow::Zoning zoning_of(const Config& config, const Device& device, ByteRange& range, bool writes,
                       bool discards);
// Of a flow that writes wherever it likes.
Flow::Zoning zoning_in_any_order(const Device& device, ByteRange range, std::string obstacle);

std::string why_not_on_zones(const std::vector<Flow>& flows, const Device& device);  // empty if they can
// Gives each flow that fills zones its host, or refuses them all.
void connect_to_zones(std::vector<Flow>& flows, Device& device);

}  // namespace kilnsim

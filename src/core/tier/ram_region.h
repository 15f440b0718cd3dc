#pragma once

#include "ftl/mapping.h"
#include "tier/durable_tier.h"

namespace kilnsim {

// The battery-backed RAM above the regions of DAC or DEB, or null. The mapping's placement says what belongs
// there.
std::unique_ptr<DurableTier> make_ram_region(const Config& config, Mapping& mapping, Flash& flash,
                                             Events& events);

}  // namespace kilnsim

#pragma once

#include "workload/flow.h"

namespace kilnsim {

// `index` tells apart the flows of one run.
Flow synthetic_flow(const Config& config, const Device& device, uint32_t app, uint32_t index);

bool repeats_anothers_draws(const Config& config);

// The keys that only a synthetic flow reads.
bool is_synthetic_key(std::string_view key);

}  // namespace kilnsim

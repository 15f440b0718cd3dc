#pragma once

#include "device/device.h"
#include "ftl/skew.h"
#include "workload/flow.h"

namespace kilnsim {

bool ages_under_own_writes(const Config& config);
bool was_asked_for_own_writes(const Config& config);  // given that it does: rather than by default

// The writes under which `steady` ages a device that is about to run these flows. Nothing if they are
// uniform, or if no one skew describes them.
std::optional<Skew> steady_writes(const std::vector<Flow>& flows, Device& device, double fill);

}  // namespace kilnsim

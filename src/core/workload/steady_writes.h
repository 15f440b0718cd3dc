#pragma once

#include "device/device.h"
#include "ftl/skew.h"
#include "workload/flow.h"

namespace kilnsim {

// The writes under which `steady` ages a device that is about to run these flows.
struct SteadyWrites {
    SteadyWrites(const std::vector<Flow>& flows, Device& device, double fill);

    std::optional<Skew> skew;  // or they are uniform
    std::string obstacle;      // why they are, where the device asks for the flows' own and those are skewed
};

}  // namespace kilnsim

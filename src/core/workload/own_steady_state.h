#pragma once

#include "device/device.h"
#include "workload/flow.h"

namespace kilnsim {

// Whether these flows would, in the long run, leave a newly steady device in another state. Neither hints nor
// policies count, so that a design and its baseline have the same history.
bool have_own_steady_state(const std::vector<Flow>& flows, Device& device);

}  // namespace kilnsim

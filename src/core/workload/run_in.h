#pragma once

#include "device/device.h"
#include "workload/flow.h"

namespace kilnsim {

// Ageing says where the data lies. How much free space and cache a drive has in hand depends on its workload.
// So a newly aged one rests here, if the flows leave it the idle time to keep up. Otherwise this gives the
// bytes that they must write before the figures start, like SNIA's workload-dependent preconditioning.
// Where reads suffer once writes have backed up, the writes first do so, on a drive of any age.
// A cache of L2P segments is left as the synthetic flows would keep it.
uint64_t prepare_for(const std::vector<Flow>& flows, Device& device);

}  // namespace kilnsim

#pragma once

#include "device/device.h"
#include "workload/flow.h"

namespace kilnsim {

// `steady` begins as the state that small uniform writes leave, with all data mixed. Other writes change it
// only over whole drive writes. So such flows go on ageing the device, out of time, until its write
// amplification has settled.
struct OwnAgeing {
    // Before checking starts. The flows go on from the addresses at which this leaves them.
    OwnAgeing(std::vector<Flow>& flows, Device& device, uint64_t warmup_requests, const Progress& progress);
    OwnAgeing() = default;

    void report(Report& report) const;

    uint64_t bytes_written = 0;
    bool is_cut_short = false;
};

}  // namespace kilnsim

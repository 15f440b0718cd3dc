#pragma once

// FDP's handles as SCSI's permanent streams, which a write chooses by its group number.

#include "ufs/model.h"

namespace kilnsim::ufs {

uint32_t count_streams(Device& model);  // 0 without FDP

// The mode page that says which of the 64 groups are streams.
Structure io_hints_page(uint32_t streams);
// For GET STREAM STATUS.
Structure stream_status(uint32_t streams, uint32_t first);

}  // namespace kilnsim::ufs

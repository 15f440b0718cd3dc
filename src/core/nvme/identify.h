#pragma once

// The data structures of Identify.

#include "nvme/spec.h"

namespace kilnsim::nvme {

// Fills `data` unless the command is refused.
Status identify(const Command& command, uint64_t capacity, uint64_t seed, Structure& data);

}  // namespace kilnsim::nvme

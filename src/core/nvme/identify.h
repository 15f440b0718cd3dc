#pragma once

// The data structures of Identify.

#include "bus/drive.h"
#include "nvme/data_placement.h"

namespace kilnsim::nvme {

// Fills `data` unless the command is refused. `configuration` is the register.
Status identify(const Command& command, Drive& drive, const DataPlacement& placement, uint32_t configuration,
                Structure& data);

}  // namespace kilnsim::nvme

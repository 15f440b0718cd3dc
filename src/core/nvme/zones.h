#pragma once

// The data structures and statuses of the Zoned Namespace command set.

#include "bus/disk.h"
#include "nvme/spec.h"

namespace kilnsim::nvme {

Status status_of(ZoneError error);

void describe_zoned_controller(Structure& data);
void describe_zoned_namespace(Structure& data, const Disk& disk);

// Of `size` bytes: the zones that pass the filter, from the one at `address` on. A partial report counts only
// those that it holds whole.
Structure zone_report(const Disk& disk, uint64_t address, uint32_t filter, bool is_partial, uint64_t size);

}  // namespace kilnsim::nvme

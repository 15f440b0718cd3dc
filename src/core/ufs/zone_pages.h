#pragma once

// What a zoned unit reports under SCSI's zoned block commands (ZBC).

#include "ufs/model.h"

namespace kilnsim::ufs {

// Refuses zones that SCSI and Linux could not be shown.
void check_zones(const Device& model);

// Fills in the page of the zoned block device characteristics.
void describe_zones(Structure& page, const Disk& disk);
// For REPORT ZONES, from the zone at `address` on. It is empty if there is no such option.
Structure zone_report(const Disk& disk, uint64_t address, uint32_t option, bool is_partial,
                      uint64_t allocated);

}  // namespace kilnsim::ufs

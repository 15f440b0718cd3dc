#pragma once

#include "host/zones/zone_table.h"
#include "sim/random.h"

namespace kilnsim::testing {

// Turns a request that was drawn for any device into one that a zoned host might make, such as a write at a
// write pointer, an append or a zone operation. False for the few that it leaves against the rules.
bool fit_to_zones(Request& request, const ZoneTable& zones, Random& random);

}  // namespace kilnsim::testing

#pragma once

#include "ftl/zones/zone_layout.h"
#include "nand/op.h"

namespace kilnsim {

// The side of a mapping that keeps zones in flash. Discarding a whole sequential zone resets it.
class ZoneStore {
public:
    struct Found {
        uint64_t units = 0;  // up to the last that has data
        bool is_finished = false;
    };

    virtual ~ZoneStore() = default;

    // The zone will get no more than so many units, some of which may be yet to come. Gives what ends when
    // they are all in place. It may be called again.
    virtual OpRef finish(ZoneId zone, uint64_t units) = 0;
    virtual Found found_in(ZoneId zone) const = 0;  // after preconditioning or a mount
    // Those that it had taken when the device wore out. They can be read, and will never reach the flash.
    virtual uint64_t stranded_units() const = 0;
};

}  // namespace kilnsim

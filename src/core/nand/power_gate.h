#pragma once

#include "sim/types.h"

namespace kilnsim {

// Keeps dies from drawing more power than the device may.
class PowerGate {
public:
    virtual ~PowerGate() = default;

    // A die is given a command of so many operations. Gives the time before which its array may not begin.
    virtual Time admit(uint32_t operations) = 0;
};

}  // namespace kilnsim

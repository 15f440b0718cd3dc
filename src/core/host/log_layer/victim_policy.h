#pragma once

#include "sim/policy.h"

namespace kilnsim {

// Chooses which zone the host layer cleans, among the full ones that have any stale data.
class VictimPolicy : public Stage {
public:
    static constexpr std::string_view key = "zns.host_cleaning";
    struct Context {
        const Config& config;
    };

    // The highest goes first, and of equals the oldest. The age is the zones' worth of data written since.
    virtual double merit(double valid_share, double age) = 0;
};

}  // namespace kilnsim

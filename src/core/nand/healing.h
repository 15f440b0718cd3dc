#pragma once

#include <algorithm>

#include "sim/params.h"

namespace kilnsim {

// Self-healing cells: heating gives a worn block another, shorter life.
class Healing {
public:
    explicit Healing(const Config& config);

    uint32_t heatings_left(uint32_t life, uint32_t heatings) const {
        if (heatings >= most_heatings_ || life <= life_step) return 0;
        return std::min(most_heatings_ - heatings, life_step == 0 ? none : (life - 1) / life_step);
    }
    uint32_t heated_after(uint32_t life) const {
        return std::max(1U, static_cast<uint32_t>(nearest(heating_point_ * life)));
    }
    uint64_t erases_left(uint32_t life, uint32_t heatings, uint32_t cycles) const;  // over all its lives

    const bool is_on;
    const uint32_t life_step;
    const Time time;
    const double energy;

private:
    uint32_t most_heatings_;
    double heating_point_;
};

}  // namespace kilnsim

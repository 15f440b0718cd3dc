#pragma once

#include <optional>
#include <vector>

#include "sim/random.h"
#include "sim/types.h"

namespace kilnsim {

// Random writes that favour some units. Each unit has a place, and the places lie in zones, side by side
// from 0. A zone's units are all written equally often.
struct Skew {
    struct Zone {
        uint64_t units;
        double writes;  // a weight

        bool operator==(const Zone&) const = default;
    };

    // Equal pieces from `first` on, whose places are not their addresses.
    struct Scattering {
        Unit first;
        uint64_t piece, pieces;
        Permutation order;  // from places to addresses

        Unit end() const { return first + piece * pieces; }
        bool covers(uint64_t unit) const { return unit >= first && unit < end(); }
    };

    std::vector<Zone> zones;
    std::optional<Scattering> scattering{};

    uint64_t place_of(Unit unit) const;
    Unit unit_at(uint64_t place) const;
    bool is_like(const Skew& other) const;

    // Of exactly so many units, none of its zones empty, and with weights that add up to 1. Nothing if the
    // scattering reaches beyond them, or none is written.
    std::optional<Skew> over(uint64_t units) const;
    // The writes that get past a cache of so many units, in which a unit's writes merge.
    Skew behind_cache(uint64_t units) const;
};

}  // namespace kilnsim

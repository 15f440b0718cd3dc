#pragma once

#include "ftl/zone_census.h"

namespace kilnsim {

// Pairs units with the ranks of the valid addresses, at random but so that each segment has as many of each
// zone as a census says. It needs no table of either.
class ZonedShuffle {
public:
    ZonedShuffle(const ZoneCensus& census, Random& random);

    uint64_t rank_of(Unit unit) const;
    Unit unit_at(uint64_t rank) const;

private:
    // A zone, whose parts are the segments; or the reverse.
    struct Group {
        Permutation order;             // from its members, to their places among its parts
        std::vector<uint64_t> starts;  // of the parts
    };
    struct Side {
        std::vector<Group> groups;
        std::vector<uint64_t> starts;  // of the groups

        void add(const std::vector<uint64_t>& parts, Random& random);
    };

    static uint64_t cross(const Side& from, const Side& to, uint64_t member);

    Skew skew_;
    Side zones_{{}, {0}}, segments_{{}, {0}};
};

}  // namespace kilnsim

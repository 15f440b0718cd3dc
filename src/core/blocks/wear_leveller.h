#pragma once

#include "sim/archive.h"
#include "sim/policy.h"

namespace kilnsim {

class SegmentPool;
using SegmentId = uint32_t;
using DomainId = uint32_t;

// Spreads erases over the segments of a domain.
class WearLeveller {
public:
    static constexpr std::string_view key = "ftl.wear_levelling";
    struct Context {
        const Config& config;
        uint32_t domains;
    };

    virtual ~WearLeveller() = default;

    // Free segments are used in order of rank, and then in the order in which they were freed.
    virtual uint64_t rank(uint32_t erases) const = 0;
    // Asked after each cleaning: a closed segment whose data should move, or `none`.
    virtual SegmentId nominate(const SegmentPool& /*pool*/, DomainId /*domain*/) { return none; }
    virtual void serialize(Archive& /*archive*/) {}
};

}  // namespace kilnsim

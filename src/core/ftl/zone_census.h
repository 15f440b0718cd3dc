#pragma once

#include "blocks/segment_pool.h"
#include "ftl/skew.h"

namespace kilnsim {

// How many units of each of a skew's zones each segment holds, while a log is aged with anonymous units. A
// segment has so many that each count can follow its expected value.
class ZoneCensus {
public:
    // The pool has just been filled with the zones' units, in the order of their addresses.
    ZoneCensus(const SegmentPool& pool, Skew skew, Random& random);

    const Skew& skew() const { return skew_; }
    uint32_t segments() const { return pool_.segments(); }
    uint32_t held_by(SegmentId id) const { return held_[id]; }
    uint32_t held_by(SegmentId id, size_t zone) const { return counts_[id * skew_.zones.size() + zone]; }

    // Each takes units in hand: those that so many writes replace, of which it gives the number, or a
    // victim's.
    uint64_t overwrite(uint64_t writes);
    void pick_up(SegmentId victim);
    // Into the segments that have more valid units than they hold. Any beyond those in hand were written
    // twice, and are stale.
    void put_down();

private:
    uint32_t vacant_in(SegmentId id) const { return pool_[id].used - pool_[id].lost - held_[id]; }
    void spread_over(uint64_t vacancies);

    const SegmentPool& pool_;
    Skew skew_;
    std::vector<uint32_t> counts_, held_;  // by segment and zone, and by segment
    // By zone. What rounding leaves over is carried from one segment to the next.
    std::vector<uint64_t> in_hand_, replaced_share_, carried_;
};

}  // namespace kilnsim

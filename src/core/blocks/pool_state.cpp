// The part of SegmentPool that is saved, and checked as it is loaded.

#include "blocks/segment_pool.h"

namespace kilnsim {

void SegmentPool::serialize(Archive& archive) {
    archive("segments", fixed_size(segments_), "domains", fixed_size(domains_), "valid", valid_, "unusable",
            unusable_, "free_segments", free_segments_, "in_use", in_use_);
    if (set_aside.for_slc > 0) archive.optional("slc_quotas", fixed_size(slc_quotas_));
    archive.check("a buffer's size", [this] { return all_below(slc_quotas_, set_aside.for_slc + 1); });
    archive.check("a segment", [this] { return agrees_with_its_units(); });
    archive("wear_leveller", *leveller_, "aftercare", aftercare_);
}

bool SegmentPool::agrees_with_its_units() const {
    std::vector<Domain> counted(domains);
    for (SegmentId id = 0; id < segments_.size(); ++id) {
        const Segment& segment = segments_[id];
        const uint64_t valid = valid_.count(first_address(id), first_address(id + 1));
        const bool overflows = segment.used > units_per_segment && segment.state != Segment::State::Retired;
        if (segment.state > Segment::State::Kept || segment.used != valid + segment.lost || overflows ||
            segment.lost < bad_blocks_in(id) * flash_.geometry.units_per_block ||
            segment.lost > units_lost_in(id))
            return false;
        Domain& sum = counted[domain_of(id)];
        sum.valid += valid;
        sum.good_units += units_per_segment - segment.lost;
        sum.free += segment.state == Segment::State::Free ? 1 : 0;
    }
    return std::ranges::equal(domains_, counted, [](const Domain& own, const Domain& sum) {
        return own.valid == sum.valid && own.good_units == sum.good_units && own.erasing == 0 &&
               uint64_t{own.free} + own.kept_for_slc + own.kept_for_mount == sum.free;
    });
}

}  // namespace kilnsim

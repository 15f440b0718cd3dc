#pragma once

#include "blocks/wear_leveller.h"
#include "nand/flash.h"

namespace kilnsim {

// What is written and erased as a whole: one block, or a superblock of one block from each plane.
struct Segment {
    // NOLINTNEXTLINE(performance-enum-size): a segment is saved as it lies, so it must have no padding
    enum class State : uint32_t { Free, Open, Closed, Cleaning, Erasing, Retired };

    State state = State::Free;
    uint32_t used = 0;  // units that cleaning cannot win back: the valid ones, and those of lost blocks
    uint32_t lost = 0;
    uint32_t erases = 0;
    uint64_t closed_at = 0, changed_at = 0;  // on its domain's clock
};

// The segments that share free space and are cleaned together: a plane's, or all superblocks.
struct Domain {
    struct FreeSegment {
        uint64_t rank, order, segment;
        auto operator<=>(const FreeSegment&) const = default;
    };

    std::vector<FreeSegment> free;  // a heap
    uint32_t erasing = 0;           // not free yet: writes must wait for them
    uint32_t gainful = 0;           // closed segments that cleaning would win room from
    uint32_t most_erases = 0;
    uint64_t valid = 0, good_units = 0;
    uint64_t clock = 0;  // units that have been written to it, copies aside

    void serialize(Archive& archive) {
        archive(free, erasing, gainful, most_erases, valid, good_units, clock);
    }
};

// The life of each segment, and which of its units are valid.
class SegmentPool : Pinned {
public:
    Callback<DomainId> on_erased;

    SegmentPool(const Config& config, Flash& flash, uint32_t blocks_in_segment);

    const Segment& operator[](SegmentId id) const { return segments_[id]; }
    const Domain& domain(DomainId id) const { return domains_[id]; }
    SegmentId segment_of(Address address) const {
        return static_cast<SegmentId>(by_segment_.quotient(address));
    }
    DomainId domain_of(SegmentId id) const { return static_cast<DomainId>(by_domains_.remainder(id)); }
    uint32_t index_of(SegmentId id) const { return static_cast<uint32_t>(by_domains_.quotient(id)); }
    SegmentId segment_at(DomainId domain, uint32_t index) const { return index * domains + domain; }
    Address first_address(SegmentId id) const { return uint64_t{id} * units_per_segment; }
    const Bitmap& valid_units() const { return valid_; }
    bool is_gainful(SegmentId id) const { return segments_[id].used <= most_gainful_use_; }
    bool is_usable(BlockId block) const { return !unusable_[block]; }
    uint64_t free_blocks() const;

    SegmentId open(DomainId domain);
    void close(SegmentId id);
    void begin_cleaning(SegmentId id);
    void abandon(BlockId block) { unusable_.set(block); }  // it is retired in place of its next erase
    void erase(SegmentId id, Intent intent);

    void validate(SegmentId id, DomainId domain, Address address) {
        valid_.set(address);
        ++segments_[id].used;
        ++domains_[domain].valid;
    }
    void validate_range(SegmentId id, Address first, uint32_t count);
    void tick(DomainId domain, uint64_t units) { domains_[domain].clock += units; }

    // Whether the segment is closed, and so known to the cleaning policy.
    bool invalidate(SegmentId id, Address address) {
        valid_.clear(address);
        Segment& segment = segments_[id];
        Domain& owner = domains_[domain_of(id)];
        --owner.valid;
        --segment.used;
        if (segment.state != Segment::State::Closed) return false;
        segment.changed_at = owner.clock;
        owner.gainful += segment.used == most_gainful_use_ ? 1 : 0;
        return true;
    }
    void invalidate_all(SegmentId id);

    SegmentId nominate_for_levelling(DomainId domain) { return leveller_->nominate(*this, domain); }
    void serialize(Archive& archive) {
        archive(segments_, domains_, valid_, unusable_, next_order_, *leveller_);
    }

    const uint32_t blocks_per_segment, units_per_segment, domains, segments_per_domain;

private:
    void lose_block(SegmentId id);
    void end_erase(SegmentId id, const OpPath& path);
    void make_free(SegmentId id);

    Flash& flash_;
    Divisor by_segment_, by_domains_;
    uint32_t most_gainful_use_;
    std::unique_ptr<WearLeveller> leveller_;
    std::vector<Segment> segments_;
    std::vector<Domain> domains_;
    Bitmap valid_, unusable_;
    uint64_t next_order_ = 0;
};

}  // namespace kilnsim

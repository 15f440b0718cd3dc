#pragma once

#include <ranges>

#include "blocks/aftercare.h"
#include "blocks/hot_data.h"
#include "blocks/parity_layout.h"

namespace kilnsim {

// What is written and erased as a whole: one block, or a superblock of one block from each plane.
struct Segment {
    // A held one is full, and is not the cleaning policy's to choose: it is in SLC mode, or holds a
    // checkpoint. Nor is a kept one, which is a zone's; but wear levelling may move that.
    enum class State : uint8_t { Free, Open, Closed, Held, Cleaning, Erasing, InAftercare, Retired, Kept };

    State state = State::Free;
    uint32_t used = 0;    // units that cleaning cannot win back: the valid ones, and the lost
    uint32_t lost = 0;    // to bad blocks and to parity
    uint32_t erases = 0;  // those in SLC mode count at their share of wear
    uint64_t closed_at = 0, changed_at = 0;  // on its domain's clock

    bool is_at_rest() const { return state == State::Closed || state == State::Kept; }
    void serialize(Archive& archive) {
        archive("state", state, "used", used, "lost", lost, "erases", erases, "closed_at", closed_at,
                "changed_at", changed_at);
    }
};

// The segments that share free space and are cleaned together: a plane's, or all superblocks.
struct Domain {
    uint32_t free = 0;
    uint32_t erasing = 0;  // or in treatment. They are not free yet: writes must wait for them
    uint32_t in_slc_mode = 0;
    uint32_t kept_for_slc = 0, kept_for_mount = 0;  // erased, and not counted as free
    uint32_t most_erases = 0;
    uint64_t valid = 0, good_units = 0;
    uint64_t clock = 0;  // units that have been written to it, copies aside

    void serialize(Archive& archive) {
        archive("free", free, "erasing", erasing, "in_slc_mode", in_slc_mode, "kept_for_slc", kept_for_slc,
                "kept_for_mount", kept_for_mount, "most_erases", most_erases, "valid", valid, "good_units",
                good_units, "clock", clock);
    }
};

// Segments of each domain that are set aside, as soon as it has `beyond` free ones.
struct SetAside {
    uint32_t beyond = 0;
    uint32_t for_mount = 0;  // a power cut may find cleaning with no erased segment left
    uint32_t for_slc = 0;    // a fixed buffer's at its largest, in use or not
};

// The life of each segment, and which of its units are valid.
class SegmentPool final : public Stage {
public:
    struct Context {
        const Config& config;
        Flash& flash;
        Events& events;
        IdleManager& idle;
        uint64_t seed;
    };

    Signal<DomainId> on_erased;  // a segment that writes had to wait for has come free
                                 // How many segments a domain could lose for good.
    std::function<uint64_t(DomainId)> spare_segments;

    // After a power cut no segment is free, until each has been restored as blank or as used.
    SegmentPool(const Context& context, uint32_t blocks_in_segment, SetAside kept = {},
                const ParityLayout& stripes = {});
    void restore_blank(SegmentId id) { after_erase(id); }
    void restore_used(SegmentId id);  // as open
    bool is_blank(SegmentId id) const;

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
    bool became_gainful(SegmentId id) const { return segments_[id].used == most_gainful_use_; }
    bool is_usable(BlockId block) const { return !unusable_[block]; }
    uint32_t bad_blocks_in(SegmentId id) const;
    uint64_t free_blocks() const { return free_segments_ * blocks_per_segment; }
    uint64_t blocks_in(CellMode mode) const {
        return in_use_[static_cast<size_t>(mode)] * blocks_per_segment;
    }
    CellMode mode(SegmentId id) const { return flash_.array.mode(id * blocks_per_segment); }
    uint32_t cycles(SegmentId id) const;  // of its most worn block's present life
    auto blocks_of(SegmentId id) const {
        return std::views::iota(id * blocks_per_segment, (id + 1) * blocks_per_segment);
    }
    uint32_t segments() const { return domains * segments_per_domain; }
    uint32_t count(Segment::State state) const;
    bool is_in(SegmentId id, DomainId domain, Segment::State state) const {  // of any number
        return id < segments_.size() && domain_of(id) == domain && segments_[id].state == state;
    }

    [[gnu::noinline]] SegmentId open(DomainId domain, Temperature temperature,
                                     CellMode mode = CellMode::Native);
    void close(SegmentId id);
    void hold(SegmentId id) { segments_[id].state = Segment::State::Held; }
    void keep(SegmentId id) {
        close(id);
        segments_[id].state = Segment::State::Kept;
    }
    void begin_cleaning(SegmentId id);
    void abandon(BlockId block) { unusable_.set(block); }  // it is retired in place of its next erase
    [[gnu::noinline]] void erase(SegmentId id, Intent intent);

    // The segments that a fixed buffer has now. Those in SLC mode beyond it come free as they are emptied.
    uint32_t slc_quota(DomainId domain) const { return slc_quotas_[domain]; }
    void lower_slc_quota(DomainId domain, uint32_t most);
    void raise_slc_quota(DomainId domain);  // by one, for which there must be a free segment

    // For an Aftercare. Once a segment is expected, writes wait for it as for an erase.
    void expect_back(SegmentId id);
    void give_back(SegmentId id);
    bool hurry_aftercare(DomainId domain);  // false if it has no segment to give

    void validate(SegmentId id, DomainId domain, Address address) {
        valid_.set(address);
        ++segments_[id].used;
        ++domains_[domain].valid;
    }
    void validate_range(SegmentId id, Address first, uint32_t count);
    void tick(DomainId domain, uint64_t units) { domains_[domain].clock += units; }

    // Whether the segment is closed, and so known to the cleaning policy.
    bool invalidate(SegmentId id, Address address) { return invalidate(domain_of(id), id, address); }
    bool invalidate(DomainId domain, SegmentId id, Address address) {
        valid_.clear(address);
        Segment& segment = segments_[id];
        Domain& owner = domains_[domain];
        --owner.valid;
        --segment.used;
        if (segment.state != Segment::State::Closed) return false;
        segment.changed_at = owner.clock;

        return true;
    }
    void prefetch(Address address) const {
        valid_.prefetch(address);
        prefetch_line(&segments_[segment_of(address)]);
    }
    void invalidate_all(SegmentId id) {
        invalidate_between(id, first_address(id), first_address(id + 1),
                           segments_[id].used - segments_[id].lost);
    }
    void invalidate_between(SegmentId id, Address first, Address end, uint32_t valid_there);
    // For ageing, of a closed segment: so many units go stale now, and which they were is settled later.
    void count_stale(SegmentId id, uint32_t units);
    void settle_stale(SegmentId id, Random& random);

    WearLeveller& leveller() { return *leveller_; }
    SegmentId nominate_for_levelling(DomainId domain);

    bool sorts_data() const { return hot_data_ != nullptr; }
    bool is_hot(uint32_t logical_block) const { return sorts_data() && hot_data_->is_hot(logical_block); }
    void count_update(uint32_t logical_block, DomainId domain) {
        if (sorts_data() && flash_.array.serves_host()) hot_data_->count_update(logical_block, domain);
    }

    void add_series(Series& series) const override;
    void report(Report& report) const override;
    void serialize(Archive& archive) override;

    const uint32_t blocks_per_segment, units_per_segment, domains, segments_per_domain;
    const SetAside set_aside;
    const ParityLayout parity;
    const uint32_t data_units_per_segment;  // in native mode, with no bad block

private:
    void begin_use(SegmentId id);
    void note_wear(SegmentId id);
    uint32_t units_lost_in(SegmentId id) const;
    void set_lost(SegmentId id, uint32_t units);
    void end_erase(SegmentId id, const OpPath& path);
    void after_erase(SegmentId id);
    void make_free(SegmentId id);
    bool agrees_with_its_units() const;

    Flash& flash_;
    Divisor by_segment_, by_domains_;
    uint32_t most_gainful_use_;
    LargeVector<Segment> segments_;
    std::vector<Domain> domains_;
    std::vector<uint32_t> slc_quotas_;
    Bitmap valid_, unusable_;
    uint64_t free_segments_ = 0;
    std::array<uint64_t, 2> in_use_{};  // by CellMode
    std::unique_ptr<WearLeveller> leveller_;
    HotDataFilter* hot_data_;
    Attached<Aftercare> aftercare_;
};

}  // namespace kilnsim

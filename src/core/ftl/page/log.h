#pragma once

#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {

// Each stream fills segments of its own, so that copies, which are colder, stay apart from new data.
enum class Stream : uint8_t { Host, Copies, Tables };

// Where one stream writes next in one domain.
struct Frontier {
    Stream stream = Stream::Host;
    DomainId domain = 0;
    Temperature temperature = Temperature::Cold;  // of the next segment that it opens
    SegmentId segment = none;
    uint32_t position = 0;     // the segment's next program; a superblock's go across its blocks first
    ProgramId program = none;  // the one that is gathering units
    uint64_t programs_opened = 0;
    OpRef failed_program{};
    Links links{};

    void serialize(Archive& archive) { archive(segment, position, programs_opened); }
};

// Appends to segments, and keeps the cleaning policy informed of them.
class Log : Pinned {
public:
    struct Shape {
        uint32_t blocks_per_segment = 1, reserve = 1, streams = 2;
        uint32_t host_lanes = 1;  // each has a frontier of its own
    };

    Log(const SegmentPool::Context& context, Shape shape);

    // A domain's frontiers lie in slots: the streams, then hot data if it is sorted out, then the host's
    // other lanes.
    static uint32_t slot_of(Stream stream) { return static_cast<uint32_t>(stream); }
    uint32_t slot_of_lane(uint32_t lane) const { return lane == 0 ? 0 : streams - lane; }
    Frontier& frontier(uint32_t slot, DomainId domain) { return frontiers_[size_t{domain} * streams + slot]; }
    const Frontier& frontier(uint32_t slot, DomainId domain) const {
        return frontiers_[size_t{domain} * streams + slot];
    }
    Frontier& frontier(Stream stream, DomainId domain) { return frontier(slot_of(stream), domain); }
    const Frontier& frontier(Stream stream, DomainId domain) const {
        return frontier(slot_of(stream), domain);
    }

    // Only copies may take the last `reserve` free segments, or cleaning could not go on.
    bool has_room(const Frontier& at) const {
        return at.segment != none ||
               pool.domain(at.domain).free > (at.stream == Stream::Copies ? 0 : reserve);
    }
    uint64_t units_left(const Frontier& at) const {
        return at.segment == none
                   ? 0
                   : uint64_t{programs_per_segment_ - at.position} * geometry_.units_per_program;
    }

    // Makes sure that a program is gathering units there. False while there is no room, or its die has no
    // credit.
    bool open(Frontier& at, Intent intent) { return at.program != none || open_next(at, intent); }
    // After each unit that is added to the program. True if that filled and closed it.
    bool placed(Frontier& at, Address address) {
        pool.validate(at.segment, at.domain, address);
        if (!flash_.is_full(at.program)) return false;
        close(at);
        return true;
    }
    void close(Frontier& at);
    void close_all(Stream stream);
    void close_holders_of(SegmentId id);

    void invalidate(Address address) {
        const SegmentId id = pool.segment_of(address);
        if (!pool.invalidate(id, address)) return;
        if (pool.became_gainful(id)) ++gainful_[pool.domain_of(id)];
        policy_->update(id);
    }
    SegmentId pick_victim(DomainId domain) { return gainful_[domain] > 0 ? policy_->pick(domain) : none; }
    void begin_cleaning(SegmentId id);

    // Takes consecutive addresses in one block for up to so many units, and marks them valid. The frontier
    // must have room, and no program open.
    struct Run {
        Address first;
        uint32_t units;
    };
    Run take_run(Frontier& at, uint64_t units);
    // For preconditioning: marks so many units programmed and valid, with no operation and no owner.
    void append_anonymous(Frontier& at, uint64_t units);

    void serialize(Archive& archive) { archive(pool, *policy_, frontiers_, gainful_); }

    SegmentPool pool;
    const bool sorts_data;
    const uint32_t hot_slot, streams, reserve;  // `streams` counts each slot

private:
    uint32_t index_of(const Frontier& at) const { return static_cast<uint32_t>(&at - frontiers_.data()); }
    PageAddress next_page(const Frontier& at) const;
    bool open_next(Frontier& at, Intent intent);
    void open_segment(Frontier& at);
    void move_on(Frontier& at);
    void claim(Frontier& at, Run run);

    Flash& flash_;
    const Geometry& geometry_;
    uint32_t programs_per_segment_;
    Divisor by_members_;
    std::unique_ptr<CleaningPolicy> policy_;
    std::vector<Frontier> frontiers_;
    std::vector<uint32_t> gainful_;         // by domain: closed segments that cleaning would win room from
    std::array<IndexList, 3> gathering_{};  // by stream: the frontiers that have a program open
};

}  // namespace kilnsim

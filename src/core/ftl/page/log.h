#pragma once

#include "ftl/cell_mode/cell_mode_policy.h"
#include "ftl/cleaning/cleaning_policy.h"
#include "ftl/page/homes.h"
#include "ftl/page/parity.h"
#include "ftl/page/slc_queue.h"
#include "ftl/page/table_segments.h"

namespace kilnsim {

// What a program was begun for. One that holds the host's data counts as the host's.
enum class Writer : uint8_t { Host, Copies, Tables };

// Where one slot writes next in one domain.
struct Frontier {
    CellMode mode = CellMode::Native;
    Temperature temperature = Temperature::Cold;
    uint32_t slot = 0;
    DomainId domain = 0;
    bool takes_copies = false, is_in_fixed_buffer = false;
    uint32_t programs = 0;         // in a segment
    Writer writer = Writer::Host;  // of its program
    SegmentId segment = none;
    uint32_t position = 0;     // the segment's next program; a superblock's go across its blocks first
    ProgramId program = none;  // the one that is gathering units
    uint64_t programs_opened = 0;
    OpRef failed_program{};
    Intent intent{};      // of its last program, for the parity that may follow
    OpRef data_ready{};   // the same: the reads of its last copies
    uint32_t row = none;  // of its segment, in which `open` began the last program
    Links links{};

    bool is_gathering_new_data() const { return program != none && writer != Writer::Copies; }
    void serialize(Archive& archive) {
        archive("segment", segment, "position", position, "programs_opened", programs_opened);
    }
};

// Appends to segments, and keeps the cleaning policy informed of them.
class Log final : public Stage {
public:
    struct Shape {
        uint32_t blocks_per_segment = 1, reserve = 1;
        uint64_t table_units = 0;
        uint32_t host_lanes = 1;  // each has a frontier of its own
        Recovery recovery = Recovery::None;
    };

    Log(const SegmentPool::Context& context, const Layout& layout, Placement& placement,
        CellModePolicy& cell_modes, Shape shape);

    // A domain's frontiers lie in slots: the placement's streams, then those of the slots named below that
    // exist, then the host's other lanes.
    uint32_t slot_of_lane(uint32_t lane) const { return lane == 0 ? 0 : slots - lane; }
    Frontier& frontier(uint32_t slot, DomainId domain) { return frontiers_[size_t{domain} * slots + slot]; }
    const Frontier& frontier(uint32_t slot, DomainId domain) const {
        return frontiers_[size_t{domain} * slots + slot];
    }
    uint32_t slot_of(SegmentId id) const { return segment_slots_[id]; }
    StreamId stream_of(SegmentId id) const { return slot_of(id) < plan.streams.size() ? slot_of(id) : 0; }
    StreamId stream_at(Address address) const {
        const SegmentId id = pool.segment_of(address);
        return slot_of(id) == slc_slot ? std::min(slc.stream_at(address), slc_slot - 1) : stream_of(id);
    }
    bool holds_table(SegmentId id) const { return table_slot != none && slot_of(id) == table_slot; }
    double segments_of_table(DomainId domain) const;  // the open one as far as it is written
    // The table's pages soon go stale. Among the host's, they would have those copied, which changes the
    // table.
    Frontier& frontier_for_copies(SegmentId victim) {
        if (holds_table(victim) || is_home(victim)) return frontier(slot_of(victim), pool.domain_of(victim));
        if (modes.upkeep && slot_of(victim) == slc_slot) return frontier(0, pool.domain_of(victim));
        return frontier(plan.streams[stream_of(victim)].copies_go_to, pool.domain_of(victim));
    }

    // Whether emptying it wins room, even if so many programs have to be padded for it.
    bool pays_for_padding(SegmentId victim, uint32_t valid, uint64_t programs) const {
        return stays_in_buffer(victim) ||
               valid + pool[victim].lost + programs * (geometry_.units_per_program - 1) <
                   pool.units_per_segment;
    }
    // Whether a victim's copies may go to several streams.
    bool sorts_copies_of(SegmentId victim, uint32_t valid) const;
    Frontier& frontier_for_copy(SegmentId victim, Unit unit, Address origin);
    // For such a copy. The last free segment is left to the victim's usual frontier.
    bool open_if_room_is_spare(Frontier& at, Intent intent);
    void note_sorted_copy(SegmentId victim, Unit unit, const Frontier& at);
    void note_copying(SegmentId victim, Cause cause) { placement_.copying(victim, cause); }

    // Only copies may take the last `reserve` free segments, or go on in one of those, or cleaning could
    // stop.
    bool has_room_for_new_data(const Frontier& at) const {
        const Domain& domain = pool.domain(at.domain);
        if (at.segment != none) return !at.takes_copies || domain.free >= reserve;
        return at.is_in_fixed_buffer ? domain.kept_for_slc > 0 : domain.free > reserve;
    }
    bool is_in_fixed_buffer(SegmentId id) const {
        return modes.fixed_slc_bytes > 0 && pool.mode(id) == CellMode::Slc;
    }
    bool stays_in_buffer(SegmentId id) const {  // once it is erased
        return is_in_fixed_buffer(id) && !has_outgrown_buffer(pool.domain_of(id));
    }
    bool has_outgrown_buffer(DomainId domain) const {
        return modes.upkeep && pool.domain(domain).in_slc_mode > pool.slc_quota(domain);
    }
    bool borrows_for_buffer() const { return modes.upkeep && modes.upkeep->borrows_capacity; }
    uint64_t units_in_buffer(DomainId domain) const;  // that are valid
    uint64_t units_in_slc_mode(DomainId domain, const auto& counts_segment) const {
        uint64_t units = 0;
        for (uint32_t index = 0; index < pool.segments_per_domain; ++index) {
            const SegmentId id = pool.segment_at(domain, index);
            if (pool.mode(id) == CellMode::Slc && counts_segment(id)) units += pool[id].used - pool[id].lost;
        }
        return units;
    }
    uint64_t units_left(const Frontier& at) const {
        return at.segment == none ? 0 : uint64_t{at.programs - at.position} * shape_of(at).units_per_program;
    }
    uint64_t open_native_units(DomainId domain) const {
        uint64_t units = 0;
        for (uint32_t slot = 0; slot < plan.streams.size(); ++slot)
            units += units_left(frontier(slot, domain));
        return units;
    }

    // In native units: erased segments, those on their way, and the rest of the open ones.
    double room(DomainId domain) const;
    bool lacks_segment(DomainId domain) const;  // so that new data would wait for the next erase

    // A row is one program in each of a segment's blocks.
    bool is_within_row(const Frontier& at) const {
        return at.segment != none && by_members_.quotient(at.position) == at.row;
    }
    uint32_t programs_left_in_row(const Frontier& at) const;  // for data, with the one that is gathering
    Address address_at(SegmentId id, uint32_t position) const {
        return geometry_.address_of(page_at(id, position, geometry_.shape(pool.mode(id))));
    }

    // Makes sure that a program is gathering units there. False while there is no room, or its die has no
    // credit.
    bool open(Frontier& at, Intent intent) {
        if (at.program == none) return open_next(at, intent);
        return at.writer != Writer::Copies || intent.is_background() || join_copies(at, intent);
    }
    // After each unit that is added to the program. True if that filled and closed it.
    bool placed(Frontier& at, Unit unit, Address address) {
        pool.validate(at.segment, at.domain, address);
        if (keeps_labels_) {
            flash_.label(at.program, unit,
                         label_of(at.mode == CellMode::Slc ? slc.stream_at(address) : at.slot));
        }
        if (!flash_.is_full(at.program)) return false;
        close(at);
        return true;
    }
    [[gnu::flatten, gnu::noinline]] void close(Frontier& at);
    void close_all(Writer writer);
    DomainId close_first(Writer writer);  // `none` if no program is gathering
    void leave_segment(Frontier& at);     // the open one is closed as it is
    void leave_segment(SegmentId open);
    void close_holders_of(SegmentId id);

    // The frontiers of `homes` are that one's own, and write whole programs. The log's frontier in their slot
    // is for moving one of its segments.
    bool is_home(SegmentId id) const { return home_slot != none && slot_of(id) == home_slot; }
    Frontier new_home_frontier(DomainId domain) const;
    void open_at_home(Frontier& at, Intent intent);  // unless there is no room, or no credit
    void placed_at_home(Frontier& at, Unit unit, Address address);
    void close_at_home(Frontier& at);
    void release_home(SegmentId id);  // to the cleaning policy

    void invalidate(Address address) {
        const SegmentId id = pool.segment_of(address);
        invalidate(pool.domain_of(id), id, address);
    }
    void invalidate(DomainId domain, SegmentId id, Address address) {
        if (is_home(id)) [[unlikely]] {
            pool.invalidate(domain, id, address);
            --units_at_homes;
        } else if (pool.invalidate(domain, id, address)) {
            if (pool.became_gainful(id)) ++gainful_[domain];
            policy_->update(id);
        } else if (pool[id].state == Segment::State::Held && pool.mode(id) == CellMode::Slc) {
            slc.invalidated(id, address);
        }
    }
    // Whether `begin_cleaning` takes it: it is full, and holds no checkpoint.
    bool can_be_emptied(SegmentId id) const {
        return pool[id].is_at_rest() ||
               (pool[id].state == Segment::State::Held && slot_of(id) != checkpoint_slot);
    }
    SegmentId pick_victim(DomainId domain);
    [[gnu::noinline]] void begin_cleaning(SegmentId id, bool is_for_room = true);
    // Hands the full segments of checkpoints over to cleaning, but for these, which are in order.
    void release_checkpoints_except(const std::vector<SegmentId>& kept);

    // Takes consecutive addresses in one block for up to so many units, and marks them valid. The frontier
    // must be in native mode and have room, with no program open. Program them, and then call `move_on`.
    struct Run {
        Address first;
        uint32_t units;
    };
    Run take_run(Frontier& at, uint64_t units, Intent intent);
    uint32_t programs_in_longest_run(const Frontier& at) const {
        return pool.blocks_per_segment == 1 && !parity_ ? at.programs - at.position : 1;
    }
    void move_on(Frontier& at);
    // For preconditioning: marks so many units programmed and valid, with no operation and no owner.
    void append_anonymous(Frontier& at, uint64_t units, Cause cause);
    Run append_anonymous_run(Frontier& at, uint64_t most_units, Cause cause);
    uint64_t append_anonymous_row(Frontier& at);  // the host's, or else one program. Gives the units
    void close_as_stale(SegmentId id);            // as programmed, for one that was opened without a frontier
    bool cleans_by_counts() const { return policy_->goes_by_counts(); }
    void count_stale(SegmentId id, uint32_t units);  // then, as SegmentPool's

    // A segment that a mount has found in use, with its units marked valid. It is not written to again.
    void restore(SegmentId id, uint8_t label);
    static constexpr uint8_t checkpoint_label = 255, home_label = 254;
    uint8_t label_of(uint32_t slot) const {
        if (slot < plan.streams.size()) return static_cast<uint8_t>(slot);
        return slot == checkpoint_slot ? checkpoint_label : slot == home_slot ? home_label : 0;
    }

    void serialize(Archive& archive) override;

    const Placement::Plan plan;
    const CellModePolicy::Plan modes;
    SegmentPool pool;
    SlcQueue slc;
    TableSegments tables;
    const uint32_t slc_slot, table_slot, checkpoint_slot, hot_slot, home_slot;  // or `none`
    const uint32_t slots, reserve;
    const uint32_t slots_that_take_room;  // all but a fixed buffer's

    Homes* homes = nullptr;
    uint64_t units_at_homes = 0;
    std::vector<uint64_t> unwritten_at_homes;  // by domain, in their open segments

private:
    uint32_t index_of(const Frontier& at) const { return static_cast<uint32_t>(&at - frontiers_.data()); }
    const BlockShape& shape_of(const Frontier& at) const { return geometry_.shape(at.mode); }
    IndexList& gathering(Writer writer) { return gathering_[static_cast<size_t>(writer)]; }
    PageAddress page_at(SegmentId id, uint32_t position, const BlockShape& shape) const;
    PageAddress next_page(const Frontier& at) const { return page_at(at.segment, at.position, shape_of(at)); }
    [[gnu::flatten, gnu::noinline]] bool open_next(Frontier& at, Intent intent);
    bool begin_program(Frontier& at, PageAddress page, Intent intent);
    [[gnu::noinline]] bool join_copies(Frontier& at, Intent intent);
    [[gnu::noinline]] void open_segment(Frontier& at, Intent intent);
    [[gnu::noinline]] void close_segment(SegmentId id);
    void offer_for_cleaning(SegmentId id);
    void claim(Frontier& at, Run run, Cause cause);
    uint64_t fill_rows(Frontier& at, uint64_t most_units, Cause cause);
    bool agrees_with_pool() const;

    Flash& flash_;
    const Geometry& geometry_;
    Placement& placement_;
    CellModePolicy& cell_modes_;
    bool keeps_labels_;
    Divisor by_members_;
    std::optional<Parity> parity_;
    std::unique_ptr<CleaningPolicy> policy_;
    std::vector<Frontier> frontiers_;
    std::vector<uint32_t> gainful_;        // by domain: closed segments that cleaning would win room from
    std::vector<uint64_t> fruitless_;      // by domain: victims in a row that won none
    std::vector<uint32_t> segment_slots_;  // by segment: where it was last opened
    std::vector<SegmentId> checkpoint_segments_;
    std::array<IndexList, 3> gathering_{};  // by writer: the frontiers that have a program open
};

}  // namespace kilnsim

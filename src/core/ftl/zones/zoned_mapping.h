#pragma once

#include "ftl/page/page_mapping.h"
#include "ftl/zones/write_buffers.h"
#include "ftl/zones/zone_blocks.h"
#include "ftl/zones/zone_store.h"

namespace kilnsim {

// Gives each sequential zone blocks of its own, which are programmed in order and erased when it is reset.
// Data that must be in flash before it makes a whole program, or that a buffer in SLC mode takes, is parked
// in the page-mapped log, and goes home later. That log also holds all conventional data.
//
// The simulator keeps every unit's address. A real device needs an entry only for each of a zone's segments
// and for each unit in the log, and that is what the figures count.
class ZonedMapping final : public PageMapping, public ZoneStore, private Homes {
public:
    static constexpr std::string_view traits = "page-log,zones";

    explicit ZonedMapping(const Context& context);

    Source read(Unit unit, uint32_t bytes, const Tags& tags) override;
    void read_run(const RunRead& run) override;
    std::optional<OpRef> try_write(const UnitWrite& write) override;
    void discard(Unit first, Unit end) override;
    void close_programs() override;
    void close_all_programs() override;
    void resume() override;

    OpRef finish(ZoneId id, uint64_t units) override;
    Found found_in(ZoneId id) const override;
    uint64_t stranded_units() const override { return is_stranded_ ? buffers_.units() : 0; }

    void precondition(const Preconditioning& plan) override;
    void audit() const override;
    void reset_statistics() override;
    void report(Report& report) const override;
    void serialize(Archive& archive) override;
    void serialize_lasting(Archive& archive) override;

private:
    // What outlasts a power cut. Amounts here are in units from the zone's start.
    struct Record {
        uint64_t reset_at = 0;           // labels up to this sequence are of an earlier life
        uint64_t finished_at = nowhere;  // nothing comes from here on

        void serialize(Archive& archive) { archive("reset_at", reset_at, "finished_at", finished_at); }
    };

    struct Zone {
        uint64_t placed = 0;   // whole programs: those before this are at home, or stay in the log
        uint64_t arrived = 0;  // all before this have come, or never will
        uint32_t turn = none;  // see ZoneBlocks
        bool is_finishing = false;
        OpId finishing = none;  // ends with that

        void serialize(Archive& archive) { archive("placed", placed, "arrived", arrived, "turn", turn); }
    };

    uint64_t program_at(ZoneId id, uint64_t offset) const {
        return by_program_.quotient(zones_.first_unit(id) + offset);
    }
    uint64_t parked() const { return stored_ - std::min(stored_, log_.units_at_homes); }
    std::optional<OpRef> take(const UnitWrite& write);
    std::optional<OpRef> try_park(const UnitWrite& write);
    void count_parked(bool is_new);
    bool has_arrived(Unit unit) const;
    void note_arrivals(ZoneId id);
    void end_finishing(Zone& zone);
    void reset(ZoneId id);
    void close_quiet_programs() override { close_programs(); }

    Frontier& next_frontier(ZoneId id);
    uint64_t end_of(ZoneId id) const;
    bool is_wanted(ZoneId id) const;  // its next program is whole, and the host waits for it
    void want(ZoneId id);
    void work();
    void check_domains();
    bool try_place_next(ZoneId id);
    bool park_leaving();
    // The zone's next. Nothing while the die has no credit, or the domain no segment.
    std::optional<Program> write_program(ZoneId id, Frontier& at, Intent intent);
    void add_new_data(Frontier& at, const UnitWrite& write);
    void add_parked_data(Frontier& at, Unit unit, Address parked_at, Intent intent);
    void move_on(ZoneId id);
    void close_if_complete(ZoneId id);
    void note_if_empty(ZoneId id, SegmentId segment);

    std::optional<Program> bring_towards(Unit unit, Intent intent) override;
    void leave(SegmentId open) override { blocks_.leave(open); }
    bool give_up_segment(DomainId domain) override;

    void fill(ZoneId id, uint64_t units);
    void fill_in_log(Unit first, Unit end);
    void restart() override;
    void recover(ZoneId id);
    std::pair<uint64_t, uint64_t> count_units() const;

    const ZoneLayout& zones_;
    Log& log_ = log();
    Cleaner& cleaner_ = cleaner();
    Divisor by_program_;
    bool pads_to_finish_;
    WriteBuffers buffers_;
    ZoneBlocks blocks_;
    std::vector<Zone> state_;
    std::vector<Record> records_;
    std::multimap<ZoneId, SegmentId> padded_;  // segments without data, by which a reset would find them
    std::set<Unit> partial_;                   // units whose last bytes are yet to come
    std::deque<ZoneId> wanted_;
    std::set<DomainId> unchecked_;  // that have given a segment, of which garbage collection does not know
    bool has_news_ = false, closes_when_parked_ = false, is_stranded_ = false;
    uint64_t stored_ = 0, most_parked_ = 0;  // units of sequential zones in flash, and of those in the log
    uint64_t &bytes_parked_, &bytes_rewritten_, &blocks_given_up_;
};

}  // namespace kilnsim

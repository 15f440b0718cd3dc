#pragma once

#include "ftl/layout.h"
#include "ftl/unit_store.h"
#include "memory/memory_port.h"
#include "sim/index_map.h"
#include "tier/cache_policy.h"

namespace kilnsim {

// The controller's volatile data cache, in mapping units. Written data leaves it in whole programs, and its
// room comes back only when those have ended.
class Cache final : public Stage {
public:
    Cache(const Config& config, const Layout& layout, UnitStore& below, Flash& flash, Events& events,
          uint64_t seed);

    bool exists() const { return capacity_ > 0; }
    uint64_t capacity() const { return capacity_ * shares_.size(); }
    bool keeps_reads_by_default() const { return keeps_reads_; }
    uint64_t dirty_units() const { return dirty_units_; }
    uint64_t units_that_merge() const { return appends_ ? 0 : write_limit_ * shares_.size(); }  // at most
    uint32_t share_of(Unit unit) const { return is_divided_ ? layout_.partition_number_of(unit) : 0; }
    // Where writes wait for room: in a line for each share, or with none here, in their host queue's.
    uint32_t lines() const {
        return admits_in_order_ || is_divided_ ? static_cast<uint32_t>(shares_.size()) : 0;
    }

    void prefetch(Unit unit) const {
        if (index_.size() > 0) index_.prefetch(unit);
        if (written_lately_.size() > 0) written_lately_.prefetch(unit);
    }
    [[gnu::noinline]] Source read(Unit unit, Extent extent, const Tags& tags, bool keep);
    bool fetch(Unit unit, const Tags& tags);  // for nobody yet. False if it is here, or there is no room
    // Of the run, the first units that are not here, and are not to be kept. Gives the unit after them.
    Unit read_past(const RunRead& run) {
        const Unit held = index_.first_held(run.first, run.end);
        counters_.read_misses += held - run.first;
        if (held > run.first) below_.read_run(run.part(run.first, held));
        return held;
    }
    // Both give nothing, or false, while there is no room. Try again when a flash write has finished.
    bool try_write(Unit unit, Extent extent, const Data& data, const Tags& tags);
    // As `try_write` of whole units, where no data is followed, for as long as they are new and find free
    // room. Gives the unit after them.
    [[gnu::flatten, gnu::noinline]] Unit write_new(Unit first, Unit end, const Tags& tags);
    std::optional<OpRef> try_write_through(Unit unit, Extent extent, const Data& data, const Tags& tags);
    // Only whole units are dropped: a discard is advice, and the rest keeps its data.
    [[gnu::noinline]] void discard(uint64_t offset, uint64_t bytes);

    // True once all but `keep` dirty units have been handed down. Until then it takes no new ones.
    [[gnu::noinline]] bool try_flush(uint64_t keep = 0);
    void keep_dirty(uint64_t units) { kept_dirty_ = units; }  // of its own accord it hands down only the rest
    bool is_flushing() const { return flushing_; }
    void close_programs() { below_.close_programs(); }
    void resume() { destage(); }

    // When the memory has served the host's accesses since the last call.
    MemoryPort::Ready serve_accesses(bool are_writes);

    // Each gives a bit for every 64th of a unit: those that the host has written and the flash has not got;
    // those that lie wholly in the extent; and those that have any part in it.
    uint64_t newer_parts_of(Unit unit) const;
    uint64_t covered_by(Extent extent) const;
    uint64_t touched_by(Extent extent) const;

    void forget();  // the clean entries and the history: what does not outlast a power cycle
    void reset_statistics() override {
        counters_ = {};
        if (memory_) memory_->reset_statistics();
    }
    double joules() const override {
        return memory_ ? memory_->joules() + static_cast<double>(counters_.bytes_moved) * byte_energy_ : 0;
    }
    void report(Report& report) const override;
    void serialize(Archive& archive) override;

private:
    enum class State : uint8_t { Clean, Due, Hot };

    struct Entry {
        Unit unit = nowhere;
        uint64_t known = 0, written = 0;  // a bit for each 64th of the unit
        uint64_t touched = 0;             // those that were written even in part
        Source source;
        Tags tags;
        uint32_t listed_bytes = 0;  // its part of its list's
        uint16_t share = 0;
        State state = State::Clean;
    };

    struct List {
        uint64_t size = 0, bytes = 0;
    };

    // The room that some addresses compete for: the whole cache, or one partition's part of it.
    struct Share {
        std::array<List, 3> lists{};
        uint64_t in_flight = 0, bytes_in_flight = 0, owed = 0;
        OpRef last_access{};

        List& list(State state) { return lists[static_cast<size_t>(state)]; }
        uint64_t size(State state) const { return lists[static_cast<size_t>(state)].size; }
        uint64_t dirty_units() const { return size(State::Due) + size(State::Hot); }
    };

    // Units of one share that have gone into one program, and keep their room until it ends.
    struct Departure {
        OpRef program;
        Share* share = nullptr;
        uint64_t units = 0, bytes = 0;
    };

    struct Counters {
        uint64_t read_hits = 0, read_misses = 0, write_hits = 0, write_misses = 0, bytes_moved = 0;
    };

    bool is_full(const Share& share) const {
        return share.size(State::Clean) + share.dirty_units() + share.in_flight >= capacity_;
    }
    bool can_insert(const Share& share) const { return !is_full(share) || share.size(State::Clean) > 0; }
    bool is_below_write_limit(Share& share) const {
        return share.list(State::Due).bytes + share.bytes_in_flight < write_limit_ * unit_size_;
    }
    uint32_t known_bytes(uint64_t known) const {
        return known == nowhere ? unit_size_ : std::popcount(known) * granule_;
    }

    static uint32_t group_of(uint32_t share, State state) { return 3 * share + static_cast<uint32_t>(state); }
    uint32_t victim(const Share& share, State state);
    uint32_t new_entry(Unit unit);
    bool take_new(Unit unit, const Tags& tags);
    void keep_read(uint32_t id, Unit unit, Extent extent, const Source& source, const Tags& tags);
    // Counts an entry in the list of that state, as it now is, and tells the policy of its use.
    void note_use(uint32_t id, State state, bool is_new, bool is_write, const Tags& tags);
    uint32_t entry_to_write(Unit unit);
    [[gnu::noinline]] void cool_one(const Share& share);
    void uncount(const Entry& entry);
    void drop(uint32_t id);
    bool was_written_lately(Unit unit);
    bool has_room(Share& share, bool needs_entry) const {
        return is_below_write_limit(share) && (!needs_entry || can_insert(share));
    }
    bool has_write_room(Share& share, bool needs_entry) {
        return has_room(share, needs_entry) || make_room(share, needs_entry);
    }
    [[gnu::noinline]] bool make_room(Share& share, bool needs_entry);
    bool is_to_destage(const Share& share) const {
        return share.owed > 0 || share.size(State::Due) >= destage_level_;
    }
    void destage() {
        if (is_divided_ || closes_when_paid_ || is_to_destage(shares_[0])) destage_all();
    }
    [[gnu::flatten, gnu::noinline]] void destage_all();
    bool destage(Share& share);
    bool hand_down(Share& share, uint32_t id);
    uint32_t destage_run(Share& share);
    void depart(Share& share, OpRef program, uint32_t units, uint32_t bytes);
    void on_programmed(uint32_t departure, const OpPath& path);
    void on_quiet();

    const Layout& layout_;
    UnitStore& below_;
    Flash& flash_;
    Events& events_;
    uint32_t unit_size_, granule_, batch_;
    std::vector<Share> shares_;
    uint64_t capacity_, write_limit_, destage_level_;  // of each share
    bool is_divided_, keeps_reads_, fills_units_, admits_in_order_, appends_;
    Time hot_window_;
    double byte_energy_;
    QuietTimer flush_timer_;
    std::optional<MemoryPort> memory_;
    std::unique_ptr<CachePolicy> policy_;

    Pool<Entry> entries_;
    Pool<Departure> departures_;
    std::vector<Unit> run_;
    uint32_t last_departure_ = none;
    IndexMap index_, written_lately_;
    Time window_ends_ = 0;
    uint64_t dirty_units_ = 0, kept_dirty_ = 0, unserved_bytes_ = 0;
    uint32_t last_served_ = 0;
    bool closes_when_paid_ = false, flushing_ = false;
    Counters counters_;
};

}  // namespace kilnsim

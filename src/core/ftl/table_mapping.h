#pragma once

#include "blocks/segment_pool.h"
#include "ftl/mapping.h"
#include "ftl/page_table.h"

namespace kilnsim {

// The keys that every mapping on a pool of blocks has.
struct PoolOptions {
    PoolOptions(const Config& config, const Geometry& geometry);

    uint32_t reserve;
    bool copy_back;
};

enum class UnwrittenReads : uint8_t { Zeros, Flash, Auto };

// A mapping that knows each unit's address. What is left to decide is where a write may go, and how room is
// won back.
class TableMapping : public Mapping {
public:
    Source read(Unit unit, uint32_t bytes, const Tags& tags) override {
        return fetch(unit, bytes, Intent::of(tags), {});
    }
    virtual const SegmentPool& pool() const = 0;
    void become_used_phone() override {
        if (unwritten_reads_ == UnwrittenReads::Auto) unwritten_reads_ = UnwrittenReads::Flash;
    }
    bool charges_unwritten_reads() const { return unwritten_reads_ == UnwrittenReads::Flash; }
    bool is_written(Unit unit) const override { return table_.address_of(unit) != nowhere; }
    Content peek(Unit unit) const override {
        return is_written(unit) ? flash_.array.sense(table_.address_of(unit)) : Content(version::zeros);
    }
    Unit owner_of(Address address) const override { return table_.owner_of(address); }
    bool lies_at(Unit unit, Address address) const override { return table_.address_of(unit) == address; }
    void prefetch_entry(Unit unit) const override {
        if (const Address address = table_.begin_guessing(unit); address != nowhere)
            flash_.prefetch(geometry_.block_of(address));
    }
    void prefetch_place(Unit unit) const override {
        const Address address = table_.end_guessing(unit);
        if (address == nowhere) return;
        flash_.prefetch(geometry_.block_of(address));
        pool().prefetch(address);
    }

protected:
    // The mapping may store `own_units` after the host's.
    TableMapping(const Context& context, uint64_t own_units);

    static SegmentPool::Context pool_context(const Context& context) {
        return {context.config, context.flash, context.events, context.idle, context.seed};
    }
    virtual Address home_of(Unit unit) const { return layout_.home_of(unit); }
    virtual void close_quiet_programs() = 0;  // touch `padding_timer_` whenever one is left open

    Source fetch(Unit unit, uint32_t bytes, Intent intent, OpRef after);
    [[gnu::flatten]] void fetch_run(const RunRead& run);
    // Adds a write to a program, over the old data if it is only a part of the unit, and maps it there. The
    // caller marks the address valid, and `replaced` stale.
    Address add_write(ProgramId program, const UnitWrite& write, Intent intent, Address replaced,
                      OpRef after);
    // But for the units that the table has already.
    void write_in_order(const Preconditioning& plan, const std::function<bool(const UnitWrite&)>& write);
    void audit_against(const SegmentPool& pool, const std::function<void(Unit, Address)>& check_place) const;

    const Layout& layout_;
    Flash& flash_;
    const Geometry& geometry_;
    const uint64_t seed_, own_units_;
    const PoolOptions options_;
    PageTable table_;
    QuietTimer padding_timer_;

private:
    [[gnu::noinline]] Source over_old_data(const UnitWrite& write, Intent intent, Address replaced,
                                           OpRef after);

    UnwrittenReads unwritten_reads_;
};

}  // namespace kilnsim

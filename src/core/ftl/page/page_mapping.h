#pragma once

#include "ftl/allocation/allocation.h"
#include "ftl/jobs/buffer_upkeep.h"
#include "ftl/jobs/cleaning_account.h"
#include "ftl/page/ageing.h"
#include "ftl/page/fixed_buffer.h"
#include "ftl/recovery/checkpoints.h"
#include "ftl/table_mapping.h"
#include "ftl/translation/translation.h"

namespace kilnsim {

// Any unit can lie at any address. The stages around its log decide the rest.
class PageMapping : public TableMapping, private Mountable, private TableStore {
public:
    static constexpr std::string_view traits = "page-log";

    // Without a translation, the whole table is in the controller's memory. With one, the log also stores the
    // table, as units after the host's.
    explicit PageMapping(const Context& context, Translation::Plan translation = {});

    Source read(Unit unit, uint32_t bytes, const Tags& tags) override;
    [[gnu::flatten]] std::optional<OpRef> try_write(const UnitWrite& write) override;
    void discard(Unit first, Unit end) override;
    void prefetch_entry(Unit unit) const override;
    void prefetch_place(Unit unit) const override;
    void close_programs() override { close_and_check(Writer::Host); }

    void precondition(const Preconditioning& plan) override;
    void end_preconditioning() override;
    void resume() override {
        if (checkpoints_) checkpoints_->resume();
        if (translation_) translation_->write_back();
    }
    void close_all_programs() override;
    bool is_worn_out() const override { return out_of_spare_ || cleaner_.is_stuck(); }

    const SegmentPool& pool() const override { return log_.pool; }
    SpaceAccount& space() override { return account_; }
    void audit() const override;

    SlcBuffer* slc_buffer() override { return buffer_ ? &*buffer_ : nullptr; }
    Mountable* mountable() override { return this; }

    // For a tier above, which shares the placement.
    Placement& placement() { return *placement_; }
    StreamId stream_of(const UnitWrite& write) const;

    void reset_statistics() override;
    void serialize(Archive& archive) override;

protected:
    bool refusal_stands() const { return refusal_stands_; }
    uint32_t room_in_program() const;
    [[gnu::flatten]] OpRef join_program(std::span<const Unit> units, Priority priority);

    // For a mapping that writes beside the log.
    struct SlcOffer {
        bool is_taken = false;  // now, or after a wait
        std::optional<OpRef> program{};
    };
    SlcOffer offer_to_slc_mode(const UnitWrite& write);
    void note_write_beside_log(const UnitWrite& write);
    void begin_preconditioning(const Preconditioning& plan);
    void restart() override;
    Log& log() { return log_; }
    Cleaner& cleaner() { return cleaner_; }
    BufferUpkeep* upkeep() { return upkeep_; }

private:
    struct Route {
        StreamId from = 0, to = 0;
        CellModePolicy::Choice cells{};
        Frontier* at = nullptr;
    };

    struct Place {
        const Partition& partition;
        uint64_t offset;
    };

    std::unique_ptr<CheckpointImage> take_checkpoint() override {
        return checkpoints_ ? checkpoints_->take_image() : nullptr;
    }
    void mount(std::unique_ptr<CheckpointImage> image, const Wait& wait, Report& report) override;

    OpRef read_table(uint64_t page, uint32_t bytes, Intent intent) override {
        return fetch(layout_.units() + page, bytes, intent, {}).ready;
    }
    bool try_rewrite_table(uint64_t page, Callback<> accepted) override;
    void prefetch_table(uint64_t page, bool its_place) const override;
    HotRuns runs_of(const Preconditioning& plan, size_t partition) const override;

    // Opens a program for the write. The route has no frontier while it has to wait; otherwise `commit` must
    // follow at once.
    Route prepare(const UnitWrite& write, Cause cause);
    [[gnu::flatten, gnu::noinline]] Route find_place(const UnitWrite& write, Cause cause,
                                                     bool only_in_slc_mode);
    bool waits_for_slc_mode() const;
    OpRef commit(const Route& route, const UnitWrite& write, Cause cause, OpRef after);
    Address home_of(Unit unit) const override;
    uint64_t spare_units() const { return geometry_.units - geometry_.unit_of(layout_.unclaimed_bytes()); }

    [[gnu::noinline]] Route route(const UnitWrite& write);
    bool is_routed(Cause cause) const {
        return has_choice_ && cause == Cause::Host && flash_.array.serves_host();
    }
    uint32_t slot_for(Unit unit, const Partition& partition, const Route& route);
    DomainId choose_domain(const Allocation::Choice& choice);

    [[noreturn]] void refuse_spare(uint64_t missing) const;
    uint64_t mapped_units() const { return layout_.units() + own_units_; }
    Place place_of(Unit unit) const;
    std::vector<Cohort> cohorts(const std::vector<uint64_t>& units) const;
    void make_way_for(const Preconditioning& plan);
    void age(const Preconditioning& plan);
    void write_rest_in_order(const Preconditioning& plan);
    uint64_t shortfall() const;
    void check_spare() { out_of_spare_ = shortfall() > 0; }
    void close_quiet_programs() override;
    void close_and_check(Writer writer);
    [[gnu::noinline]] void count_update(Unit unit, DomainId domain);
    void go_on_after_adding(const Frontier& at, bool has_closed);

    bool keeps_partitions_apart_;
    uint32_t entries_per_table_unit_;
    std::unique_ptr<Allocation> allocation_;
    std::unique_ptr<Placement> placement_;
    std::unique_ptr<CellModePolicy> cell_modes_;
    Log log_;
    bool has_choice_;
    bool writes_follow_each_other_;   // into one program, until it is full
    Frontier* last_place_ = nullptr;  // of the host's data, if they do
    Cleaner cleaner_;
    CleaningAccount account_;
    std::optional<FixedBuffer> buffer_;
    BufferUpkeep* upkeep_ = nullptr;  // one of the cleaner's jobs
    std::optional<Checkpoints> checkpoints_;
    std::unique_ptr<Translation> translation_;
    std::vector<std::pair<std::vector<DomainId>, uint64_t>> demands_;  // units that these domains must hold
    bool out_of_spare_ = false;
    bool refusal_stands_ = false;  // the host's last write found its die busy, and changed nothing
    Unit last_written_ = nowhere;
    std::vector<Address> replaced_;  // by a run
};

}  // namespace kilnsim

#pragma once

#include "ftl/allocation/allocation.h"
#include "ftl/page/ageing.h"
#include "ftl/table_mapping.h"

namespace kilnsim {

// Any unit can lie at any address, and the whole table is in the controller's memory.
class PageMapping : public TableMapping {
public:
    // With `entries_per_table_unit`, the log also stores the table itself, as units after the host's.
    explicit PageMapping(const Context& context, uint32_t entries_per_table_unit = 0);

    std::optional<OpRef> try_write(const UnitWrite& write) override;
    void discard(Unit first, Unit end) override;
    void close_programs() override { log_.close_all(Stream::Host); }

    void precondition(const Preconditioning& plan) override;
    void close_all_programs() override;
    bool is_worn_out() const override { return out_of_spare_ || cleaner_.is_stuck(); }

    const SegmentPool& pool() const override { return log_.pool; }
    void audit() const override;

    void add_series(Series& series) const override { log_.pool.add_series(series); }
    void reset_statistics() override {
        cleaner_.reset_statistics();
        log_.pool.reset_statistics();
    }
    void report(Report& report) const override;
    void serialize(Archive& archive) override {
        archive(log_, table_, cleaner_, *allocation_, out_of_spare_, last_written_);
    }

protected:
    // Opens a program for the unit, or returns null while it has to wait. `commit` must follow at once.
    Frontier* prepare(Unit unit, Intent intent);
    OpRef commit(Frontier& at, const UnitWrite& write, Cause cause, OpRef after);

    Cleaner& cleaner() { return cleaner_; }

    uint64_t spare_units() const { return geometry_.units - layout_.units(); }

private:
    struct Place {
        const Partition& partition;
        uint64_t offset;
    };

    Place place_of(Unit unit) const;
    std::vector<Cohort> cohorts(const std::vector<uint64_t>& units) const;
    uint64_t shortfall() const;
    void check_spare() { out_of_spare_ = shortfall() > 0; }
    Address home_of(Unit unit) const override;
    void close_quiet_programs() override;
    void count_update(Unit unit, DomainId domain);

    bool keeps_partitions_apart_;
    uint32_t entries_per_table_unit_;
    std::unique_ptr<Allocation> allocation_;
    Log log_;
    Cleaner cleaner_;
    std::vector<std::pair<std::vector<DomainId>, uint64_t>> demands_;  // units that these domains must hold
    bool out_of_spare_ = false;
    Unit last_written_ = nowhere;
};

}  // namespace kilnsim

#pragma once

#include "ftl/jobs/space_account.h"
#include "ftl/page/cleaner.h"

namespace kilnsim {

// The free space of a page-mapped log. Only domains in which garbage collection has begun have to pay: the
// others are new, and a run that uses their blank blocks is a run on a new drive. Data in SLC mode
// migrates on a new drive too, unless the device itself would never do that.
class CleaningAccount : public SpaceAccount {
public:
    CleaningAccount(Cleaner& cleaner, Log& log, const Flash& flash, const IdleManager& idle)
        : cleaner_(cleaner), log_(log), flash_(flash), idle_(idle) {}

    bool has_begun_to_collect() const override;
    std::optional<double> cushion() const override;
    double valid_share_of_victim() const override;
    void rest() override { cleaner_.rest(); }

    void open(bool is_aged) override;
    void hold() override { cleaner_.obey(order(-unlimited, 0)); }
    bool pay() override;
    void release() override { cleaner_.obey({}); }

    double unpaid() const override;
    FlashCounters paid_for_others() const override;

private:
    struct Start {
        double room = 0, buffered = 0, to_migrate = 0, taken_by_table = 0;
        bool pays = false, migrates = false;
    };

    bool collects(DomainId domain) const;
    bool migrates(bool pays) const;
    // Data in a fixed SLC buffer has yet to be given its room.
    double buffered(DomainId domain) const { return static_cast<double>(log_.units_in_buffer(domain)); }
    double to_migrate(DomainId domain) const;
    double taken_by_table(DomainId domain) const;
    double owed() const;
    bool has_buffer_grown(DomainId domain) const;
    double level_that_wins(double units) const;
    Cleaner::Order order(double level, double units) const;
    bool order_migration();

    Cleaner& cleaner_;
    Log& log_;
    const Flash& flash_;
    const IdleManager& idle_;
    std::vector<Start> starts_;
    uint32_t rounds_ = 0, migrations_ = 0;
    bool is_aged_ = false;
};

}  // namespace kilnsim

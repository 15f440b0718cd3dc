#include "ftl/jobs/background_job.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{CellModePolicy::key, "flexfs"};

const NumberParam most_valid{{.key = "flexfs.idle_cleaning",
                              .fallback = "0.1",
                              .max = "0.9",
                              .help = "With nothing to migrate, garbage collection in idle time frees native "
                                      "blocks of which at most this share is valid.",
                              .only_with = chosen}};

// Garbage collection ahead of need, since SLC mode uses free blocks up quickly.
class IdleSweep : public BackgroundJob {
public:
    explicit IdleSweep(const Context& context)
        : log_(context.log), most_used_(context.config[most_valid] * log_.pool.units_per_segment) {}

    SegmentId nominate(DomainId domain, Occasion occasion) override {
        const SegmentId id = occasion == Occasion::IdleTime ? log_.pick_victim(domain) : none;
        return id != none && log_.pool[id].used <= most_used_ ? id : none;
    }
    Cause cause() const override { return Cause::Cleaning; }
    bool needs_idle_time(DomainId /*domain*/) const override { return true; }

private:
    Log& log_;
    double most_used_;
};

const Attach<BackgroundJob, IdleSweep> attached{"flexfs_sweep", chosen};

}  // namespace
}  // namespace kilnsim

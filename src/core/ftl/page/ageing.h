#pragma once

#include "ftl/mapping.h"
#include "ftl/page/cleaner.h"

namespace kilnsim {

// Units that may lie anywhere in a set of domains.
struct Cohort {
    // `count` units in runs of `run`, which start `stride` apart.
    struct Spread {
        Unit first;
        uint64_t count, run, stride;
    };

    std::vector<DomainId> domains;
    std::vector<Spread> spreads;
    uint64_t cold_units = 0;  // beside those: erased segments are left for them

    uint64_t units() const;
    bool is_one_run_from_start() const {
        return spreads.size() == 1 && spreads[0].first == 0 && spreads[0].run == spreads[0].stride;
    }
};

std::vector<uint64_t> shares_by_capacity(uint64_t units, const std::vector<DomainId>& domains,
                                         const Cleaner& cleaner);

struct AgeingPlan {
    const Progress& progress;
    std::function<Unit(Unit)> spread_out;  // where cold units lie between: a cohort's unit to the host's
    uint64_t seed;
    const Skew* skew;  // or null
};

// Brings a new log to the state that long uniform random writes would leave.
//
// Under such writes every valid unit is as likely to go stale as any other, so it does not matter which is
// which. The log is therefore aged with anonymous units, under its real cleaning policy but with no address
// tables and no copying, and the cohorts' units are dealt out over the valid addresses at the end. Under
// a skew the same holds within each of its zones, whose units are counted apart.
void synthesise_aged_state(Log& log, const Cleaner& cleaner, PageTable& table, const Geometry& geometry,
                           const std::vector<Cohort>& cohorts, const AgeingPlan& plan);

}  // namespace kilnsim

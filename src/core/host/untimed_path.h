#pragma once

#include "data/ledger.h"
#include "ftl/mapping.h"
#include "host/request.h"
#include "tier/cache.h"

namespace kilnsim {

// Carries out a request where flash takes no time, so that nothing queues and nothing waits.
class UntimedPath {
public:
    UntimedPath(Cache& cache, const Mapping& mapping, Flash& flash)
        : cache_(cache), mapping_(mapping), flash_(flash) {}

    void check_against(Ledger& ledger) { ledger_ = &ledger; }
    bool carry_out(const Request& request);  // false if the device is too worn for it

private:
    bool flush();
    void read(const Request& request);
    bool write(const Request& request);

    Cache& cache_;
    const Mapping& mapping_;
    Flash& flash_;
    Ledger* ledger_ = nullptr;
};

}  // namespace kilnsim

#pragma once

#include "idle/idle_policy.h"
#include "sim/events.h"
#include "sim/report.h"

namespace kilnsim {

// Tells background workers when idle time begins. They go on in steps for as long as `is_open`.
class IdleManager : Pinned {
public:
    IdleManager(const Config& config, Events& events);

    void add_worker(Callback<> start) { workers_.push_back(start); }
    bool is_open() const { return open_; }

    void host_went_idle() {
        if (const Time timeout = policy_->timeout(); timeout != never)
            events_.set(timer_, events_.now() + timeout);
    }
    void close() {
        open_ = false;
        events_.cancel(timer_);
    }

    void reset_statistics() { periods_ = 0; }
    void report(Report& report) const { report["idle.periods"] = periods_; }

private:
    void open(uint32_t /*tag*/);

    Events& events_;
    std::unique_ptr<IdlePolicy> policy_;
    TimerId timer_;
    std::vector<Callback<>> workers_;
    bool open_ = false;
    uint64_t periods_ = 0;
};

}  // namespace kilnsim

#pragma once

#include <algorithm>
#include <vector>

#include "host/request.h"

namespace kilnsim {

// The few requests that took longest, slowest first. Of equal ones, those that completed first.
class SlowestRequests {
public:
    void add(const Completion& completion) {
        if (latency(completion) <= to_beat_) return;
        if (kept_.size() == count) kept_.pop_back();
        kept_.insert(std::ranges::upper_bound(kept_, latency(completion), std::greater(), latency),
                     completion);
        if (kept_.size() == count) to_beat_ = latency(kept_.back());
    }
    const std::vector<Completion>& all() const { return kept_; }

private:
    static constexpr size_t count = 10;
    static Time latency(const Completion& completion) {
        return completion.timeline.mark - completion.request.arrival;
    }

    std::vector<Completion> kept_;
    Time to_beat_ = 0;
};

}  // namespace kilnsim

#include "sim/events.h"

#include <algorithm>
#include <utility>

namespace kilnsim {

TimerId Events::add_timer(Handler handler, uint32_t tag) {
    if (timers_.size() == leaves_) {
        const size_t old_leaves = std::exchange(leaves_, std::max<size_t>(2, 2 * leaves_));
        const std::vector<Time> old_times = std::exchange(times_, std::vector<Time>(2 * leaves_, never));
        winners_.assign(2 * leaves_, 0);
        for (TimerId timer = 0; timer < leaves_; ++timer) winners_[leaves_ + timer] = timer;
        for (TimerId timer = 0; timer < old_leaves; ++timer) set(timer, old_times[old_leaves + timer]);
    }
    timers_.push_back({handler, tag});
    return static_cast<TimerId>(timers_.size() - 1);
}

void DelayLine::grow() {
    std::vector<Entry> larger(std::max<size_t>(16, 2 * ring_.size()));
    for (uint64_t place = head_; place != tail_; ++place) larger[place & (larger.size() - 1)] = at(place);
    ring_ = std::move(larger);
    mask_ = ring_.size() - 1;
}

void QuietTimer::check(uint32_t /*tag*/) {
    if (due_ > events_.now()) {
        events_.set(timer_, due_);
        return;
    }
    stop();
    handler_();
}

}  // namespace kilnsim

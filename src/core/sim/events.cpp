#include "sim/events.h"

#include <algorithm>
#include <utility>

namespace kilnsim {

TimerId Events::add_timer(Handler handler, uint32_t tag) {
    timers_.push_back({handler, tag, never});
    if (timers_.size() > leaves_) {
        leaves_ = size_t{1} << ++id_bits_;
        horizon_ = (nowhere >> id_bits_) - 1;
        far_key_ = horizon_ << id_bits_;
        rebuild();
    }
    return static_cast<TimerId>(timers_.size() - 1);
}

void Events::rebuild() {
    tree_.assign(2 * leaves_, key_of(0, never));
    for (TimerId timer = 0; timer < timers_.size(); ++timer)
        tree_[leaves_ + timer] = key_of(timer, timers_[timer].time);
    for (size_t node = leaves_ - 1; node > 1; --node)
        tree_[node] = std::min(tree_[2 * node], tree_[2 * node + 1]);
}

// The tree cannot tell which timer is first, so search; and start a new epoch once the clock has moved on.
void Events::look_far_ahead(uint64_t key) {
    if (key == key_of(0, never)) return;
    const auto first = std::ranges::min_element(timers_, {}, &Timer::time);
    first_ = static_cast<TimerId>(first - timers_.begin());
    next_time_ = first->time;
    if (std::exchange(epoch_, now_) != now_) rebuild();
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

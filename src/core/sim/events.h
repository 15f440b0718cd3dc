#pragma once

#include <vector>

#include "sim/callback.h"
#include "sim/types.h"

namespace kilnsim {

using TimerId = uint32_t;
using Handler = Callback<uint32_t>;

// The clock. Every die, channel and pipeline stage owns one timer, and a tournament tree finds the earliest:
// the cost of an event does not depend on the number of requests, and setting a timer again cancels it.
class Events : Pinned {
public:
    Events() { add_timer({}); }

    TimerId add_timer(Handler handler, uint32_t tag = 0);

    void set(TimerId timer, Time time) {
        if (timer == firing_) firing_ = none;
        timers_[timer].time = time;
        uint64_t key = key_of(timer, time);
        uint64_t* const tree = tree_.data();
        for (size_t node = leaves_ + timer; node > 1; node /= 2) {
            tree[node] = key;
            const uint64_t rival = tree[node ^ 1];
            key = rival < key ? rival : key;
        }
        first_ = static_cast<TimerId>(key & (leaves_ - 1));
        next_time_ = timers_[first_].time;
        if (key >= far_key_) [[unlikely]] {
            look_far_ahead(key);
        }
    }
    void cancel(TimerId timer) {
        if (is_set(timer)) set(timer, never);
    }
    bool is_set(TimerId timer) const { return timers_[timer].time != never && timer != firing_; }

    Time now() const { return now_; }
    Time next_time() const { return next_time_; }
    void move_to(Time time) { now_ = time; }

    void fire_next() {
        const TimerId timer = first_;
        now_ = next_time_;
        firing_ = timer;  // most handlers set their own timer again, which saves clearing it first
        timers_[timer].handler(timers_[timer].tag);
        if (firing_ == timer) set(timer, never);
    }

private:
    struct Timer {
        Handler handler;
        uint32_t tag;
        Time time;
    };

    // One word holds a time since `epoch_` above its timer's number. All times beyond the horizon look alike.
    uint64_t key_of(TimerId timer, Time time) const {
        const Time ahead = time - epoch_;
        return time == never ? nowhere << id_bits_
                             : (ahead < horizon_ ? ahead : horizon_) << id_bits_ | timer;
    }
    void look_far_ahead(uint64_t key);
    void rebuild();

    std::vector<Timer> timers_;
    std::vector<uint64_t> tree_;
    size_t leaves_ = 0;
    int id_bits_ = 0;
    uint64_t far_key_ = 0;
    TimerId first_ = 0, firing_ = none;
    Time now_ = 0, next_time_ = never, epoch_ = 0, horizon_ = 0;
};

// Hands each item to its handler at the item's time. Quick when items are pushed nearly in order.
class DelayLine : Pinned {
public:
    DelayLine(Events& events, Handler handler)
        : events_(events),
          handler_(handler),
          timer_(events.add_timer(Handler::to<&DelayLine::deliver>(this))) {}

    void push(Time time, uint32_t item) {
        if (tail_ - head_ == ring_.size()) grow();
        uint64_t place = tail_++;
        for (; place != head_ && at(place - 1).time > time; --place) at(place) = at(place - 1);
        at(place) = {time, item};
        if (place == head_) events_.set(timer_, time);
    }

private:
    struct Entry {
        Time time;
        uint32_t item;
    };

    Entry& at(uint64_t place) { return ring_[place & mask_]; }
    void grow();
    void deliver(uint32_t /*tag*/) {
        const uint32_t item = at(head_++).item;
        if (head_ != tail_) events_.set(timer_, at(head_).time);
        handler_(item);
    }

    Events& events_;
    Handler handler_;
    TimerId timer_;
    std::vector<Entry> ring_;
    uint64_t mask_ = 0, head_ = 0, tail_ = 0;
};

// Fires once nothing has touched it for `delay`. A touch costs no work on the clock's tree.
class QuietTimer : Pinned {
public:
    QuietTimer(Events& events, Time delay, Callback<> handler)
        : events_(events),
          delay_(delay),
          handler_(handler),
          timer_(events.add_timer(Handler::to<&QuietTimer::check>(this))) {}

    void touch() {
        due_ = later(events_.now(), delay_);
        if (due_ != never && !events_.is_set(timer_)) events_.set(timer_, due_);
    }
    void stop() { due_ = never; }

private:
    void check(uint32_t /*tag*/);

    Events& events_;
    Time delay_, due_ = never;
    Callback<> handler_;
    TimerId timer_;
};

// A resource that serves first come, first served.
struct Server {
    Time free_at = 0;
    Time reserve(Time from, Time duration) { return free_at = (from > free_at ? from : free_at) + duration; }
};

}  // namespace kilnsim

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
        size_t node = leaves_ + timer;
        times_[node] = time;
        for (; node > 1; node /= 2) {
            const Time rival_time = times_[node ^ 1];
            const TimerId rival = winners_[node ^ 1];
            const TimerId rival_wins = -static_cast<TimerId>(rival_time < time);  // a mask, to avoid a branch
            timer ^= (timer ^ rival) & rival_wins;
            time = rival_time < time ? rival_time : time;
            times_[node / 2] = time;
            winners_[node / 2] = timer;
        }
    }
    void cancel(TimerId timer) {
        if (is_set(timer)) set(timer, never);
    }
    bool is_set(TimerId timer) const { return times_[leaves_ + timer] != never && timer != firing_; }

    Time now() const { return now_; }
    Time next_time() const { return times_[1]; }
    void move_to(Time time) { now_ = time; }

    void fire_next() {
        const TimerId timer = winners_[1];
        now_ = times_[1];
        firing_ = timer;  // most handlers set their own timer again, which saves clearing it first
        timers_[timer].handler(timers_[timer].tag);
        if (firing_ == timer) set(timer, never);
    }

private:
    struct Timer {
        Handler handler;
        uint32_t tag;
    };

    std::vector<Timer> timers_;
    std::vector<Time> times_;
    std::vector<TimerId> winners_;
    size_t leaves_ = 0;
    TimerId firing_ = none;
    Time now_ = 0;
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

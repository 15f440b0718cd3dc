#pragma once

#include <vector>

#include "sim/callback.h"
#include "sim/types.h"

namespace kilnsim {

using TimerId = uint32_t;
using Handler = Callback<uint32_t>;

// The clock. Every die, channel and pipeline stage owns one timer, so the cost of an event does not depend on
// the number of requests. The timers that are set stand in order, of their times and then of their numbers.
// Most are set to fire either very soon or last, so few others have to make way.
class Events : Pinned {
public:
    Events() { add_timer({}); }

    TimerId add_timer(Handler handler, uint32_t tag = 0);

    // Setting a timer again cancels it.
    void set(TimerId timer, Time time) {
        cancel(timer);
        if (time != never) start(timer, time);
    }
    // The same, for a timer that is not set and a time that will come.
    void start(TimerId timer, Time time) {
        timers_[timer].time = time;
        const Due due{time, timer};
        first_[nearby].time < time ? insert_far(due) : insert_from_front(due);
    }
    void change_handler(TimerId timer, Handler handler) { timers_[timer].handler = handler; }
    void cancel(TimerId timer) {
        if (is_set(timer)) remove(timer);
    }
    bool is_set(TimerId timer) const { return timers_[timer].time != never; }

    Time now() const { return now_; }
    Time next_time() const { return first_->time; }
    void move_to(Time time) { now_ = time; }

    void fire_next() {
        now_ = first_->time;
        Timer& timer = timers_[first_++->timer];
        timer.time = never;
        timer.handler(timer.tag);
    }

private:
    struct Timer {
        Handler handler;
        uint32_t tag;
        Time time;
    };

    struct Due {
        Time time = never;
        TimerId timer = none;

        bool operator<(const Due& other) const {
            return time != other.time ? time < other.time : timer < other.timer;
        }
    };

    static constexpr size_t nearby = 4;

    void insert_from_front(Due due) {
        Due* place = --first_;
        for (; place[1].time < due.time; ++place) place[0] = place[1];
        for (; place[1].time == due.time && place[1].timer < due.timer; ++place) place[0] = place[1];
        *place = due;
    }
    [[gnu::noinline]] void insert_far(Due due);
    [[gnu::noinline]] void insert_by_search(Due due);
    [[gnu::noinline]] void remove(TimerId timer);
    [[gnu::noinline]] void make_room();

    std::vector<Timer> timers_;
    // From `first_` to `end_`, with room for every timer before that, and `never` after it.
    std::vector<Due> order_;
    Due *first_ = nullptr, *end_ = nullptr, *last_end_ = nullptr;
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
        if (head_ == tail_) {
            at(tail_++) = {time, item};
            events_.start(timer_, time);
        } else if (at(tail_ - 1).time <= time && tail_ - head_ <= mask_) {
            at(tail_++) = {time, item};
        } else {
            insert({time, item});
        }
    }

private:
    struct Entry {
        Time time;
        uint32_t item;
    };

    Entry& at(uint64_t place) { return ring_[place & mask_]; }
    [[gnu::noinline]] void insert(Entry entry);
    void deliver(uint32_t /*tag*/) {
        const uint32_t item = at(head_++).item;
        if (head_ != tail_) events_.start(timer_, at(head_).time);
        handler_(item);
    }

    Events& events_;
    Handler handler_;
    TimerId timer_;
    std::vector<Entry> ring_ = std::vector<Entry>(16);
    uint64_t mask_ = ring_.size() - 1, head_ = 0, tail_ = 0;
};

// Fires once nothing has touched it for `delay`. A touch costs no work on the clock's order.
class QuietTimer : Pinned {
public:
    QuietTimer(Events& events, Time delay, Callback<> handler)
        : events_(events),
          delay_(delay),
          handler_(handler),
          timer_(events.add_timer(Handler::to<&QuietTimer::check>(this))) {}

    void touch() {
        due_ = later(events_.now(), delay_);
        if (due_ != never && !events_.is_set(timer_)) [[unlikely]] {
            events_.set(timer_, due_);
        }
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
    Time free_at = 0, busy = 0;
    Time reserve(Time from, Time duration) {
        busy += duration;
        return free_at = (from > free_at ? from : free_at) + duration;
    }
};

}  // namespace kilnsim

#pragma once

#include "sim/types.h"

namespace kilnsim {

// Adds up the time in which at least one of some things is under way.
class Stopwatch {
public:
    void start_one(Time now) {
        if (under_way_++ == 0) since_ = now;
    }
    void end_one(Time now) {
        if (--under_way_ == 0) total_ += now - since_;
    }
    void reset(Time now) {
        total_ = 0;
        since_ = now;
    }

    bool is_running() const { return under_way_ > 0; }
    Time read(Time now) const { return total_ + (is_running() ? now - since_ : 0); }

private:
    uint64_t under_way_ = 0;
    Time total_ = 0, since_ = 0;
};

}  // namespace kilnsim

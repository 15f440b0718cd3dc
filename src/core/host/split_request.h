#pragma once

#include "host/request.h"

namespace kilnsim {

// An application's request that the host carries out with commands of its own. Each of those names it in
// `part_of`.
struct SplitRequest : Completion {
    uint32_t parts = 0;  // under way

    void begin(const Request& whole, Time now) {
        request = whole;
        timeline.start(whole.arrival);
        timeline.spend(Part::Queue, now);
        taken = never;
        failed = false;
        parts = 0;
    }

    // True for the last, whose time is then the request's. It may have begun before the request's own mark.
    bool absorb(const Completion& part) {
        taken = std::min(taken, part.taken);
        if (--parts > 0) return false;
        const Time end = part.timeline.mark;
        for (size_t index = part_count; index-- > 0;)
            timeline.spend(Part(index), std::min(end, timeline.mark + part.timeline.parts[index]));
        timeline.spend(Part::Queue, end);
        return true;
    }

    Completion ended() const {
        Completion completion = *this;
        completion.taken = std::min(taken, timeline.mark);
        return completion;
    }
};

}  // namespace kilnsim

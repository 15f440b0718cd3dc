#pragma once

#include <set>
#include <utility>

#include "traces/block_event.h"

namespace kilnsim::traces {

// A zone append names the start of its zone, and the disk puts it at the zone's write pointer.
class ZoneAppends {
public:
    void note(const BlockEvent& append) { starts_.emplace(append.device, append.offset); }

    // A completion may name where the append landed.
    int64_t zone_of(const BlockEvent& event) const {
        const auto next = starts_.upper_bound({event.device, event.offset});
        if (next == starts_.begin()) return event.offset;
        const auto [device, start] = *std::prev(next);
        return device == event.device ? start : event.offset;
    }

private:
    std::set<std::pair<int64_t, int64_t>> starts_;  // the device, and the zone's first byte
};

}  // namespace kilnsim::traces

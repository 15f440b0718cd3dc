#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "sim/error.h"
#include "sim/types.h"

namespace kilnsim {

// Told the share that is done, now and then. It may throw to stop the work.
using Progress = std::function<void(double)>;

struct Skew;

// The state that a device begins in. docs/usage.md has the sources of a used phone's values.
struct Start {
    enum class Kind : uint8_t { Full, Steady, Used };
    static constexpr double used_fill = 0.32;

    static Kind kind_named(std::string_view name) {
        if (name != "full" && name != "steady" && name != "used")
            refuse("the state is \"", name, "\": choose full, steady or used");
        return name == "full" ? Kind::Full : name == "steady" ? Kind::Steady : Kind::Used;
    }

    Kind kind = Kind::Full;
    std::vector<double> fill{1};     // one share, or one for each partition
    double hot_share = 0.2;          // of a used phone's data
    uint64_t cold_extent = 4 << 20;  // in bytes
    const Skew* skew = nullptr;      // of a steady one's writes, over its fill. Null: they are uniform
};

// Runs of hot units, which long random writes have scattered, each followed by an extent of cold ones, which
// was written once and in order.
struct HotRuns {
    uint64_t hot = 1, cold = 0;

    bool is_hot(uint64_t offset) const { return offset % (hot + cold) < hot; }
    uint64_t hot_among(uint64_t units) const {
        return units / (hot + cold) * hot + std::min(hot, units % (hot + cold));
    }
    uint64_t offset_of_hot(uint64_t index) const { return cold == 0 ? index : index + index / hot * cold; }
    // The same share, in whole multiples of so many units.
    HotRuns in_rows_of(uint64_t row) const {
        const uint64_t rows = std::max<uint64_t>(1, nearest(ratio(hot, row)));
        return {rows * row, nearest(ratio(rows * cold, hot)) * row};
    }
};

struct Preconditioning {
    std::vector<uint64_t> units;  // how many of each partition's are written, from its start
    bool aged = false;            // as after long random writes to the hot units, and not one pass in order
    HotRuns runs;
    Progress progress;
    const Skew* skew = nullptr;  // only for one partition of superblocks that are cleaned by their counts
};

}  // namespace kilnsim

#pragma once

#include <optional>

#include "nand/flash_counters.h"

namespace kilnsim {

// An FTL's free space, as a window of figures must account for it. Garbage collection runs ahead of the host
// or behind it, so a window that merely stopped would count another's work, or leave out its own. Amounts are
// in mapping units.
class SpaceAccount : Pinned {
public:
    virtual ~SpaceAccount() = default;

    virtual bool has_begun_to_collect() const = 0;
    // What the host could write before it had to wait for garbage collection. Nothing where that has
    // not begun, or keeps no space in hand.
    virtual std::optional<double> cushion() const { return std::nullopt; }
    virtual double valid_share_of_victim() const { return 0; }
    // Below 1 where garbage collection's copies go through the device's caches too.
    virtual double hosts_share_of_buffers() const { return 1; }
    virtual void rest() = 0;  // does, untimed, what a long idle time would

    virtual void open(bool is_aged) = 0;
    // To close: `hold`, write what is left, `pay` until it gives false, and `release`.
    virtual void hold() {}
    virtual bool pay() = 0;  // true while space is owed, and work on that is under way or has just been done
    virtual void release() {}

    virtual double unpaid() const = 0;  // used since `open`, and not won back
    // The work since `open` that won back space which had been used before it.
    virtual FlashCounters paid_for_others() const { return {}; }
};

}  // namespace kilnsim

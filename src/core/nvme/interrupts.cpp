#include "nvme/interrupts.h"

#include <algorithm>

namespace kilnsim::nvme {

void Interrupts::note_completion(uint32_t vector, bool may_wait, Time now) {
    constexpr Time delay_unit = 100'000;
    const uint32_t threshold = bits(coalescing, 7, 0) + 1;
    const Time delay = bits(coalescing, 15, 8) * delay_unit;
    const bool waits = may_wait && delay > 0 && (uncoalesced_vectors >> vector & 1) == 0;
    if (!waits || ++held_[vector] >= threshold) return raise(vector);
    due_[vector] = std::min(due_[vector], now + delay);
    first_due_ = std::min(first_due_, due_[vector]);
}

void Interrupts::raise(uint32_t vector) {
    held_[vector] = 0;
    due_[vector] = never;
    first_due_ = std::ranges::min(due_);
    is_raised_ = true;
    pci_.signal(vector);
}

void Interrupts::update(Time now, bool has_unread_entries) {
    for (uint32_t vector = 0; first_due_ <= now; ++vector) {
        if (due_[vector] <= now) raise(vector);
    }
    is_raised_ = is_raised_ && has_unread_entries;
    pci_.request_line(is_raised_ && !bit(mask, 0));
}

void Interrupts::reset() {
    mask = coalescing = 0;
    uncoalesced_vectors = 0;
    held_ = {};
    due_.fill(never);
    first_due_ = never;
    is_raised_ = false;
    pci_.forget_pending_messages();
}

}  // namespace kilnsim::nvme

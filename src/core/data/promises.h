#pragma once

#include "data/content.h"

namespace kilnsim {

// Every write so far, and which of them the device has said are safe from a power cut.
class Promises {
public:
    // Changes from one mark up to another.
    struct Span {
        uint64_t first, end;
    };

    struct Verdict {
        bool is_foreign = false;      // some bytes were never written there
        bool breaks_promise = false;  // some are older than a write that was safe
    };

    explicit Promises(uint64_t units) : floors_(units) {}

    uint64_t mark() const { return changes_.size(); }
    void wrote(Unit unit, Extent extent, Version written) {
        changes_.push_back({unit, unit + 1, extent, written});
    }
    void discarded(Unit first, Unit end, Version next) {
        changes_.push_back({first, end, {}, next - 1, true});
    }
    void promise(Span span);

    // After a power cut: `settle`, and then `judge` what each unit holds, which becomes its new floor.
    void settle(const std::function<Content(Unit)>& at_start);
    Verdict judge(Unit unit, const Content& found, const Content& at_start);

private:
    struct Change {
        Unit first, end;
        Extent extent;
        Version version;  // never lower than the last change's
        bool is_discard = false, is_safe = false;
    };

    bool was_written(Unit unit, Extent extent, Version found) const;

    std::vector<Change> changes_;
    uint64_t flushed_ = 0, settled_ = 0;  // marks
    ContentTable floors_;                 // each byte must be at least this new
};

}  // namespace kilnsim

#pragma once

#include "ftl/page/cleaner.h"

namespace kilnsim {

// Keeps a fixed buffer in SLC mode at the size that its policy allows. It shrinks at once: garbage collection
// takes the blocks that are in use when it needs them. It grows only by erased blocks that garbage collection
// can spare, and idle time wins those.
class BufferUpkeep final : public BackgroundJob {
public:
    BufferUpkeep(Log& log, Cleaner& cleaner, const CellModePolicy& policy, const Flash& flash,
                 uint64_t mapped_units);

    // Call before a program of new data is opened. True if the buffer's open segment may have been closed.
    bool tend(DomainId domain);
    void resize_all();
    // Makes way, on a new device, for so many valid units in each domain.
    void expect(const std::vector<uint64_t>& valid);

    SegmentId nominate(DomainId domain, Occasion occasion) override;
    Cause cause() const override { return Cause::Cleaning; }
    bool needs_idle_time(DomainId domain) const override {
        return pool_.slc_quota(domain) < wanted(domain, allowed_now(), taken(domain));
    }

private:
    // A zone's open block cannot be borrowed, however little it holds.
    uint64_t taken(DomainId domain) const {
        return pool_.domain(domain).valid + log_.unwritten_at_homes[domain];
    }
    // In segments of each domain, while the device has so many valid units.
    uint32_t allowed(uint64_t valid) const;
    uint32_t allowed_now() const;
    uint32_t wanted(DomainId domain, uint32_t allowed, uint64_t valid_in_domain) const;
    bool resize(DomainId domain, uint32_t allowed);
    SegmentId due_for_flush(DomainId domain) const;

    Log& log_;
    SegmentPool& pool_;
    Cleaner& cleaner_;
    const CellModePolicy& policy_;
    const Flash& flash_;
    uint64_t mapped_units_;
    Divisor by_row_, by_segment_;
};

}  // namespace kilnsim

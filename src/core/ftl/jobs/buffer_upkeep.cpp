#include "ftl/jobs/buffer_upkeep.h"

namespace kilnsim {

BufferUpkeep::BufferUpkeep(Log& log, Cleaner& cleaner, const CellModePolicy& policy, const Flash& flash,
                           uint64_t mapped_units)
    : log_(log),
      pool_(log.pool),
      cleaner_(cleaner),
      policy_(policy),
      flash_(flash),
      mapped_units_(mapped_units),
      by_row_(uint64_t{pool_.domains} * pool_.data_units_per_segment),
      by_segment_(pool_.units_per_segment) {
    cleaner.on_blocks_lost.connect<&BufferUpkeep::resize_all>(this);
    expect(std::vector<uint64_t>(pool_.domains));
}

uint32_t BufferUpkeep::allowed(uint64_t valid) const {
    const uint64_t units = policy_.most_units(mapped_units_ - std::min(mapped_units_, valid));
    return static_cast<uint32_t>(std::min<uint64_t>(pool_.set_aside.for_slc, by_row_.quotient(units)));
}

uint32_t BufferUpkeep::allowed_now() const {
    uint64_t valid = 0;
    for (DomainId domain = 0; domain < pool_.domains; ++domain) valid += taken(domain);
    return allowed(valid);
}

// A domain lends only what garbage collection can do without, once the programs that are gathering are full.
uint32_t BufferUpkeep::wanted(DomainId domain, uint32_t allowed, uint64_t valid_in_domain) const {
    if (!log_.borrows_for_buffer()) return allowed;
    const uint64_t capacity = cleaner_.capacity(domain);
    const uint64_t needed = valid_in_domain + uint64_t{log_.slots} * flash_.geometry.units_per_program;
    return static_cast<uint32_t>(
        std::min<uint64_t>(allowed, by_segment_.quotient(capacity - std::min(capacity, needed))));
}

void BufferUpkeep::expect(const std::vector<uint64_t>& valid) {
    const uint32_t segments = allowed(std::reduce(valid.begin(), valid.end()));
    for (DomainId domain = 0; domain < pool_.domains; ++domain)
        pool_.lower_slc_quota(domain, wanted(domain, segments, valid[domain]));
}

// True if it has shrunk.
bool BufferUpkeep::resize(DomainId domain, uint32_t allowed) {
    const uint32_t segments = wanted(domain, allowed, taken(domain));
    if (segments < pool_.slc_quota(domain)) {
        pool_.lower_slc_quota(domain, segments);
        if (log_.has_outgrown_buffer(domain)) log_.leave_segment(log_.frontier(log_.slc_slot, domain));
        return true;
    }
    // Preconditioning has made way for data that is still to come.
    while (pool_.slc_quota(domain) < segments && flash_.array.serves_host() &&
           cleaner_.can_spare_segment(domain))
        pool_.raise_slc_quota(domain);
    return false;
}

void BufferUpkeep::resize_all() {
    const uint32_t segments = allowed_now();
    for (DomainId domain = 0; domain < pool_.domains; ++domain) resize(domain, segments);
}

SegmentId BufferUpkeep::due_for_flush(DomainId domain) const {
    return policy_.is_flush_due() && cleaner_.may_empty_buffer() ? log_.slc.first(domain, true) : none;
}

bool BufferUpkeep::tend(DomainId domain) {
    if (due_for_flush(domain) != none) cleaner_.wake_at_next_check(domain);
    const uint32_t segments = allowed_now();
    if (segments < pool_.slc_quota(domain)) {
        resize_all();
        return true;
    }
    if (resize(domain, segments)) return true;
    // One erase at a time, and only once the last erased segment is being filled.
    const Domain& state = pool_.domain(domain);
    return state.kept_for_slc == 0 && state.erasing == 0 && cleaner_.erase_stale_slc(domain);
}

SegmentId BufferUpkeep::nominate(DomainId domain, Occasion occasion) {
    if (occasion == Occasion::Woken) return due_for_flush(domain);
    if (occasion != Occasion::IdleTime || !needs_idle_time(domain)) return none;
    resize(domain, allowed_now());
    return needs_idle_time(domain) ? log_.pick_victim(domain) : none;
}

}  // namespace kilnsim

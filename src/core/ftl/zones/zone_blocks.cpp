#include "ftl/zones/zone_blocks.h"

namespace kilnsim {

ZoneBlocks::ZoneBlocks(const Config& config, const Layout& layout, const Geometry& geometry, Log& log,
                       Cleaner& cleaner)
    : zones_(layout.zones()),
      geometry_(geometry),
      log_(log),
      cleaner_(cleaner),
      staggers_(!config.holds({"ftl.allocation", "static"})),
      domains_(geometry.dies / zones_.dies_per_zone) {
    for (const PlaneId plane : layout.partitions()[0].planes) {
        if (plane < log.pool.domains)
            domains_[geometry.die_of(plane) / zones_.dies_per_zone].push_back(plane);
    }
}

// Zones that are written side by side would otherwise all wait for the same die. Steps of the golden ratio
// spread any number of them evenly.
uint32_t ZoneBlocks::next_turn() {
    constexpr uint32_t golden_step = 2'654'435'769;
    const uint32_t phase = zones_begun_++ * golden_step;
    return staggers_ ? static_cast<uint32_t>(uint64_t{phase} * zones_.dies_per_zone >> 32) : 0;
}

DomainId ZoneBlocks::domain_of(ZoneId zone, uint64_t program) const {
    const std::vector<DomainId>& own = domains_[(zone - zones_.conventional_zones) % domains_.size()];
    return own[program % own.size()];
}

Frontier& ZoneBlocks::frontier(ZoneId zone, DomainId domain) {
    const auto [entry, is_new] = frontiers_.try_emplace({zone, domain});
    if (is_new) entry->second = log_.new_home_frontier(domain);
    return entry->second;
}

// A zone gives way where the log's own data has left garbage collection no room to work in.
ZoneBlocks::Room ZoneBlocks::room_at(const Frontier& at) const {
    const uint64_t wanted = at.segment == none
                                ? log_.unwritten_at_homes[at.domain] + log_.pool.data_units_per_segment
                                : geometry_.units_per_program;
    if (log_.pool.domain(at.domain).valid + wanted > cleaner_.capacity(at.domain)) return Room::Never;
    return log_.has_room_for_new_data(at) ? Room::Now : Room::Later;
}

void ZoneBlocks::leave(Frontier& at) {
    move(at, [&] { log_.leave_segment(at); });
}

std::vector<SegmentId> ZoneBlocks::leave_all(ZoneId zone) {
    std::vector<SegmentId> left;
    const auto first = frontiers_.lower_bound({zone, 0}), end = frontiers_.lower_bound({zone + 1, 0});
    for (auto& [key, at] : std::ranges::subrange(first, end)) {
        if (at.segment != none) left.push_back(at.segment);
        leave(at);
    }
    frontiers_.erase(first, end);
    return left;
}

void ZoneBlocks::leave(SegmentId open) {
    for (auto& [key, at] : frontiers_) {
        if (at.segment == open) leave(at);
    }
}

// An open one comes last, since its zone will want another.
SegmentId ZoneBlocks::first_with_unused_room(DomainId domain) {
    const SegmentPool& pool = log_.pool;
    SegmentId open = none;
    for (uint32_t index = 0; index < pool.segments_per_domain; ++index) {
        const SegmentId id = pool.segment_at(domain, index);
        if (!log_.is_home(id) || !pool.is_gainful(id)) continue;
        if (pool[id].state == Segment::State::Kept) return id;
        if (pool[id].state == Segment::State::Open && id != log_.frontier(log_.home_slot, domain).segment)
            open = id;
    }
    if (open != none) leave(open);
    return open;
}

void ZoneBlocks::serialize(Archive& archive) {
    std::erase_if(frontiers_, [](const auto& entry) { return entry.second.segment == none; });
    archive("frontiers", frontiers_, "zones_begun", zones_begun_);
    if (!archive.loading()) return;
    for (auto& [key, at] : frontiers_) {
        const Frontier saved = std::exchange(at, log_.new_home_frontier(key.second));
        archive.check("a zone's block", [&] {
            return key.first < zones_.zones &&
                   log_.pool.is_in(saved.segment, at.domain, Segment::State::Open) &&
                   log_.is_home(saved.segment) && saved.position < at.programs;
        });
        move(at, [&] { std::tie(at.segment, at.position) = std::pair(saved.segment, saved.position); });
        at.programs_opened = saved.programs_opened;
    }
}

}  // namespace kilnsim

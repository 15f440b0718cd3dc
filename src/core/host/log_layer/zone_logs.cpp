#include "host/log_layer/zone_logs.h"

#include "sim/error.h"

namespace kilnsim {

ZoneLogs::ZoneLogs(const LogPlan& plan) : plan_(plan), zones_(plan.zones) {
    find([](ZoneId) { return uint64_t{0}; });
}

uint32_t ZoneLogs::log_of_hint(uint8_t stream) {
    const auto number = static_cast<uint32_t>(std::ranges::find(hints_, stream) - hints_.begin());
    if (number == hints_.size()) hints_.push_back(stream);
    return number % plan_.logs;
}

ZoneLogs::Run ZoneLogs::append(uint32_t log, uint64_t most) {
    if (open_[log] == none) {
        ensure(!empty_.empty(), "the host layer has no empty zone left");
        open_[log] = empty_.front();
        empty_.pop_front();
    }
    Zone& zone = zones_[open_[log]];
    const Run run{open_[log] * plan_.zone_blocks + zone.written, std::min(most, room_in(log))};
    zone.written += run.blocks;
    blank_ -= run.blocks;
    zone.closed_at = clock_ += run.blocks;
    zone.use = zone.written == plan_.zone_blocks ? Use::Closed : Use::Open;
    if (zone.use == Use::Closed) open_[log] = none;
    return run;
}

void ZoneLogs::give_back(ZoneId zone) {
    zones_[zone] = {.life = zones_[zone].life + 1};
    empty_.push_back(zone);
    blank_ += plan_.zone_blocks;
}

// The zones count as written in the order of their numbers.
std::vector<ZoneId> ZoneLogs::find(const std::function<uint64_t(ZoneId)>& written_in) {
    std::vector<ZoneId> left_over;
    open_.clear();
    empty_.clear();
    blank_ = clock_ = 0;
    for (ZoneId id = 0; id < plan_.zones; ++id) {
        Zone& zone = zones_[id];
        zone.written = written_in(id);
        const bool is_partial = zone.written % plan_.zone_blocks != 0;
        if (is_partial && open_.size() > plan_.logs) {
            left_over.push_back(id);
            zone.written = plan_.zone_blocks;
        }
        zone.use = zone.written == 0                  ? Use::Empty
                   : zone.written < plan_.zone_blocks ? Use::Open
                                                      : Use::Closed;
        zone.closed_at = clock_ += zone.written;
        blank_ += plan_.zone_blocks - zone.written;
        if (zone.use == Use::Empty) empty_.push_back(id);
        if (zone.use == Use::Open) open_.push_back(id);
    }
    open_.resize(plan_.logs + 1, none);
    return left_over;
}

void ZoneLogs::serialize(Archive& archive) {
    archive("zones", fixed_size(zones_), "open", fixed_size(open_), "empty", empty_, "hints", hints_, "clock",
            clock_);
    archive.check("a log's zone", [this] {
        for (ZoneId id = 0; id < plan_.zones; ++id) {
            const Zone& zone = zones_[id];
            const bool is_full = zone.use == Use::Closed || zone.use == Use::Spent;
            if (zone.use > Use::Spent || zone.written > plan_.zone_blocks ||
                is_full != (zone.written == plan_.zone_blocks) ||
                (zone.use == Use::Empty) != (zone.written == 0) ||
                std::ranges::count(open_, id) != (zone.use == Use::Open ? 1 : 0))
                return false;
        }
        std::vector<ZoneId> listed(empty_.begin(), empty_.end());
        std::ranges::sort(listed);
        const auto is_empty = [this](ZoneId id) { return zones_[id].use == Use::Empty; };
        return std::ranges::all_of(open_, [this](ZoneId id) { return id == none || id < plan_.zones; }) &&
               std::ranges::equal(listed,
                                  std::views::iota(ZoneId{0}, plan_.zones) | std::views::filter(is_empty));
    });
    blank_ = 0;
    for (const Zone& zone : zones_) blank_ += plan_.zone_blocks - zone.written;
}

}  // namespace kilnsim

// The part of LogLayer that ages, reports, is saved, and mounts.

#include "host/log_layer/log_layer.h"

namespace kilnsim {

uint64_t LogLayer::precondition(uint64_t blocks, std::optional<HotRuns> aged, uint64_t seed) {
    aged ? map_.aged.age(blocks, *aged, seed) : map_.aged.fill_in_order(blocks);
    map_.take_aged_state();
    logs_.find([this](ZoneId zone) { return map_.aged.written_in(zone); });
    return plan_.places() - logs_.blank();
}

void LogLayer::rest() {
    const std::vector<ZoneId> emptied = map_.aged.empty_more(plan_.idle_zones);
    map_.take_aged_state();
    logs_.find([this](ZoneId zone) { return map_.aged.written_in(zone); });
    std::map<ZoneId, uint64_t> pointers;
    for (const ZoneId zone : emptied) pointers[plan_.first_zone + zone] = 0;
    place_write_pointers_(pointers);
}

void LogLayer::collect_up_to(uint64_t room) {
    events_.cancel(idle_timer_);
    collector_.aim = room;
    if (room > 0) work();
}

void LogLayer::start_checking() {
    Bitmap written(plan_.blocks);
    for (Unit block = 0; block < plan_.blocks; ++block) {
        if (map_.is_mapped(block)) written.set(block);
    }
    ledger_ =
        std::make_unique<Ledger>(plan_.blocks, plan_.block_size, std::move(written), plan_.for_mount > 0);
    io_.start_checking();
}

void LogLayer::begin_mount(LogLayer& before_cut, const HasData& has_data, Report& report) {
    map_.rebuild(has_data);
    io_.take_contents(before_cut.io_, has_data);
    ledger_ = std::move(before_cut.ledger_);
    if (ledger_) {
        ledger_->audit_mount(
            [this](Unit block) {
                const uint64_t place = map_.place_of(block);
                return place == nowhere ? Content(version::zeros) : io_.written_to(place);
            },
            report);
    }
    const std::vector<ZoneId> left_over = logs_.find([this](ZoneId id) {
        const ZoneTable::Zone& zone = zones_[plan_.first_zone + id];
        return zone.state == ZoneState::Full ? plan_.zone_blocks : zone.written / plan_.block_size;
    });
    const Request command{.flow = Tags::flow_of_copies, .arrival = events_.now()};
    collector_.is_mounting = is_working_ = true;
    for (const ZoneId zone : left_over) io_.act_on(zone, ZoneAction::Finish, command, {});
    constexpr int scan_depth = 16;
    for (int reads = 0; reads < scan_depth; ++reads) scan_next({}, {});
    is_working_ = false;
    work();
}

// The labels lie beside the data, so a mount reads all that is written. Garbage collection then wins back
// the room that the cut has wasted.
void LogLayer::scan_next(const ZoneIo::Command& /*last*/, const Completion& /*completion*/) {
    const uint64_t most = divide_up(1 << 20, plan_.block_size);
    for (; scanned_ < plan_.places(); scanned_ = (plan_.zone_of(scanned_) + 1) * plan_.zone_blocks) {
        const ZoneId zone = plan_.zone_of(scanned_);
        const uint64_t end =
            zone * plan_.zone_blocks + zones_[plan_.first_zone + zone].written / plan_.block_size;
        if (scanned_ >= end) continue;
        const uint64_t first = std::exchange(scanned_, std::min(end, scanned_ + most));
        return io_.read_without_data({.cache = CacheUse::Off, .arrival = events_.now()},
                                     first * plan_.block_size, (scanned_ - first) * plan_.block_size,
                                     {ZoneIo::Done::to<&LogLayer::scan_next>(this)});
    }
    collector_.aim = plan_.level;
}

void LogLayer::audit() const {
    map_.audit();
    for (ZoneId id = 0; id < plan_.zones; ++id) {
        const ZoneTable::Zone& zone = zones_[plan_.first_zone + id];
        ensure(map_.valid_in(id) <= logs_[id].written, "the host layer has data beyond a write pointer");
        ensure(logs_[id].use >= ZoneLogs::Use::Closed || zone.written == logs_[id].written * plan_.block_size,
               "the host layer and the device differ on a write pointer");
    }
}

void LogLayer::reset_statistics() {
    io_.bytes_read = io_.bytes_written = 0;
    if (ledger_) ledger_->reset_statistics();
}

// A real layer keeps the table and a bit for each place in memory, and finds a victim's blocks by their
// labels.
void LogLayer::report(Report& report) const {
    const auto put = [&](const char* name, Figure figure) {
        report[concat("zones.host_layer.", name)] = std::move(figure);
    };
    put("conventional_capacity_bytes", plan_.conventional_blocks * plan_.block_size);
    put("spare", 1 - ratio(plan_.blocks, plan_.places()));
    put("reserve_bytes", plan_.level * plan_.block_size);
    put("room_bytes", collector_.room() * plan_.block_size);
    put("valid_bytes", valid_bytes());
    put("hints", uint64_t{logs_.hints()});
    put("bytes_read", io_.bytes_read);
    put("bytes_written", io_.bytes_written);
    put("table_bytes",
        plan_.blocks * SparseTable::entry_bytes(plan_.places()) + divide_up(plan_.places(), 8));
    if (!ledger_) return;
    // The device has checked the layer's own reads against what the layer wrote.
    const uint64_t below = std::get<uint64_t>(report.at("verify.mismatches"));
    ledger_->report(report);
    std::get<uint64_t>(report.at("verify.mismatches")) += below;
}

void LogLayer::serialize(Archive& archive) {
    archive("map", map_, "logs", logs_, "io", io_, "collector", collector_);
}

}  // namespace kilnsim

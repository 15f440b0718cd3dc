#include "ftl/zones/write_buffers.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const CountParam zone_buffer_count{
    {.key = "zns.write_buffers",
     .fallback = "14",
     .min = "1",
     .max = "1_000_000",
     .help = "The number of zones that can gather data for a program at once. A further zone takes the "
             "buffer of the least recently written one, whose data is then written twice.",
     .only_with = with_zones}};
const Counter zone_buffer_evictions{{.key = "zones.buffer_evictions",
                                     .help = "Times that a zone lost its write buffer to another.",
                                     .only_with = with_zones}};

// Two parts of one unit. A zone's bytes are written once, so the parts do not overlap.
UnitWrite joined(const UnitWrite& earlier, UnitWrite later, OpGraph& ops, uint32_t unit_size) {
    const uint32_t own =
        std::min(unit_size, earlier.bytes - earlier.clean_bytes + later.bytes - later.clean_bytes);
    later.bytes = std::max(earlier.bytes, later.bytes) == unit_size ? unit_size : own;
    later.clean_bytes = later.bytes - own;
    later.source = {ops.join(earlier.source.ready, later.source.ready),
                    later.source.data.over(earlier.source.data)};
    return later;
}

}  // namespace

WriteBuffers::WriteBuffers(const Config& config, const ZoneLayout& zones, Flash& flash)
    : flash_(flash),
      by_program_(flash.geometry.units_per_program),
      programs_in_zone_(zones.units_per_zone / flash.geometry.units_per_program),
      buffers_(config[zone_buffer_count]),
      evictions_(counter(zone_buffer_evictions)) {}

WriteBuffers::Gathering* WriteBuffers::of(uint64_t program) {
    const auto found = gatherings_.find(program);
    return found == gatherings_.end() ? nullptr : &found->second;
}

const UnitWrite* WriteBuffers::find(Unit unit) const {
    const auto found = gatherings_.find(by_program_.quotient(unit));
    if (found == gatherings_.end()) return nullptr;
    const std::optional<UnitWrite>& write = found->second.writes[by_program_.remainder(unit)];
    return write ? &*write : nullptr;
}

bool WriteBuffers::has_any(uint64_t first_program, uint64_t end) const {
    const auto first = gatherings_.lower_bound(first_program);
    return first != gatherings_.end() && first->first < end;
}

uint64_t WriteBuffers::units() const {
    uint64_t units = 0;
    for (const auto& [program, gathering] : gatherings_)
        units += std::ranges::count_if(gathering.writes, [](const auto& write) { return write.has_value(); });
    return units;
}

OpRef WriteBuffers::add(const UnitWrite& write) {
    Gathering& gathering = gatherings_[by_program_.quotient(write.unit)];
    if (gathering.writes.empty()) {
        gathering.writes.resize(flash_.geometry.units_per_program);
        if (flash_.is_timed()) gathering.gate = flash_.ops.create(OpKind::Join, write.intent());
    }
    std::optional<UnitWrite>& place = gathering.writes[by_program_.remainder(write.unit)];
    place = place ? joined(*place, write, flash_.ops, flash_.geometry.unit_size) : write;
    return gathering.gate == none ? OpRef{} : flash_.ops.ref(gathering.gate);
}

void WriteBuffers::await(Gathering& gathering) {
    if (gathering.gate != none && !std::exchange(gathering.is_awaited, true))
        flash_.add_host_write(flash_.ops.ref(gathering.gate));
}

void WriteBuffers::make_due(uint64_t first_program, uint64_t end) {
    for (auto each = gatherings_.lower_bound(first_program); each != gatherings_.end() && each->first < end;
         ++each) {
        if (std::exchange(each->second.state, Gathering::State::Due) == Gathering::State::Leaving)
            leaving_.erase(each->first);
        await(each->second);
    }
}

void WriteBuffers::share_out(ZoneId zone, uint64_t first_loose) {
    const auto is_loose = [](const auto& entry) { return entry.second.state == Gathering::State::Loose; };
    const bool needs_one = std::any_of(gatherings_.lower_bound(first_loose),
                                       gatherings_.lower_bound(first_program(zone + 1)), is_loose);
    std::erase(owners_, zone);
    if (!needs_one) return;
    if (owners_.size() == buffers_) {
        ++evictions_;
        evict(owners_.front());
    }
    owners_.push_back(zone);
}

void WriteBuffers::evict(ZoneId zone) {
    for (auto each = gatherings_.lower_bound(first_program(zone));
         each != gatherings_.end() && each->first < first_program(zone + 1); ++each) {
        if (each->second.state == Gathering::State::Loose) send_away(each->first);
    }
    std::erase(owners_, zone);
}

void WriteBuffers::send_away(uint64_t program) {
    gatherings_.at(program).state = Gathering::State::Leaving;
    leaving_.insert(program);
}

void WriteBuffers::close_all() {
    while (!owners_.empty()) evict(owners_.front());
    for (const uint64_t program : leaving_) await(gatherings_.at(program));
}

std::optional<uint64_t> WriteBuffers::next_to_leave() const {
    return leaving_.empty() ? std::nullopt : std::optional(*leaving_.begin());
}

void WriteBuffers::depends_on(const Gathering& gathering, OpRef program) {
    if (gathering.gate != none) flash_.ops.require(gathering.gate, program);
}

void WriteBuffers::open_gate(Gathering& gathering) {
    if (gathering.gate != none) flash_.ops.release(std::exchange(gathering.gate, none));
}

void WriteBuffers::remove(uint64_t program) {
    leaving_.erase(program);
    open_gate(gatherings_.extract(program).mapped());
}

void WriteBuffers::drop(ZoneId zone) {
    while (has_any(first_program(zone), first_program(zone + 1)))
        remove(gatherings_.lower_bound(first_program(zone))->first);
    std::erase(owners_, zone);
}

void WriteBuffers::stop_waiting() {
    for (auto& [program, gathering] : gatherings_) open_gate(gathering);
}

}  // namespace kilnsim

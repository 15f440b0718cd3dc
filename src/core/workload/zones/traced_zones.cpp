#include "workload/zones/traced_zones.h"

namespace kilnsim {

Flow::Zoning TracedZones::zoning_for(const Plan& plan) {
    if (plan.group == 0) return {};
    return {.first = plan.first,
            .end = plan.end,
            .lanes = std::max(1U, plan.most_active),
            .make_host = [plan](Device& device, std::shared_ptr<ZonesInUse> in_use) {
                return std::make_shared<TracedZones>(device, std::move(in_use), plan);
            }};
}

void TracedZones::lay_out() {
    const uint64_t capacity = zones_.layout.zone_capacity;
    std::map<ZoneId, uint64_t> written;
    for (const auto& [group, bytes] : plan_.pointers) {
        for (uint32_t index = 0; index < plan_.group; ++index)
            written[group + index] = std::min(capacity, bytes - std::min(bytes, index * capacity));
        if (bytes % capacity != 0) in_use_->insert(group + static_cast<ZoneId>(bytes / capacity));
    }
    if (!written.empty()) device_.place_write_pointers(written);
}

ZoneId TracedZones::group_of(const Request& request) const {
    const ZoneId zone = zones_.layout.zone_at(request.offset);
    const bool changes = request.operation == Operation::Write || request.operation == Operation::Zone;
    return changes && zone >= plan_.first && zone < plan_.end ? zone - (zone - plan_.first) % plan_.group
                                                              : none;
}

ZoneId TracedZones::current_in(ZoneId group) const {
    for (ZoneId zone = group; zone < group + plan_.group; ++zone) {
        if (zones_[zone].state != ZoneState::Full) return zone;
    }
    return none;
}

uint64_t TracedZones::written_in(ZoneId group) const {
    const ZoneId zone = current_in(group);
    const uint64_t capacity = zones_.layout.zone_capacity;
    return zone == none ? plan_.group * capacity : (zone - group) * capacity + zones_[zone].written;
}

// Without a reset in the trace.
bool TracedZones::starts_afresh(const Request& write, ZoneId group) const {
    const uint64_t written = written_in(group);
    return written + write.size > plan_.group * zones_.layout.zone_capacity ||
           (written > 0 && write.zone_action == ZoneAction::None &&
            write.offset == zones_.layout.start(group));
}

std::optional<Request> TracedZones::needed_before(const Request& request) {
    const ZoneId group = group_of(request);
    const bool opens = request.operation == Operation::Write || request.zone_action == ZoneAction::Open;
    if (group == none || !opens || current_in(group) == none) return std::nullopt;
    return room_to_open(current_in(group), request);
}

void TracedZones::submit(Request request) {
    const ZoneId group = group_of(request);
    if (group == none) return device_.submit(request);
    request.operation == Operation::Write ? write(request, group) : act(request, group);
}

void TracedZones::reset(ZoneId group, const Request& like, const Device::IssuePart& issue) {
    for (ZoneId zone = group; zone < group + plan_.group; ++zone) {
        in_use_->erase(zone);
        if (zone == group || zones_[zone].state != ZoneState::Empty)
            issue(operation_on(zone, ZoneAction::Reset, like));
    }
}

void TracedZones::write(Request request, ZoneId group) {
    const ZoneLayout& layout = zones_.layout;
    const bool appends = request.zone_action == ZoneAction::Append, resets = starts_afresh(request, group);
    const uint64_t place = layout.start(group) + (resets ? 0 : written_in(group));
    displaced_ += resets || (!appends && request.offset != place) ? 1 : 0;
    request.offset = place;
    device_.submit_in_parts(request, [&](const Device::IssuePart& issue) {
        if (resets) reset(group, request, issue);
        for (Request part = request; request.size > 0; request.size -= part.size, part.preflush = false) {
            const ZoneId zone = current_in(group);
            ensure(zone != none, "a trace's write is larger than its zone");
            while (const std::optional<Request> first = room_to_open(zone, request)) issue(*first);
            part.offset = layout.start(zone) + (appends ? 0 : zones_[zone].written);
            part.size = std::min(request.size, layout.zone_capacity - zones_[zone].written);
            issue(part);
            const bool goes_on = zones_[zone].state != ZoneState::Full && written_in(group) < plan_.full_at;
            goes_on ? static_cast<void>(in_use_->insert(zone)) : static_cast<void>(in_use_->erase(zone));
        }
    });
}

// One that has nothing left to do here only asks for the zone's state.
void TracedZones::act(Request request, ZoneId group) {
    if (request.zone_action == ZoneAction::Reset) {
        request.size = 0;
        if (plan_.group > 1) {
            return device_.submit_in_parts(
                request, [&](const Device::IssuePart& issue) { reset(group, request, issue); });
        }
        return reset(group, request, [this](const Request& part) { device_.submit(part); });
    }
    const ZoneId current = current_in(group), zone = current == none ? group : current;
    const bool applies = request.zone_action == ZoneAction::Close  ? zones_[zone].is_active()
                         : request.zone_action == ZoneAction::Open ? current != none
                                                                   : true;
    if (request.zone_action == ZoneAction::Finish) in_use_->erase(zone);
    if (request.zone_action == ZoneAction::Open && applies) in_use_->insert(zone);
    device_.submit(operation_on(zone, applies ? request.zone_action : ZoneAction::List, request));
}

void TracedZones::end_pass() {
    in_use_->erase(in_use_->lower_bound(plan_.first), in_use_->lower_bound(plan_.end));
}

}  // namespace kilnsim

#include "workload/zones/zone_filler.h"

namespace kilnsim {

ZoneFiller::Lanes ZoneFiller::lanes_for(const Flow::Zoning& zoning) {
    Lanes lanes;
    const uint64_t zones = zoning.end - zoning.first;
    for (uint64_t index = 0; index < zoning.lanes; ++index) {
        const auto first = static_cast<ZoneId>(zoning.first + index * zones / zoning.lanes);
        lanes.push_back(
            {first, static_cast<ZoneId>(zoning.first + (index + 1) * zones / zoning.lanes), first});
    }
    return lanes;
}

ZoneFiller::ZoneFiller(Device& device, std::shared_ptr<ZonesInUse> in_use, const Flow::Zoning& zoning,
                       std::shared_ptr<Lanes> lanes)
    : ZoneHost(device, std::move(in_use)), zoning_(zoning), lanes_(std::move(lanes)) {}

// A flow that draws its zones does so as a lane's zone has become full.
ZoneFiller::Lane& ZoneFiller::lane_of(const Request& write) {
    if (!zoning_.draws_zones) return (*lanes_)[writes_ % lanes_->size()];
    const ZoneId drawn = zones_.layout.zone_at(write.offset);
    Lane& lane = *std::ranges::upper_bound(*lanes_, drawn, {}, &Lane::end);
    if (!std::exchange(lane.has_begun, true)) lane.zone = drawn;
    return lane;
}

uint64_t ZoneFiller::room_in(ZoneId zone, const Lane& lane) const {
    const bool is_conventional = zones_[zone].state == ZoneState::Conventional;
    return zones_.layout.zone_capacity -
           (is_conventional && zone == lane.zone ? lane.written : zones_[zone].written);
}

ZoneId ZoneFiller::after(ZoneId zone, const Lane& lane) const {
    return zone + 1 == lane.end ? lane.first : zone + 1;
}

std::optional<Request> ZoneFiller::needed_before(const Request& request) {
    if (request.operation != Operation::Write) return std::nullopt;
    const Lane& lane = lane_of(request);
    ZoneId zone = lane.zone;
    uint64_t room = 0;
    do {
        if (zones_[zone].state == ZoneState::Full) return operation_on(zone, ZoneAction::Reset, request);
        room += room_in(zone, lane);
        zone = after(zone, lane);
    } while (room < request.size && zone != lane.zone);
    return room_to_open(lane.zone, request);
}

// As much of the write as the lane's zone takes.
Request ZoneFiller::take_part(Lane& lane, Request rest) {
    const ZoneId zone = lane.zone;
    const uint64_t room = room_in(zone, lane);
    const bool appends = zoning_.appends && zones_[zone].state != ZoneState::Conventional;
    rest.size = std::min(rest.size, room);
    rest.zone_action = appends ? ZoneAction::Append : ZoneAction::None;
    rest.offset = appends ? zones_.layout.start(zone) : zones_.layout.start(zone + 1) - room;
    lane.written += rest.size;
    if (rest.size < room) {
        in_use_->insert(zone);
        lane.has_begun = true;
    } else {
        in_use_->erase(zone);
        lane = {lane.first, lane.end, after(zone, lane)};
    }
    return rest;
}

// A read beyond a write pointer would need no flash. It goes to a neighbouring zone, or to this one's data.
uint64_t ZoneFiller::place_with_data(const Request& read) const {
    const ZoneLayout& layout = zones_.layout;
    const ZoneId own = layout.zone_at(read.offset);
    const uint64_t within = read.offset - layout.start(own);
    const uint64_t end = std::min(within + read.size, layout.zone_capacity);
    if (zones_[own].state == ZoneState::Conventional) return read.offset;
    for (const ZoneId zone : {own, own + 1, own - 1}) {
        const bool is_inside = zone >= zoning_.first && zone < zoning_.end &&
                               layout.start(zone) + within + read.size <= layout.start(zoning_.end);
        if (is_inside && zones_[zone].written >= end) return layout.start(zone) + within;
    }
    const uint64_t places = zones_[own].written / read.size;
    return places == 0 ? read.offset : layout.start(own) + within / read.size % places * read.size;
}

void ZoneFiller::submit(Request request) {
    if (request.operation == Operation::Read) request.offset = place_with_data(request);
    if (request.operation != Operation::Write) return device_.submit(request);
    Lane& lane = lane_of(request);
    ++writes_;
    const uint64_t room = room_in(lane.zone, lane);
    if (request.size <= room) return device_.submit(take_part(lane, request));
    request.offset = zones_.layout.start(lane.zone + 1) - room;
    request.zone_action = zoning_.appends ? ZoneAction::Append : ZoneAction::None;
    device_.submit_in_parts(request, [&](const Device::IssuePart& issue) {
        for (Request rest = request; rest.size > 0;) {
            if (zones_[lane.zone].state == ZoneState::Full)  // the write has gone round its whole lane
                issue(operation_on(lane.zone, ZoneAction::Reset, rest));
            while (const std::optional<Request> first = room_to_open(lane.zone, rest)) issue(*first);
            const Request part = take_part(lane, rest);
            rest.size -= part.size;
            issue(part);
        }
    });
}

void ZoneFiller::end_pass() {
    for (const Lane& lane : *lanes_) in_use_->erase(lane.zone);
}

}  // namespace kilnsim

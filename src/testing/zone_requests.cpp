#include "testing/zone_requests.h"

namespace kilnsim::testing {
namespace {

// Mostly an active one, so that zones get full.
ZoneId draw_zone(const ZoneTable& zones, Random& random) {
    const ZoneLayout& layout = zones.layout;
    std::vector<ZoneId> active;
    for (ZoneId id = layout.conventional_zones; id < layout.zones; ++id) {
        if (zones[id].is_active()) active.push_back(id);
    }
    if (!active.empty() && random.chance(active.size() < 4 ? 0.9 : 0.99))
        return active[random.below(active.size())];
    return layout.conventional_zones +
           static_cast<ZoneId>(random.below(layout.zones - layout.conventional_zones));
}

bool can_open(const ZoneTable& zones, ZoneId id) {
    uint32_t active = 0, explicitly_open = 0;
    for (ZoneId other = 0; other < zones.layout.zones; ++other) {
        active += other != id && zones[other].is_active() ? 1 : 0;
        explicitly_open += other != id && zones[other].state == ZoneState::ExplicitlyOpen ? 1 : 0;
    }
    return zones[id].state != ZoneState::Full && active < zones.most_active &&
           explicitly_open < zones.most_open;
}

bool make_zone_operation(Request& request, ZoneAction action, const ZoneTable& zones, ZoneId id) {
    request.operation = Operation::Zone;
    request.zone_action = action;
    request.offset = zones.layout.start(id);
    request.size = 0;
    return action == ZoneAction::Open ? can_open(zones, id)
                                      : action != ZoneAction::Close || zones[id].is_active();
}

}  // namespace

bool fit_to_zones(Request& request, const ZoneTable& zones, Random& random) {
    const ZoneLayout& layout = zones.layout;
    const ZoneId drawn = layout.zone_at(request.offset);
    if (request.operation == Operation::Flush || drawn == layout.zones) return true;
    if (drawn < layout.conventional_zones)
        return request.operation == Operation::Read ||
               request.offset + request.size <= layout.start(layout.conventional_zones);

    const ZoneId id = draw_zone(zones, random);
    const uint64_t written = zones[id].written, room = layout.zone_capacity - written;
    if (request.operation == Operation::Read) {
        if (random.chance(0.5) && request.size <= written)  // what may still be on its way
            request.offset = layout.start(id) + written - request.size -
                             random.below(std::min<uint64_t>(written - request.size, 20'000) + 1);
        return true;
    }
    if (request.operation == Operation::Discard) {
        constexpr std::array actions{ZoneAction::Open,   ZoneAction::Close, ZoneAction::Close,
                                     ZoneAction::Finish, ZoneAction::Reset, ZoneAction::List};
        return !random.chance(0.1) &&
               make_zone_operation(request, actions[random.below(actions.size())], zones, id);
    }
    if (zones[id].state == ZoneState::Full && random.chance(0.9))
        return make_zone_operation(request, ZoneAction::Reset, zones, id);

    const bool is_too_long = request.size > room && random.chance(0.1);
    const bool is_astray = written > 0 && random.chance(0.01);
    if (!is_too_long) request.size = std::min(request.size, room);
    if (!is_astray && random.chance(0.3)) request.zone_action = ZoneAction::Append;
    request.offset = layout.start(id) +
                     (is_astray || room == 0 || request.zone_action == ZoneAction::Append ? 0 : written);
    request.size = std::min(request.size, layout.start(layout.zones) - request.offset);
    return !is_astray && zones[id].state != ZoneState::Full && request.size <= room &&
           (request.size == 0 || can_open(zones, id));
}

}  // namespace kilnsim::testing

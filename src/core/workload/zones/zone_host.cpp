#include "workload/zones/zone_host.h"

namespace kilnsim {

Request ZoneHost::operation_on(ZoneId zone, ZoneAction action, Request like) const {
    like.operation = Operation::Zone;
    like.zone_action = action;
    like.fua = like.preflush = like.has_more = false;
    like.offset = zones_.layout.start(zone);
    like.size = 0;
    return like;
}

std::optional<Request> ZoneHost::room_to_open(ZoneId zone, const Request& like) const {
    const ZoneTable::Zone& wanted = zones_[zone];
    if (wanted.is_open() || wanted.state == ZoneState::Conventional) return std::nullopt;
    const auto all = std::views::iota(ZoneId{0}, zones_.layout.zones);
    if (!wanted.is_active() && zones_.active() >= zones_.most_active) {
        // The fullest, since finishing may program the rest.
        const ZoneId left = std::ranges::max(all, {}, [this](ZoneId id) {
            return std::tuple(zones_[id].is_active(), !in_use_->contains(id), zones_[id].written);
        });
        return operation_on(left, zones_[left].written > 0 ? ZoneAction::Finish : ZoneAction::Reset, like);
    }
    if (zones_.open() < zones_.most_open || zones_.has_implicitly_open()) return std::nullopt;
    return operation_on(*std::ranges::find_if(all, [this](ZoneId id) { return zones_[id].is_open(); }),
                        ZoneAction::Close, like);
}

}  // namespace kilnsim

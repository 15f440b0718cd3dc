#include "host/zones/zone_table.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam open_zone_limit{{.key = "zns.max_open",
                                  .fallback = "14",
                                  .max = "1_000_000_000",
                                  .help = "The most zones that may be open at once. A write to a further "
                                          "zone closes one that a write had opened. 0 means no limit.",
                                  .only_with = with_zones,
                                  .shapes_state = true}};
const CountParam active_zone_limit{
    {.key = "zns.max_active",
     .fallback = "14",
     .max = "1_000_000_000",
     .help = "The most zones that may be active, that is open or closed. 0 means no limit.",
     .only_with = with_zones,
     .shapes_state = true}};

uint32_t or_any_number(uint32_t limit) { return limit == 0 ? none : limit; }

}  // namespace

ZoneTable::ZoneTable(const Config& config, const ZoneLayout& zones)
    : layout(zones),
      most_open(std::min(or_any_number(config[open_zone_limit]), or_any_number(config[active_zone_limit]))),
      most_active(or_any_number(config[active_zone_limit])),
      zones_(zones.zones) {
    if (config.is_given(open_zone_limit) && config[open_zone_limit] > most_active) {
        refuse("zns.max_open is ", config[open_zone_limit],
               ", and an open zone is active: raise zns.max_active (", most_active, ") too");
    }
    std::fill_n(zones_.begin(), zones.conventional_zones, Zone{ZoneState::Conventional});
}

void ZoneTable::change(ZoneId id, ZoneState state) {
    Zone& zone = zones_[id];
    if (zone.state == ZoneState::ImplicitlyOpen) std::erase(implicitly_open_, id);
    open_ -= zone.is_open() ? 1 : 0;
    active_ -= zone.is_active() ? 1 : 0;
    zone.state = state;
    open_ += zone.is_open() ? 1 : 0;
    active_ += zone.is_active() ? 1 : 0;
    if (state == ZoneState::ImplicitlyOpen) implicitly_open_.push_back(id);
}

ZoneError ZoneTable::make_room_to_open(ZoneId id) {
    const Zone& zone = zones_[id];
    if (!zone.is_active() && active_ >= most_active) return ZoneError::TooManyActive;
    if (zone.is_open() || open_ < most_open) return ZoneError::None;
    if (implicitly_open_.empty()) return ZoneError::TooManyOpen;
    change(implicitly_open_.front(), ZoneState::Closed);
    ++closed_for_others_;
    return ZoneError::None;
}

ZoneError ZoneTable::write(uint64_t offset, uint64_t size) {
    const ZoneId id = layout.zone_at(offset);
    Zone& zone = zones_[id];
    if (zone.state == ZoneState::Full) return ZoneError::Full;
    if (offset != layout.start(id) + zone.written) return ZoneError::InvalidWrite;
    if (size > layout.zone_capacity - zone.written) return ZoneError::Boundary;
    if (size == 0) return ZoneError::None;
    if (const ZoneError error = make_room_to_open(id); error != ZoneError::None) return error;
    zone.written += size;
    bytes_written_ += size;
    if (zone.written == layout.zone_capacity) {
        change(id, ZoneState::Full);
    } else if (zone.state != ZoneState::ExplicitlyOpen) {
        change(id, ZoneState::ImplicitlyOpen);
    }
    return ZoneError::None;
}

ZoneError ZoneTable::act(ZoneAction action, ZoneId id) {
    Zone& zone = zones_[id];
    if (action == ZoneAction::Open) {
        const ZoneError error =
            zone.state == ZoneState::Full ? ZoneError::InvalidTransition : make_room_to_open(id);
        if (error != ZoneError::None) return error;
        change(id, ZoneState::ExplicitlyOpen);
    } else if (action == ZoneAction::Close) {
        if (!zone.is_active()) return ZoneError::InvalidTransition;
        change(id, zone.written == 0 ? ZoneState::Empty : ZoneState::Closed);
    } else if (action == ZoneAction::Finish) {
        change(id, ZoneState::Full);
    } else {
        change(id, ZoneState::Empty);
        zone.written = 0;
    }
    return ZoneError::None;
}

bool ZoneTable::restore(ZoneId id, uint64_t written, bool is_finished) {
    zones_[id].written = written;
    const bool is_full = is_finished || written == layout.zone_capacity;
    if (!is_full && written == 0) return true;
    const bool fits = is_full || active_ < most_active;
    change(id, is_full || !fits ? ZoneState::Full : ZoneState::Closed);
    return fits;
}

void ZoneTable::serialize(Archive& archive) {
    archive("zones", fixed_size(zones_), "implicitly_open", implicitly_open_);
    open_ = static_cast<uint32_t>(std::ranges::count_if(zones_, &Zone::is_open));
    active_ = static_cast<uint32_t>(std::ranges::count_if(zones_, &Zone::is_active));
    archive.check("a zone", [this] {
        std::vector<ZoneId> implicit;
        for (ZoneId id = 0; id < zones_.size(); ++id) {
            const Zone& zone = zones_[id];
            if (zone.state > ZoneState::Full || zone.written > layout.zone_capacity ||
                (zone.state == ZoneState::Conventional) != (id < layout.conventional_zones))
                return false;
            if (zone.state == ZoneState::ImplicitlyOpen) implicit.push_back(id);
        }
        return open_ <= most_open && active_ <= most_active &&
               std::ranges::is_permutation(implicit, implicitly_open_);
    });
}

}  // namespace kilnsim

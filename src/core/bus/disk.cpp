#include "bus/disk.h"

namespace kilnsim {
namespace {

struct ZoneCodes {
    uint8_t condition, filter;
};

ZoneCodes codes_of(ZoneState state) {
    switch (state) {
        case ZoneState::Empty:
            return {0x1, 1};
        case ZoneState::ImplicitlyOpen:
            return {0x2, 2};
        case ZoneState::ExplicitlyOpen:
            return {0x3, 3};
        case ZoneState::Closed:
            return {0x4, 4};
        case ZoneState::Full:
            return {0xe, 5};
        default:
            return {0, 0};
    }
}

bool is_among_all(ZoneAction action, const ZoneTable::Zone& zone) {
    if (action == ZoneAction::Open) return zone.state == ZoneState::Closed;
    if (action == ZoneAction::Close) return zone.is_open();
    return zone.is_active() || (action == ZoneAction::Reset && zone.state == ZoneState::Full);
}

}  // namespace

uint8_t Disk::Zone::condition() const { return codes_of(state).condition; }
bool Disk::Zone::passes(uint32_t filter) const { return filter == 0 || filter == codes_of(state).filter; }

Disk::Disk(const Device& model, size_t number)
    : range_(model.logical_units()[number]),
      zones_(number == 0 ? model.zones() : nullptr),
      conventional_bytes_(range_.size),
      size_(range_.size) {
    if (zones_ == nullptr) return;
    const ZoneLayout& layout = zones_->layout;
    conventional_bytes_ = layout.start(layout.conventional_zones) / zone_size() * zone_size();
    size_ = conventional_bytes_ + (layout.zones - layout.conventional_zones) * zone_size();
}

ZoneId Disk::id_at(uint64_t address) const {
    return zones_->layout.conventional_zones +
           static_cast<ZoneId>((address - conventional_bytes_) / zone_size());
}

uint64_t Disk::offset_of(uint64_t address) const {
    if (!is_sequential(address)) return range_.offset + address;
    return zones_->layout.start(id_at(address)) +
           std::min(address % zone_size(), zones_->layout.zone_capacity);
}

uint64_t Disk::address_of(uint64_t offset) const {
    const ZoneLayout& layout = zones_->layout;
    return conventional_bytes_ + (layout.zone_at(offset) - layout.conventional_zones) * zone_size() +
           offset % layout.zone_capacity;
}

Disk::Range Disk::without_gaps(uint64_t address, uint64_t size) const {
    const uint64_t offset = offset_of(address);
    return {offset, is_sequential(address) ? offset_of(address + size) - offset : size};
}

void Disk::read(const Contents& contents, uint64_t address, std::span<std::byte> into) const {
    if (!is_sequential(address)) return contents.read(offset_of(address), into);
    while (!into.empty()) {
        const uint64_t within = address % zone_size(), written = (*zones_)[id_at(address)].written;
        const std::span part = into.first(std::min<uint64_t>(into.size(), zone_size() - within));
        const size_t stored = std::min<uint64_t>(part.size(), written - std::min(written, within));
        contents.read(offset_of(address), part.first(stored));
        std::ranges::fill(part.subspan(stored), std::byte{});
        into = into.subspan(part.size());
        address += part.size();
    }
}

Disk::Range Disk::conventional_part(uint64_t address, uint64_t size) const {
    const uint64_t first = std::min(address, conventional_bytes_);
    return {range_.offset + first, std::min(address + size, conventional_bytes_) - first};
}

ZoneError Disk::check_write(uint64_t address, uint64_t size, bool appends) const {
    if (!is_sequential(address))
        return spans_zone_types(address, size) ? ZoneError::Boundary : ZoneError::None;
    if (appends && !starts_sequential_zone(address)) return ZoneError::InvalidField;
    if (!is_in_gap(address) && offset_of(address) + size <= range_.end()) return ZoneError::None;
    const Zone zone = zone_at(address);
    if (zone.state == ZoneState::Full) return ZoneError::Full;
    return appends || address == zone.write_pointer ? ZoneError::Boundary : ZoneError::InvalidWrite;
}

Disk::Zone Disk::zone_at(uint64_t address) const {
    const uint64_t start = address - address % zone_size();
    if (!is_sequential(address)) return {ZoneState::Conventional, start, zone_size(), nowhere};
    const auto [state, written] = (*zones_)[id_at(address)];
    return {state, start, zones_->layout.zone_capacity, state == ZoneState::Full ? nowhere : start + written};
}

Request Disk::zone_request(ZoneAction action, uint64_t address, uint32_t flow) const {
    return {.operation = Operation::Zone, .zone_action = action, .flow = flow, .offset = offset_of(address)};
}

std::vector<Request> Disk::requests_for_all(ZoneAction action, uint32_t flow) const {
    std::vector<Request> requests;
    for (uint64_t address = conventional_bytes_; address < size_; address += zone_size()) {
        if (is_among_all(action, (*zones_)[id_at(address)]))
            requests.push_back(zone_request(action, address, flow));
    }
    return requests;
}

// Zones that a write has opened would be closed to make room.
bool Disk::can_open_all() const {
    uint32_t wanted = 0;
    for (ZoneId id = 0; id < zones_->layout.zones; ++id) {
        const ZoneState state = (*zones_)[id].state;
        wanted += state == ZoneState::Closed || state == ZoneState::ExplicitlyOpen ? 1 : 0;
    }
    return wanted <= zones_->most_open;
}

}  // namespace kilnsim

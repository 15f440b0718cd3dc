#include "nvme/data_placement.h"

namespace kilnsim::nvme {
namespace {

enum Directive : uint8_t { IdentifyDirective = 0, PlacementDirective = 2 };

using EventType = ReclaimUnits::Event::Type;
constexpr std::array event_types{EventType::NotFullyWritten, EventType::InvalidIdentifier,
                                 EventType::MediaReallocated, EventType::ImplicitlyModified};
constexpr size_t most_events = 63;  // of the host, and of the controller

// 0 for a type that is not supported.
uint8_t flag_of(EventType type) {
    const auto* const found = std::ranges::find(event_types, type);
    return found == event_types.end() ? 0 : 1 << (found - event_types.begin());
}

uint32_t directive_of(const Command& write) { return bits(write.dword12, 23, 20); }
uint32_t handle_of(const Command& feature) { return bits(feature.dword11, 15, 0); }

// Both commands have one operation, which is the Identify directive's first.
bool names_the_operation(const Command& command) { return bits(command.dword11, 15, 0) == 1; }

}  // namespace

DataPlacement::DataPlacement(Device& model) : model_(model), units_(model.mapping().find<ReclaimUnits>()) {
    if (!exists()) return;
    logged_types_.resize(handles());
    units_->on_event.connect<&DataPlacement::log>(this);
}

Status DataPlacement::receive_directive(const Command& command, Structure& data) const {
    constexpr uint8_t identify = 1 << IdentifyDirective, placement = 1 << PlacementDirective;
    data.put<uint8_t>(0, identify | placement);                                                 // supported
    data.put<uint8_t>(32, identify | (is_directive_on(command.namespace_id) ? placement : 0));  // enabled
    data.put<uint8_t>(64, placement);  // outlasts a reset
    return names_the_operation(command) ? Status::Success : Status::InvalidField;
}

Status DataPlacement::send_directive(const Command& command) {
    if (!names_the_operation(command) || bits(command.dword12, 15, 8) != PlacementDirective)
        return Status::InvalidField;
    const uint64_t flag = uint64_t{1} << (command.namespace_id - 1);
    namespaces_without_directive_ =
        (namespaces_without_directive_ & ~flag) | (bit(command.dword12, 0) ? 0 : flag);
    return Status::Success;
}

bool DataPlacement::allows_directive_of(const Command& write) const {
    return !is_directive_on(write.namespace_id) || directive_of(write) == 0 ||
           directive_of(write) == PlacementDirective;
}

uint8_t DataPlacement::stream_of(const Command& write) {
    if (!is_directive_on(write.namespace_id) || directive_of(write) != PlacementDirective) return 0;
    acting_namespace_ = write.namespace_id;
    const uint8_t stream = units_->stream_for(bits(write.dword13, 31, 16));
    acting_namespace_ = 0;
    return stream;
}

bool DataPlacement::update(const Command& command, uint32_t handle) {
    acting_namespace_ = command.namespace_id;
    const bool is_done = units_->update(handle);
    acting_namespace_ = 0;
    return is_done;
}

Structure DataPlacement::handle_status() const {
    constexpr size_t header_bytes = 16, entry_bytes = 32;
    Structure data(header_bytes + handles() * entry_bytes);
    data.put<uint16_t>(14, handles());
    for (uint32_t handle = 0; handle < handles(); ++handle) {
        const size_t place = header_bytes + handle * entry_bytes;
        data.put<uint16_t>(place, handle);                                        // PID
        data.put<uint16_t>(place + 2, handle);                                    // RUHID
        data.put<uint64_t>(place + 8, units_->bytes_left(handle) / block_bytes);  // RUAMW
    }
    return data;
}

Structure DataPlacement::configurations() const {
    constexpr size_t header_bytes = 16, fixed_bytes = 64, handle_bytes = 4;
    constexpr uint8_t is_valid = 0x80, has_cache = 0x10, initially = 1, persistently = 2;
    const auto [count, isolation, unit_bytes] = units_->configuration();
    Structure configuration(round_up(fixed_bytes + count * handle_bytes, 8));
    configuration.put<uint16_t>(0, configuration.size());
    configuration.put<uint8_t>(2, is_valid | has_cache);             // FDPA
    configuration.put<uint32_t>(4, 1);                               // NRG
    configuration.put<uint16_t>(8, count);                           // NRUH
    configuration.put<uint16_t>(10, count - 1);                      // MAXPIDS
    configuration.put<uint32_t>(12, model_.logical_units().size());  // NNSS
    configuration.put<uint64_t>(16, unit_bytes);                     // RUNS
    for (uint32_t handle = 0; handle < count; ++handle) {
        configuration.put<uint8_t>(fixed_bytes + handle * handle_bytes,
                                   isolation == ReclaimUnits::Isolation::Initial ? initially : persistently);
    }
    Structure page(header_bytes);
    page.append(configuration);
    page.put<uint32_t>(4, page.size());
    return page;
}

Status DataPlacement::read_log(const Command& command, Bytes& page) const {
    const uint32_t which = bits(command.dword10, 7, 0);
    if (bits(command.dword11, 31, 16) != endurance_group) return Status::InvalidField;
    Structure data;
    if (which == ConfigurationsLog) {
        data = configurations();
    } else if (which == UsageLog) {
        constexpr size_t entry_bytes = 8;  // the header's too
        constexpr uint8_t chosen_by_host = 1;
        data = Structure(entry_bytes * (1 + handles()));
        data.put<uint16_t>(0, handles());
        for (uint32_t handle = 0; handle < handles(); ++handle)
            data.put<uint8_t>(entry_bytes * (1 + handle), chosen_by_host);
    } else if (which == StatisticsLog) {
        const ReclaimUnits::Statistics statistics = units_->statistics();
        data = Structure(64);
        data.put<uint64_t>(0, statistics.host_bytes_written);
        data.put<uint64_t>(16, statistics.media_bytes_written);
        data.put<uint64_t>(32, statistics.media_bytes_erased);
    } else {
        const std::deque<Entry>& events = bit(command.dword10, 8) ? host_events_ : controller_events_;
        data = Structure(sizeof(Entry) * (1 + most_events));
        data.put<uint32_t>(0, events.size());
        for (size_t index = 0; index < events.size(); ++index)
            data.put<Entry>(sizeof(Entry) * (1 + index), events[index]);
    }
    page = std::move(data.bytes);
    return Status::Success;
}

// It is on, in configuration 0. That could be changed only in a group without namespaces.
Outcome DataPlacement::access_mode(const Command& command, bool sets) const {
    if (bits(command.dword11, 15, 0) != endurance_group) return {Status::InvalidField};
    return sets ? Outcome{Status::CommandSequenceError} : Outcome{.result = 1};
}

Status DataPlacement::check_events_feature(const Command& command) const {
    if (!has_namespace(model_, command.namespace_id)) return Status::InvalidNamespace;
    return handle_of(command) < handles() ? Status::Success : Status::InvalidField;
}

Outcome DataPlacement::get_events(const Command& command, Bytes& list) const {
    if (const Status status = check_events_feature(command); status != Status::Success) return {status};
    if (bits(command.dword10, 10, 8) != 0) return {Status::InvalidField};  // only current values
    for (const EventType type : event_types) {
        const bool is_logged = (logged_types_[handle_of(command)] & flag_of(type)) != 0;
        list.insert(list.end(), {static_cast<std::byte>(type), static_cast<std::byte>(is_logged)});
    }
    list.resize(std::min<size_t>(list.size(), size_t{2} * bits(command.dword11, 23, 16)));
    return {.result = event_types.size()};
}

Status DataPlacement::set_events(const Command& command, const Bytes& types) {
    if (const Status status = check_events_feature(command); status != Status::Success) return status;
    if (bit(command.dword10, 31)) return Status::FeatureNotSaveable;
    uint8_t flags = 0;
    for (const std::byte type : types) {
        if (flag_of(static_cast<EventType>(type)) == 0) return Status::InvalidField;
        flags |= flag_of(static_cast<EventType>(type));
    }
    uint8_t& logged = logged_types_[handle_of(command)];
    logged = bit(command.dword12, 0) ? logged | flags : logged & ~flags;
    return Status::Success;
}

void DataPlacement::log(const ReclaimUnits::Event& event) {
    if ((logged_types_[event.handle] & flag_of(event.type)) == 0) return;
    constexpr uint8_t has_identifier = 1, has_namespace = 2, has_location = 4, has_block = 1;
    constexpr Time millisecond = 1'000'000;
    const LogicalUnits& namespaces = model_.logical_units();
    const bool is_hosts = event.type < EventType::MediaReallocated;
    uint32_t id = is_hosts ? acting_namespace_ : namespaces.size() == 1 ? 1 : 0;
    Structure entry(sizeof(Entry));
    if (event.type == EventType::MediaReallocated) {
        id = namespaces.number_at(event.moved_offset) + 1;
        entry.put<uint8_t>(16, has_block);
        entry.put<uint16_t>(18, std::min<uint64_t>(event.moved_bytes / block_bytes, UINT16_MAX));
        entry.put<uint64_t>(20, (event.moved_offset - range_of(model_, id).offset) / block_bytes);
    }
    entry.put<EventType>(0, event.type);
    entry.put<uint8_t>(1, has_identifier | has_location | (id != 0 ? has_namespace : 0));
    entry.put<uint16_t>(2, event.identifier);
    entry.put<uint64_t>(4, model_.now() / millisecond);
    entry.put<uint32_t>(12, id);
    entry.put<uint16_t>(34, event.handle);
    std::deque<Entry>& events = is_hosts ? host_events_ : controller_events_;
    if (events.size() == most_events) events.pop_front();
    std::memcpy(events.emplace_back().data(), entry.bytes.data(), sizeof(Entry));
}

void DataPlacement::serialize(Archive& archive) {
    archive("namespaces_without_directive", namespaces_without_directive_, "logged_types",
            fixed_size(logged_types_), "host_events", host_events_, "controller_events", controller_events_);
    archive.check("a log of events",
                  [this] { return std::max(host_events_.size(), controller_events_.size()) <= most_events; });
}

}  // namespace kilnsim::nvme

#pragma once

#include <deque>

#include "ftl/placement/reclaim_units.h"
#include "nvme/model.h"
#include "nvme/spec.h"

namespace kilnsim::nvme {

// Flexible Data Placement (FDP): its directive, events and data structures. All namespaces are in one
// endurance group, and share its handles. Only `exists`, `reset` and `serialize` suit a device without it.
class DataPlacement : Pinned {
public:
    enum Feature : uint8_t { ModeFeature = 0x1d, EventsFeature = 0x1e };
    enum Log : uint8_t { ConfigurationsLog = 0x20, UsageLog, StatisticsLog, EventsLog };
    static constexpr uint16_t endurance_group = 1;

    explicit DataPlacement(Device& model);

    bool exists() const { return units_ != nullptr; }
    uint32_t handles() const { return units_->configuration().handles; }
    uint64_t media_bytes_written() const { return units_->statistics().media_bytes_written; }

    // These take a command for a namespace that exists.
    Status receive_directive(const Command& command, Structure& data) const;
    Status send_directive(const Command& command);
    bool allows_directive_of(const Command& write) const;
    uint8_t stream_of(const Command& write);
    // False while garbage collection needs the rest of the handle's reclaim unit.
    bool update(const Command& command, uint32_t handle);

    Structure handle_status() const;
    Status read_log(const Command& command, Bytes& page) const;
    Outcome access_mode(const Command& command, bool sets) const;
    Outcome get_events(const Command& command, Bytes& list) const;
    Status set_events(const Command& command, const Bytes& types);

    void reset() { std::ranges::fill(logged_types_, 0); }
    void serialize(Archive& archive);

private:
    using Entry = std::array<uint32_t, 16>;

    bool is_directive_on(uint32_t id) const {
        return !bit(namespaces_without_directive_, static_cast<int>(id - 1));
    }
    Status check_events_feature(const Command& command) const;
    void log(const ReclaimUnits::Event& event);
    Structure configurations() const;

    const Device& model_;
    ReclaimUnits* units_;
    uint64_t namespaces_without_directive_ = 0;  // a bit for each
    std::vector<uint8_t> logged_types_;          // by handle: a bit for each type of event
    std::deque<Entry> host_events_, controller_events_;
    uint32_t acting_namespace_ = 0;  // while a command may cause an event
};

}  // namespace kilnsim::nvme

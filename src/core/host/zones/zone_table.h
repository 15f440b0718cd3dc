#pragma once

#include "ftl/zones/zone_layout.h"
#include "host/request.h"
#include "sim/archive.h"

namespace kilnsim {

enum class ZoneState : uint8_t { Conventional, Empty, ImplicitlyOpen, ExplicitlyOpen, Closed, Full };

// The zones as the host sees them: the state machine of NVMe's zoned namespaces, which SCSI's zoned block
// commands share. Open and closed zones are active.
class ZoneTable {
public:
    struct Zone {
        ZoneState state = ZoneState::Empty;
        uint64_t written = 0;  // bytes: the write pointer, from the zone's start. Finishing leaves it

        bool is_open() const {
            return state == ZoneState::ImplicitlyOpen || state == ZoneState::ExplicitlyOpen;
        }
        bool is_active() const { return is_open() || state == ZoneState::Closed; }
        void serialize(Archive& archive) { archive("state", state, "written", written); }
    };

    ZoneTable(const Config& config, const ZoneLayout& zones);

    const Zone& operator[](ZoneId id) const { return zones_[id]; }
    uint32_t open() const { return open_; }
    uint32_t active() const { return active_; }
    bool has_implicitly_open() const { return !implicitly_open_.empty(); }
    uint64_t bytes_written() const { return bytes_written_; }          // ever
    uint64_t closed_for_others() const { return closed_for_others_; }  // ever

    // Each changes nothing if it gives an error. The range must begin in a sequential zone.
    ZoneError write(uint64_t offset, uint64_t size);
    ZoneError act(ZoneAction action, ZoneId id);

    // For a zone that is found with data. False if no more may be active, and it is then full.
    bool restore(ZoneId id, uint64_t written, bool is_finished);
    void serialize(Archive& archive);

    const ZoneLayout& layout;
    const uint32_t most_open, most_active;  // `none` for no limit

private:
    ZoneError make_room_to_open(ZoneId id);
    void change(ZoneId id, ZoneState state);

    std::vector<Zone> zones_;
    std::vector<ZoneId> implicitly_open_;  // the last was written last
    uint32_t open_ = 0, active_ = 0;
    uint64_t closed_for_others_ = 0, bytes_written_ = 0;
};

}  // namespace kilnsim

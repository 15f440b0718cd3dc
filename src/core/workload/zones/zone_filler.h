#pragma once

#include "workload/flow.h"
#include "workload/zones/zone_host.h"

namespace kilnsim {

// Puts a synthetic flow's writes at write pointers. It goes on in a zone that it finds partly written, and
// resets one that is full.
class ZoneFiller final : public ZoneHost {
public:
    // Some zones, of which one at a time is filled.
    struct Lane {
        ZoneId first, end, zone;
        uint64_t written = 0;  // of a conventional zone, which has no write pointer
        bool has_begun = false;
    };
    using Lanes = std::vector<Lane>;

    static Lanes lanes_for(const Flow::Zoning& zoning);

    // Flows that append to the same zones share their lanes.
    ZoneFiller(Device& device, std::shared_ptr<ZonesInUse> in_use, const Flow::Zoning& zoning,
               std::shared_ptr<Lanes> lanes);

    std::optional<Request> needed_before(const Request& request) override;
    void submit(Request request) override;
    void end_pass() override;

private:
    Lane& lane_of(const Request& write);
    uint64_t room_in(ZoneId zone, const Lane& lane) const;
    ZoneId after(ZoneId zone, const Lane& lane) const;
    Request take_part(Lane& lane, Request rest);
    uint64_t place_with_data(const Request& read) const;

    Flow::Zoning zoning_;
    std::shared_ptr<Lanes> lanes_;
    uint64_t writes_ = 0;
};

}  // namespace kilnsim

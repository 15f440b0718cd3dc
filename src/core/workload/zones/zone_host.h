#pragma once

#include <set>

#include "device/device.h"

namespace kilnsim {

// What a flow does to keep a zoned device's rules. It sees each request only as that is issued, since the
// zones change until then.
class ZoneHost : Pinned {
public:
    // Zones that the run's flows are in the midst of. Other active ones may be finished to make room.
    using ZonesInUse = std::set<ZoneId>;

    ZoneHost(Device& device, std::shared_ptr<ZonesInUse> in_use)
        : device_(device), zones_(*device.zones()), in_use_(std::move(in_use)) {}
    virtual ~ZoneHost() = default;

    virtual void lay_out() {}  // before the run, and before checking starts
    // A zone operation that has to come first. It is asked again until there is none.
    virtual std::optional<Request> needed_before(const Request& request) = 0;
    virtual void submit(Request request) = 0;
    virtual void end_pass() = 0;
    virtual void report(Report& /*report*/) const {}

protected:
    Request operation_on(ZoneId zone, ZoneAction action, Request like) const;
    // What the device's limits ask for before this zone can be opened.
    std::optional<Request> room_to_open(ZoneId zone, const Request& like) const;

    Device& device_;
    const ZoneTable& zones_;
    std::shared_ptr<ZonesInUse> in_use_;
};

}  // namespace kilnsim

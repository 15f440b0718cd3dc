#pragma once

#include "workload/flow.h"
#include "workload/zones/zone_host.h"

namespace kilnsim {

// Replays a trace with zone operations, whose zones have each been given a group of the device's. A write
// that is not at its group's write pointer, as after lost events or in a second pass, goes there all the
// same.
class TracedZones final : public ZoneHost {
public:
    struct Plan {
        ZoneId first = 0, end = 0;            // the groups lie side by side in these zones
        uint32_t group = 0;                   // zones in each; 0 for a trace that changes nothing
        uint32_t most_active = 0;             // groups at a time
        uint64_t full_at = 0;                 // the most that the trace writes to one of its zones
        std::map<ZoneId, uint64_t> pointers;  // as the trace begins, by each group's first zone
    };

    static Flow::Zoning zoning_for(const Plan& plan);

    TracedZones(Device& device, std::shared_ptr<ZonesInUse> in_use, Plan plan)
        : ZoneHost(device, std::move(in_use)), plan_(std::move(plan)) {}

    void lay_out() override;
    std::optional<Request> needed_before(const Request& request) override;
    void submit(Request request) override;
    void end_pass() override;
    void report(Report& report) const override { report["trace.writes_displaced"] = displaced_; }

private:
    ZoneId group_of(const Request& request) const;  // `none` if it is not for a sequential zone
    ZoneId current_in(ZoneId group) const;          // `none` if they are all full
    uint64_t written_in(ZoneId group) const;
    bool starts_afresh(const Request& write, ZoneId group) const;
    void reset(ZoneId group, const Request& like, const Device::IssuePart& issue);
    void write(Request request, ZoneId group);
    void act(Request request, ZoneId group);

    Plan plan_;
    uint64_t displaced_ = 0;
};

}  // namespace kilnsim

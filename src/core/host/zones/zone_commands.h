#pragma once

#include <deque>
#include <unordered_map>

#include "ftl/zones/zone_store.h"
#include "host/zones/zone_table.h"
#include "sim/events.h"
#include "sim/histogram.h"
#include "sim/pool.h"
#include "sim/stage.h"

namespace kilnsim {

// The first stage of a zoned device. A request changes the zones' states as it is submitted, so a host may
// queue a zone's writes in their order. One that breaks the rules goes on with its `zone_error` set, moves no
// data, and fails. A zone's commands wait for its earlier writes, and its later writes wait for them.
class ZoneCommands final : public Stage {
public:
    Callback<const Request&> on_issue;
    Callback<const Completion&> on_completion;

    ZoneCommands(const Config& config, const ZoneLayout& zones, const Geometry& geometry, ZoneStore& store,
                 Events& events, bool is_timed);

    void set_timed(bool is_timed) { is_timed_ = is_timed; }  // while nothing is under way
    const ZoneTable& table() const { return table_; }
    const ZoneStore& store() const { return store_; }

    [[gnu::noinline]] void submit(Request request);
    [[gnu::noinline]] void served(const Completion& completion);        // each that it has issued
    uint64_t outstanding() const { return held_ + delayed_.in_use(); }  // beside those
    void find_zones();                                                  // after preconditioning or a mount
    void place_pointer(ZoneId id, uint64_t written);  // of a zone that has been written out of time

    void reset_statistics() override;
    void report(Report& report) const override;
    void serialize(Archive& archive) override { archive("table", table_); }

private:
    // Of a zone with requests under way.
    struct Traffic {
        uint32_t writes = 0, appends = 0;  // the second are among the first
        bool has_command = false;
        std::deque<Request> waiting;
    };

    ZoneError admit(Request& request);
    ZoneError admit_write(Request& request, ZoneId id);
    bool is_ordered(const Request& request) const;
    Time reset_time(const Request& reset) const;
    void issue_next(ZoneId id);
    void deliver(uint32_t index);
    void complete(const Completion& completion);

    ZoneTable table_;
    const Geometry& geometry_;
    ZoneStore& store_;
    Events& events_;
    bool is_timed_;
    Time reset_time_, reset_open_time_, append_time_;
    double reset_byte_time_;
    std::unordered_map<ZoneId, Traffic> traffic_;
    uint64_t held_ = 0;
    Server resetter_;
    Pool<Completion> delayed_;
    DelayLine delays_;

    std::array<uint64_t, zone_action_names.size()> counts_{};
    std::array<Histogram, zone_action_names.size()> latencies_;
    std::array<uint64_t, zone_error_names.size()> errors_{};
    uint64_t closed_before_ = 0, written_before_ = 0;
    uint32_t most_open_ = 0, most_active_ = 0;
};

}  // namespace kilnsim

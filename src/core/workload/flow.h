#pragma once

#include <functional>
#include <memory>
#include <set>

#include "host/request_source.h"
#include "sim/params.h"

namespace kilnsim {

class Device;
class ZoneHost;
struct Skew;

// What synthetic flows and traces have in common.
struct Flow {
    // What is known of it beforehand.
    struct Load {
        double pause = 0,
               paused_share = 1;      // the mean pause in nanoseconds, and how much of the time is pauses
        bool are_pauses_even = true;  // or exponential
        double bytes_per_second = 0;  // written; 0 if that is not known
        uint64_t span = 0;            // of its addresses; likewise
        ByteRange range{};            // in which those lie; likewise
        double write_size = 0;        // the mean; likewise
        double queued_bytes = 0;      // of writes, in a closed loop's full queue; likewise
        bool reads = false, writes = true;
        bool is_stationary = false;  // any stretch of it is like any other
        bool is_skewed = false;
        bool is_memoryless = false;          // no request's address tells anything of a later one's
        bool is_shuffled = false;            // each pass comes to every address once
        bool frees_space = false;            // it discards data that it does not write again at once
        std::shared_ptr<const Skew> skew{};  // of its writes, uniform ones too. Null if none describes them
    };

    // How it uses a zoned device's zones.
    struct Zoning {
        uint32_t first = 0, end = 0;  // the zones that it fills
        uint32_t lanes = 0;           // how many at a time
        bool appends = false, draws_zones = false;
        bool needs_zones = false;  // it would mean something else above a host layer
        std::string obstacle{};    // why it cannot keep their rules
        // Of a flow that brings its own zone operations.
        std::function<std::shared_ptr<ZoneHost>(Device&, std::shared_ptr<std::set<uint32_t>>)> make_host{};

        bool shares_zones_with(const Zoning& other) const {
            return appends && other.appends &&
                   std::tie(first, end, lanes, draws_zones) ==
                       std::tie(other.first, other.end, other.lanes, other.draws_zones);
        }
    };

    enum class Blocking : uint8_t { None, Discards, DiscardsAndFlushes };

    Flow(const Config& config, uint32_t app, std::unique_ptr<RequestSource> requests_from, bool has_times);

    bool blocks_on(Operation operation) const {
        return (operation == Operation::Discard && blocking != Blocking::None) ||
               (operation == Operation::Flush && blocking == Blocking::DiscardsAndFlushes);
    }

    bool is_always_there() const { return load.is_stationary && start == 0; }

    // A closed loop that only its depth and its number of requests hold back.
    bool is_plain() const {
        return !is_open_loop && !is_throttled && !drains_when_early && refill_depth + 1 >= depth &&
               blocking == Blocking::None && period == 0 && think_time == 0 && ramp == 0 &&
               duration == never && transfers == nowhere && bytes == nowhere && zone_host == nullptr;
    }

    std::unique_ptr<RequestSource> source;
    bool is_open_loop;                    // its source gives the arrival times
    bool is_dependent = false;            // and they follow completions, so the device sets the rate
    uint32_t depth;                       // of a closed loop
    uint32_t refill_depth;                // its full queue drains to this
    uint64_t requests, transfers, bytes;  // it ends at the first of these; flushes are no transfers
    Time start, duration, period;
    uint64_t period_requests;
    Time ramp, think_time;
    uint64_t think_every;
    std::vector<uint32_t> after;  // flows that must end first
    bool ends_with_flush;
    Blocking blocking;
    // A closed loop whose source finds the time in `arrival`, and leaves there the earliest for the request.
    bool is_throttled = false;
    bool drains_when_early = false;
    Request prototype;

    Load load;
    Zoning zoning;
    std::shared_ptr<ZoneHost> zone_host;  // see connect_to_zones
};

using Writers = std::vector<const Flow*>;
Writers writers_among(const std::vector<Flow>& flows);

ByteRange range_of_flow(const Config& config, const Device& device);

}  // namespace kilnsim

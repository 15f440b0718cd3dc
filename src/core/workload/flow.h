#pragma once

#include <memory>

#include "host/request.h"
#include "sim/params.h"

namespace kilnsim {

// A stream of requests.
class RequestSource {
public:
    virtual ~RequestSource() = default;

    // Fills in the operation, range, flags and, where it has them, tags and arrival (from the flow's start).
    // False at the end.
    virtual bool next(Request& request) = 0;
    virtual void rewind() = 0;  // for another pass, whose arrivals start again
};

// What synthetic flows and traces have in common.
struct Flow {
    Flow(const Config& config, uint32_t app, std::unique_ptr<RequestSource> requests_from, bool has_times);

    std::unique_ptr<RequestSource> source;
    bool is_open_loop;
    uint32_t depth;  // of a closed loop
    uint64_t requests;
    Time start, duration, period;
    uint64_t period_requests;
    Request prototype;
};

struct ByteRange {
    uint64_t offset, size;
};

class Device;
ByteRange range_of_flow(const Config& config, const Device& device);

}  // namespace kilnsim

#pragma once

#include <utility>

#include "host/request.h"
#include "sim/divisor.h"
#include "sim/params.h"

namespace kilnsim {

// How long a firmware core works on a request.
class FirmwareCosts {
public:
    FirmwareCosts(const Config& config, uint32_t page_size);

    Time command(const Request& request) const {
        const bool must_merge = merge_time_ > 0 && request.operation == Operation::Write &&
                                (request.offset % line_ != 0 || request.size % line_ != 0);
        return cost_of(request).command + (must_merge ? merge_time_ : 0);
    }

    // Further time for the request's bytes from `offset` to `end`.
    Time piece(const Request& request, uint64_t offset, uint64_t end) const {
        const Cost& cost = cost_of(request);
        if (cost.page == 0) return 0;
        end = std::min(end, request.offset + cost.paged_bytes);
        return offset < end ? (by_page_.quotient(end - 1) - by_page_.quotient(offset) + 1) * cost.page : 0;
    }

    // Time that the request spends on its way, and that holds up no other. Ask once for each, in order.
    Time delay(const Request& request) {
        if (long_read_delay_ == 0 || request.operation != Operation::Read) return 0;
        const bool follows = std::exchange(last_read_end_, request.offset + request.size) == request.offset;
        return request.size >= long_read_ && !follows ? long_read_delay_ : 0;
    }

private:
    struct Cost {
        Time command = 0, page = 0;
        uint64_t paged_bytes = max_request_bytes;
    };

    const Cost& cost_of(const Request& request) const {
        return costs_[static_cast<size_t>(request.operation)];
    }

    std::array<Cost, operation_count> costs_;  // by Operation
    Divisor by_page_;
    uint64_t line_;
    Time merge_time_;
    uint64_t long_read_, last_read_end_ = nowhere;
    Time long_read_delay_;
};

}  // namespace kilnsim

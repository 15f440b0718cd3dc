#pragma once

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
};

}  // namespace kilnsim

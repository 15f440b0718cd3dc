#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "host/request.h"

namespace kilnsim {

// Passes completed requests to Python in batches, as rows of 64-bit numbers. kilnsim.request_log names the
// columns.
class RequestLog {
public:
    explicit RequestLog(nanobind::object sink) : sink_(std::move(sink)) {}

    void add(const Completion& completion) {
        const Request& request = completion.request;
        const Timeline& timeline = completion.timeline;
        values_.insert(values_.end(),
                       {request.id, request.flow, static_cast<uint64_t>(request.operation), request.offset,
                        request.size, request.tags.app, static_cast<uint64_t>(request.tags.kind),
                        completion.failed ? 1U : 0U, request.arrival, completion.taken, timeline.mark});
        values_.insert(values_.end(), timeline.parts.begin(), timeline.parts.end());
        if (values_.size() >= batch_values) flush();
    }

    void flush() {
        const nanobind::gil_scoped_acquire python;
        if (!values_.empty()) sink_(nanobind::bytes(values_.data(), values_.size() * sizeof(uint64_t)));
        values_.clear();
    }

private:
    static constexpr size_t batch_values = 1 << 20;

    nanobind::object sink_;
    std::vector<uint64_t> values_;
};

}  // namespace kilnsim

#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "device/tables.h"

namespace kilnsim {

// Passes completed requests to Python in batches, as rows of 64-bit numbers.
class RequestLog {
public:
    explicit RequestLog(nanobind::object sink) : sink_(std::move(sink)) {}

    void add(const RequestRow& row) {
        rows_.push_back(row);
        if (rows_.size() >= batch_rows) flush();
    }

    void flush() {
        const nanobind::gil_scoped_acquire python;
        if (!rows_.empty()) sink_(nanobind::bytes(rows_.data(), rows_.size() * sizeof(RequestRow)));
        rows_.clear();
    }

private:
    static constexpr size_t batch_rows = 1 << 16;

    nanobind::object sink_;
    std::vector<RequestRow> rows_;
};

}  // namespace kilnsim

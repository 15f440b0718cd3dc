#pragma once

// The tables of a result, for Python and for the C interface.

#include "device/device.h"

namespace kilnsim {

inline std::map<uint64_t, Report> app_reports(const Device& device) {
    std::map<uint64_t, Report> reports;
    for (size_t app = 1; app < device.apps().size(); ++app) {
        if (device.apps()[app].has_requests()) reports[app] = device.app_report(static_cast<uint32_t>(app));
    }
    return reports;
}

// For each Operation, the mean latency and the count of each bucket that has any requests.
using LatencyBuckets = std::array<std::vector<std::pair<double, uint64_t>>, operation_count>;

LatencyBuckets latency_buckets(const auto& stats) {
    LatencyBuckets buckets;
    for (size_t operation = 0; operation < operation_count; ++operation) {
        const Histogram& latencies = stats.latencies(static_cast<Operation>(operation));
        for (const Histogram::Bucket& bucket : latencies.buckets()) {
            if (bucket.count > 0)
                buckets[operation].emplace_back(ratio(bucket.sum, bucket.count), bucket.count);
        }
    }
    return buckets;
}

inline std::map<uint64_t, LatencyBuckets> flow_latencies(const Device& device) {
    std::map<uint64_t, LatencyBuckets> all;
    for (size_t flow = 0; flow < device.flows().size(); ++flow)
        all[flow] = latency_buckets(device.flows()[flow]);
    return all;
}

inline std::map<uint64_t, LatencyBuckets> app_latencies(const Device& device) {
    std::map<uint64_t, LatencyBuckets> all;
    for (size_t app = 1; app < device.apps().size(); ++app) {
        if (device.apps()[app].has_requests()) all[app] = latency_buckets(device.apps()[app]);
    }
    return all;
}

// kilnsim.results.request_columns names the numbers. Times count from `origin`.
using RequestRow = std::vector<int64_t>;

inline void append_request_row(const Device& device, const Completion& completion, RequestRow& to) {
    const Request& request = completion.request;
    const Time origin = device.started();
    const auto append = [&to](auto... values) { (to.push_back(static_cast<int64_t>(values)), ...); };
    append(request.id, request.flow, request.operation, request.offset, request.size, request.tags.app,
           request.tags.kind, completion.failed, request.arrival - origin, completion.taken - origin,
           completion.timeline.mark - origin);
    for (const auto& [name, part] : device.breakdown().columns())
        append(part == none ? 0 : completion.timeline.parts[part]);
    append(request.tags.stream, request.zone_action, request.zone_error);
}

inline std::vector<RequestRow> slowest_requests(const Device& device) {
    std::vector<RequestRow> rows;
    for (const Completion& completion : device.slowest().all())
        append_request_row(device, completion, rows.emplace_back());
    return rows;
}

// The device's tables. Of "blocks", only the rows of those that are not as new, after their numbers, erases
// and states (good, bad from the factory, retired).
inline ResultTables result_tables(const Device& device) {
    std::vector<int64_t> numbers;
    std::vector<int64_t> erases;
    std::vector<int64_t> states;
    for (BlockId id = 0; id < device.geometry().blocks; ++id) {
        const Block& block = device.array()[id];
        if (block.erases == 0 && !block.is_bad()) continue;
        numbers.push_back(id);
        erases.push_back(block.erases);
        states.push_back(device.array().came_bad(id) ? 1 : block.is_bad() ? 2 : 0);
    }
    ResultTables tables = device.tables();
    auto& blocks = tables["blocks"];
    for (auto& [name, column] : blocks) {
        std::visit(
            [&](auto& values) {
                ensure(values.size() == device.geometry().blocks,
                       "a stage's column of the table \"blocks\" lacks a row for each block");
                for (size_t row = 0; row < numbers.size(); ++row) values[row] = values[numbers[row]];
                values.resize(numbers.size());
            },
            column);
    }
    blocks.insert(blocks.begin(), {{"block", numbers}, {"erases", erases}, {"state", states}});
    return tables;
}

inline std::map<uint64_t, uint64_t> erase_counts(const Device& device) {
    std::map<uint64_t, uint64_t> blocks_by_erases;
    for (BlockId block = 0; block < device.geometry().blocks; ++block) {
        if (!device.array().came_bad(block)) ++blocks_by_erases[device.array()[block].erases];
    }
    return blocks_by_erases;
}

}  // namespace kilnsim

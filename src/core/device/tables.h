#pragma once

// The tables of a result, for Python and for the C interface.

#include "device/device.h"

namespace kilnsim {

inline std::map<uint64_t, Report> app_reports(const Device& device) {
    std::map<uint64_t, Report> reports;
    for (size_t app = 1; app < device.apps().size(); ++app) {
        const AppStats& stats = device.apps()[app];
        if (std::ranges::max(stats.count) > 0) reports[app] = device.app_report(static_cast<uint32_t>(app));
    }
    return reports;
}

// The mean latency and the count of each bucket that has any requests.
inline std::vector<std::pair<double, uint64_t>> latency_buckets(const Device& device, Operation operation) {
    const RequestStats all = device.all_flows();
    std::vector<std::pair<double, uint64_t>> buckets;
    for (const Histogram::Bucket& bucket : all[operation].latency.buckets()) {
        if (bucket.count > 0) buckets.emplace_back(ratio(bucket.sum, bucket.count), bucket.count);
    }
    return buckets;
}

inline std::vector<std::pair<Time, uint64_t>> heating_times(const Device& device) {
    std::vector<std::pair<Time, uint64_t>> heatings;
    for (const auto& [time, block] : device.heatings()) heatings.emplace_back(time, block);
    return heatings;
}

inline std::map<uint64_t, uint64_t> erase_counts(const Device& device) {
    std::map<uint64_t, uint64_t> blocks_by_erases;
    for (BlockId block = 0; block < device.geometry().blocks; ++block) {
        if (!device.array().came_bad(block)) ++blocks_by_erases[device.array()[block].erases];
    }
    return blocks_by_erases;
}

}  // namespace kilnsim

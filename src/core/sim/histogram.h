#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "sim/report.h"

namespace kilnsim {

// Log-linear buckets, each under 0.8% wide. A percentile is the mean of its bucket, so it is exact where
// latencies take a few distinct values.
class Histogram {
public:
    struct Bucket {
        uint64_t count = 0;
        double sum = 0;
    };

    void add(Time value) {
        const int shift = std::max(0, 63 - std::countl_zero(value | 1) - precision_bits);
        const size_t index = (static_cast<size_t>(shift) << precision_bits) + (value >> shift);
        if (index >= buckets_.size()) [[unlikely]] {
            buckets_.resize(index + 1);
        }
        ++buckets_[index].count;
        buckets_[index].sum += static_cast<double>(static_cast<int64_t>(value));
        min_ = std::min(min_, value);
        max_ = std::max(max_, value);
    }

    Histogram& operator+=(const Histogram& other);
    const std::vector<Bucket>& buckets() const { return buckets_; }
    void report(Report& report, const std::string& prefix) const;

private:
    static constexpr int precision_bits = 7;
    double percentile(uint64_t count, uint64_t per_mille) const;

    std::vector<Bucket> buckets_;
    Time min_ = never, max_ = 0;
};

}  // namespace kilnsim

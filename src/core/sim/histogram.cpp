#include "sim/histogram.h"

namespace kilnsim {

Histogram& Histogram::operator+=(const Histogram& other) {
    buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
    for (size_t index = 0; index < other.buckets_.size(); ++index) {
        buckets_[index].count += other.buckets_[index].count;
        buckets_[index].sum += other.buckets_[index].sum;
    }
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    return *this;
}

double Histogram::percentile(uint64_t count, uint64_t per_mille) const {
    const uint64_t rank = divide_up(count * per_mille, 1000);
    uint64_t seen = 0;
    for (const Bucket& bucket : buckets_) {
        seen += bucket.count;
        if (seen >= rank) return ratio(bucket.sum, bucket.count);
    }
    return ratio(0, 0);
}

void Histogram::report(Report& report, const std::string& prefix) const {
    Bucket all;
    for (const Bucket& bucket : buckets_) all = {all.count + bucket.count, all.sum + bucket.sum};
    const int nanoseconds_per_us = all.count == 0 ? 0 : 1000;
    report[prefix + "mean_us"] = ratio(all.sum, all.count) / 1000;
    report[prefix + "min_us"] = ratio(min_, nanoseconds_per_us);
    report[prefix + "p50_us"] = percentile(all.count, 500) / 1000;
    report[prefix + "p99_us"] = percentile(all.count, 990) / 1000;
    report[prefix + "p999_us"] = percentile(all.count, 999) / 1000;
    report[prefix + "max_us"] = ratio(max_, nanoseconds_per_us);
}

}  // namespace kilnsim

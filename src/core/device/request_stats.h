#pragma once

#include "device/breakdown.h"
#include "sim/histogram.h"

namespace kilnsim {

// Figures over completed requests.
class RequestStats {
public:
    struct ByOperation {
        uint64_t count = 0, bytes = 0;
        Histogram latency;
        // Sums of the parts: exact and quick in `recent`, and moved to `earlier` before they could overflow.
        std::array<Time, part_count> recent{};
        std::array<double, part_count> earlier{};
        Time recent_total = 0;

        double sum(size_t part) const { return earlier[part] + static_cast<double>(recent[part]); }
        void set_aside();
    };

    void add(const Completion& completion, bool timed) {
        if (completion.failed) {
            ++failed_;
            return;
        }
        const Request& request = completion.request;
        const Timeline& timeline = completion.timeline;
        ByOperation& figures = operations_[static_cast<size_t>(request.operation)];
        ++figures.count;
        figures.bytes += request.size;
        last_completion_ = timeline.mark;
        if (!timed) return;
        figures.latency.add(timeline.mark - request.arrival);
        for (size_t part = 0; part < part_count; ++part) figures.recent[part] += timeline.parts[part];
        figures.recent_total += timeline.mark - request.arrival;
        if (figures.recent_total > never / 2) figures.set_aside();
        service_.add(timeline.mark - completion.taken);
        first_arrival_ = std::min(first_arrival_, request.arrival);
        if (request.operation == Operation::Write && request.size > 0) {
            peak_per_sector_ = std::max(peak_per_sector_,
                                        ratio(timeline.mark - request.arrival, divide_up(request.size, 512)));
        }
    }

    RequestStats& operator+=(const RequestStats& other);
    const ByOperation& operator[](Operation operation) const {
        return operations_[static_cast<size_t>(operation)];
    }
    const Histogram& latencies(Operation operation) const { return (*this)[operation].latency; }
    Time last_completion() const { return last_completion_; }

    // Untimed, every figure that needs a duration is left as not a number.
    Report report(bool timed, const Breakdown& breakdown) const;

private:
    std::array<ByOperation, operation_count> operations_{};
    Histogram service_;
    uint64_t failed_ = 0;
    double peak_per_sector_ = 0;  // of a write's latency
    Time first_arrival_ = never, last_completion_ = 0;
};

// Running sums, by Operation.
struct RequestTotals {
    std::array<uint64_t, operation_count> count{}, bytes{};
    std::array<double, operation_count> latency{};

    void add(const Completion& completion) {
        const auto operation = static_cast<size_t>(completion.request.operation);
        const Time taken = completion.timeline.mark - completion.request.arrival;
        ++count[operation];
        bytes[operation] += completion.request.size;
        latency[operation] += static_cast<double>(static_cast<int64_t>(taken));
    }
};

// RequestStats in brief, since a trace may name thousands of apps.
class AppStats {
public:
    void add(const Completion& completion, bool timed);
    bool has_requests() const { return std::ranges::max(totals_.count) > 0; }
    Report report(bool timed) const;
    Histogram latencies(Operation operation) const {
        return latencies_[static_cast<size_t>(operation)].expanded();
    }

private:
    RequestTotals totals_;
    std::array<SparseHistogram, operation_count> latencies_;  // by Operation
    Time first_arrival_ = never, last_completion_ = 0;
};

}  // namespace kilnsim

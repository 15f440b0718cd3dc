#include "device/request_stats.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr std::array<std::string_view, operation_count> operation_names{"read", "write", "discard", "flush",
                                                                        "zone"};
constexpr std::array count_keys{"host.reads", "host.writes", "host.discards", "host.flushes",
                                "host.zone_operations"};
constexpr std::array byte_keys{"host.bytes_read", "host.bytes_written", "host.bytes_discarded"};

void merge(RequestStats::ByOperation& into, const RequestStats::ByOperation& from) {
    into.count += from.count;
    into.bytes += from.bytes;
    into.latency += from.latency;
    for (size_t part = 0; part < part_count; ++part) into.earlier[part] += from.sum(part);
}

void report_latency(Report& report, std::string_view name, const RequestStats::ByOperation& figures,
                    const Breakdown& breakdown) {
    figures.latency.report(report, concat("latency.", name, "."));
    for (const auto& [part_name, part] : breakdown.columns()) {
        report[concat("breakdown.", name, ".", part_name, "_us")] =
            ratio(part == none ? 0 : figures.sum(part), figures.count) / 1000;
    }
}

constexpr double no_figure = std::numeric_limits<double>::quiet_NaN();

double total_time(Time first_arrival, Time last_completion) {
    return first_arrival == never ? no_figure : seconds(last_completion - first_arrival);
}

}  // namespace

void RequestStats::ByOperation::set_aside() {
    for (size_t part = 0; part < part_count; ++part) earlier[part] = sum(part);
    recent = {};
    recent_total = 0;
}

RequestStats& RequestStats::operator+=(const RequestStats& other) {
    for (size_t operation = 0; operation < operations_.size(); ++operation) {
        merge(operations_[operation], other.operations_[operation]);
    }
    service_ += other.service_;
    failed_ += other.failed_;
    peak_per_sector_ = std::max(peak_per_sector_, other.peak_per_sector_);
    first_arrival_ = std::min(first_arrival_, other.first_arrival_);
    last_completion_ = std::max(last_completion_, other.last_completion_);
    return *this;
}

Report RequestStats::report(bool timed, const Breakdown& breakdown) const {
    Report report;
    const ByOperation nothing;
    const double span =
        timed && last_completion_ > first_arrival_ ? seconds(last_completion_ - first_arrival_) : 0;
    ByOperation all;
    for (size_t operation = 0; operation < operations_.size(); ++operation) {
        const ByOperation& figures = operations_[operation];
        // Zone operations stay out of the totals, which are then those of the same work without zones.
        if (Operation(operation) != Operation::Zone) merge(all, figures);
        if (Operation(operation) == Operation::Zone && figures.count == 0) continue;
        const std::string_view name = operation_names[operation];
        report[count_keys[operation]] = figures.count;
        if (operation < byte_keys.size()) report[byte_keys[operation]] = figures.bytes;
        report_latency(report, name, timed ? figures : nothing, breakdown);
        if (Operation(operation) > Operation::Write) continue;
        report[concat("host.", name, "_iops")] = ratio(figures.count, span);
        report[concat("host.", name, "_mb_per_s")] = ratio(figures.bytes, span) / 1e6;
    }
    report_latency(report, "all", timed ? all : nothing, breakdown);
    (timed ? service_ : nothing.latency).report(report, "service.");
    report["latency.write.peak_per_sector_us"] =
        ratio(peak_per_sector_, timed && (*this)[Operation::Write].bytes > 0 ? 1000 : 0);
    report["host.failed"] = failed_;
    report["host.iops"] = ratio(all.count, span);
    report["host.mb_per_s"] = ratio(operations_[0].bytes + operations_[1].bytes, span) / 1e6;
    report["total_time_s"] = total_time(first_arrival_, last_completion_);
    // As for a closed loop. Only a driver that runs an open one knows better.
    report["host.overloaded"] = false;
    for (const char* rate : {"offered_iops", "served_iops", "offered_mb_per_s", "served_mb_per_s"})
        report[concat("host.", rate)] = no_figure;
    return report;
}

void AppStats::add(const Completion& completion, bool timed) {
    totals_.add(completion);
    if (!timed) return;
    const Request& request = completion.request;
    latencies_[static_cast<size_t>(request.operation)].add(completion.timeline.mark - request.arrival);
    first_arrival_ = std::min(first_arrival_, request.arrival);
    last_completion_ = completion.timeline.mark;
}

Report AppStats::report(bool timed) const {
    Report report;
    Histogram all;
    for (size_t operation = 0; operation < latencies_.size(); ++operation) {
        const Histogram latencies = latencies_[operation].expanded();
        if (Operation(operation) != Operation::Zone) all += latencies;
        const uint64_t count = totals_.count[operation];
        if (Operation(operation) == Operation::Zone && count == 0) continue;
        report[count_keys[operation]] = count;
        if (operation < byte_keys.size()) report[byte_keys[operation]] = totals_.bytes[operation];
        const std::string prefix = concat("latency.", operation_names[operation], ".");
        if (Operation(operation) <= Operation::Write) {
            latencies.report(report, prefix);
        } else {
            report[prefix + "mean_us"] = ratio(totals_.latency[operation], timed ? count : 0) / 1000;
        }
    }
    all.report(report, "latency.all.");
    report["total_time_s"] = total_time(first_arrival_, last_completion_);
    return report;
}

}  // namespace kilnsim

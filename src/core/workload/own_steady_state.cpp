#include "workload/own_steady_state.h"

#include "ftl/page/log.h"
#include "ftl/skew.h"

namespace kilnsim {
namespace {

bool write_alike(const Flow& one, const Flow& other) {
    const Flow::Load &load = one.load, &others = other.load;
    if ((load.skew == nullptr) != (others.skew == nullptr)) return false;
    if (load.skew != nullptr && load.skew->is_like(*others.skew)) return true;
    return load.span == others.span && load.bytes_per_second == others.bytes_per_second &&
           one.depth == other.depth;
}

bool have_hot_and_cold_data(const Writers& writers) {
    return std::ranges::any_of(writers, [&](const Flow* flow) {
        return flow->load.is_skewed || !write_alike(*writers.front(), *flow);
    });
}

// In order, and none overlaps another.
std::vector<ByteRange> ranges_written(const Writers& writers) {
    std::vector<ByteRange> ranges;
    for (const Flow* flow : writers) ranges.push_back(flow->load.range);
    std::ranges::sort(ranges, {}, &ByteRange::offset);
    for (uint64_t end = 0; ByteRange & range : ranges) {
        const uint64_t start = std::max(end, range.offset);
        end = std::max(start, range.offset + range.size);
        range = {start, end - start};
    }
    return ranges;
}

// The bytes that the writers may write, inside the fill and outside it, as shares of the fill.
struct Coverage {
    Coverage(const Writers& writers, const std::vector<ByteRange>& filled) {
        uint64_t fill = 0, all = 0, common = 0;
        for (const ByteRange& range : filled) fill += range.size;
        for (const ByteRange& written : ranges_written(writers)) {
            all += written.size;
            for (const ByteRange& range : filled) {
                const uint64_t start = std::max(written.offset, range.offset);
                common +=
                    std::max(start, std::min(written.offset + written.size, range.offset + range.size)) -
                    start;
            }
        }
        inside = ratio(common, std::max<uint64_t>(fill, 1));
        outside = ratio(all - common, std::max<uint64_t>(fill, 1));
    }

    double inside, outside;
};

// A request's units go stale together, so victims differ more, and the best is emptier. With s units in a
// request and b in a segment, that is worth at most (s - 1) / 2b of further over-provisioning.
bool is_large(double write_size, const Log& log, const Geometry& geometry) {
    constexpr double negligible = 0.05;
    uint64_t valid = 0, good = 0;
    for (DomainId domain = 0; domain < log.pool.domains; ++domain) {
        valid += log.pool.domain(domain).valid;
        good += log.pool.domain(domain).good_units;
    }
    const double gain = (write_size / geometry.unit_size - 1) / (2.0 * log.pool.units_per_segment);
    return gain > negligible * (1 - ratio(valid, good));
}

}  // namespace

bool have_own_steady_state(const std::vector<Flow>& flows, Device& device) {
    const Log* const log = device.mapping().find<Log>();
    const Writers writers = writers_among(flows);
    const auto is_stationary = [](const Flow* flow) { return flow->load.is_stationary; };
    if (log == nullptr || device.zones() != nullptr || std::ranges::none_of(writers, is_stationary))
        return false;

    const bool knows_addresses =
        device.was_aged_under_skew() && !log->plan.sorts_writes && !log->plan.sorts_copies;
    if (!knows_addresses && have_hot_and_cold_data(writers)) return true;

    // Write amplification rises from 1 and falls again in every pass of a shuffle, so no state is steady.
    if (std::ranges::any_of(writers, [](const Flow* flow) { return flow->load.is_shuffled; })) return false;

    // Writes outside the fill would end by filling the device further than was asked.
    constexpr double rounding = 0.01, nearly_all = 0.9;
    const Coverage coverage(writers, device.filled_ranges());
    if (coverage.outside > rounding) return false;
    return (!knows_addresses && coverage.inside < nearly_all - rounding) ||
           std::ranges::any_of(flows, [](const Flow& flow) { return flow.load.frees_space; }) ||
           std::ranges::any_of(writers, [&](const Flow* flow) {
               return !flow->load.is_memoryless || is_large(flow->load.write_size, *log, device.geometry());
           });
}

}  // namespace kilnsim

#include "workload/run_in.h"

#include <cmath>

#include "ftl/translation/segment_cache.h"
#include "host/intake.h"

namespace kilnsim {
namespace {

const SwitchParam runs_in{{.key = "sim.run_in",
                           .fallback = "true",
                           .help = "Whether synthetic flows first use up the cache and free space that an "
                                   "aged drive has in hand, build up any backlog of writes that their reads "
                                   "will wait behind, and warm a cache of L2P segments."}};

// The share of the time that a flow's pauses leave for idle work.
double usable_share(const Flow::Load& load, Time timeout) {
    if (timeout == never || load.pause <= 0) return 0;
    const double wait = static_cast<double>(timeout) / load.pause;
    const double beyond_timeout = load.are_pauses_even ? std::max(0.0, 1 - wait) : std::exp(-wait);
    return beyond_timeout * load.paused_share;
}

bool leaves_time_to_clean(const std::vector<Flow>& flows, Device& device) {
    constexpr double next_to_none = 1e-4;
    double usable = 1;
    double bytes_per_second = 0;
    for (const Flow& flow : flows) {
        usable = std::min(usable, usable_share(flow.load, device.idle().timeout()));
        bytes_per_second += flow.load.bytes_per_second;
    }
    const double units_per_second = bytes_per_second / device.geometry().unit_size;
    return usable > std::max(next_to_none, units_per_second * device.seconds_to_win_a_unit());
}

// Until each segment has had its turn many times, and the log has been filled a few times over.
void warm_mapping_cache(const std::vector<Flow>& flows, Device& device) {
    constexpr uint64_t turns_of_segment = 12, turns_of_log = 4, most_requests = 4'000'000;
    SegmentCache* const cache = device.mapping().find<SegmentCache>();
    if (cache == nullptr || cache->is_blank() || !device.config()[runs_in]) return;
    const Geometry& geometry = device.geometry();
    std::vector<std::unique_ptr<RequestSource>> sources;
    uint64_t segments = 0, writes_left = 0;
    for (const Flow& flow : flows) {
        if (!flow.is_always_there()) continue;
        std::unique_ptr<RequestSource> source = flow.source->lookalike();
        if (source == nullptr) continue;
        sources.push_back(std::move(source));
        segments = std::max(segments, geometry.unit_of(flow.load.span) / cache->entries_per_segment() + 1);
        if (flow.load.writes) writes_left = turns_of_log * cache->log_capacity();
    }
    if (sources.empty()) return;
    constexpr size_t full_batch = 512;
    std::vector<SegmentCache::Access> batch;
    Request request;
    for (uint64_t round = 0; round < divide_up(most_requests, sources.size()); ++round) {
        if (round >= turns_of_segment * segments && writes_left == 0) break;
        for (const auto& source : sources) {
            source->next(request);
            const bool is_write = request.operation == Operation::Write;
            batch.push_back({geometry.unit_of(request.offset),
                             geometry.unit_of(request.offset + request.size - 1) + 1, is_write});
            if (is_write && writes_left > 0) --writes_left;
        }
        if (batch.size() < full_batch) continue;
        cache->rehearse(batch);
        batch.clear();
    }
    cache->rehearse(batch);
}

double total_of(const std::vector<Flow>& flows, double Flow::Load::* amount) {
    double total = 0;
    for (const Flow& flow : flows) total += flow.load.*amount;
    return total;
}

// On some devices, reads take many times as long once writes have backed up. The quick ones before that
// would decide their mean.
bool may_writes_hold_up_reads(const std::vector<Flow>& flows, const Device& device) {
    if (!device.is_timed() || std::ranges::none_of(flows, [](const Flow& flow) { return flow.load.reads; }))
        return false;
    const auto backlog = static_cast<double>(Intake::limit_of(device.config()));
    return (backlog > 0 && total_of(flows, &Flow::Load::queued_bytes) >= backlog) ||
           device.config().holds({"nand.suspend_when_saturated", "false"});
}

// A writer lets its queue drain to reset a full zone. Writers in step would all do so at once.
void stagger_zone_writers(const std::vector<Flow>& flows, Device& device) {
    std::map<ZoneId, uint64_t> written;
    for (const Flow& flow : flows) {
        const Flow::Zoning& zoning = flow.zoning;
        if (zoning.lanes > 0 && !zoning.draws_zones &&
            (*device.zones())[zoning.first].state == ZoneState::Full)
            written[zoning.first] = 0;
    }
    if (written.empty()) return;
    const uint64_t units_apart = device.zones()->layout.units_per_zone / written.size();
    uint64_t place = 0;
    for (auto& [zone, bytes] : written) bytes = place++ * units_apart * device.geometry().unit_size;
    device.place_write_pointers(written);
}

// Writers with a limit back up only by what it exceeds the device's rate. This is enough for a thirtieth.
uint64_t bytes_to_back_up(const std::vector<Flow>& flows, const Device& device) {
    constexpr double most_seconds = 3, times_over = 30;
    const double queued = total_of(flows, &Flow::Load::queued_bytes);
    if (queued == 0) return 0;  // an open loop's queue drains when the run-in ends
    return nearest(std::min(most_seconds * total_of(flows, &Flow::Load::bytes_per_second),
                            times_over * (queued + static_cast<double>(device.bytes_absorbed()))));
}

uint64_t bytes_to_use_up_slack(const std::vector<Flow>& flows, const Device& device) {
    if (std::ranges::none_of(flows, [](const Flow& flow) { return flow.load.writes; })) return 0;
    return 2 * device.bytes_absorbed();
}

}  // namespace

uint64_t prepare_for(const std::vector<Flow>& flows, Device& device) {
    const bool rests = leaves_time_to_clean(flows, device);
    if (rests) device.rest();
    warm_mapping_cache(flows, device);
    if (!device.config()[runs_in] || !std::ranges::all_of(flows, &Flow::is_always_there)) return 0;
    const uint64_t for_slack = rests ? 0 : bytes_to_use_up_slack(flows, device);
    if (!may_writes_hold_up_reads(flows, device)) return for_slack;
    stagger_zone_writers(flows, device);
    return std::max(for_slack, bytes_to_back_up(flows, device));
}

}  // namespace kilnsim

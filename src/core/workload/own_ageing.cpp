#include "workload/own_ageing.h"

#include <cmath>

#include "ftl/page/log.h"
#include "workload/runner.h"

namespace kilnsim {
namespace {

const SizeParam precondition_limit{
    {.key = "sim.precondition_limit",
     .fallback = "256GiB",
     .help =
         "The most data that flows with skewed writes read and write, untimed, to bring a steady device to "
         "their own steady state. That is not begun on a device that is larger than this.",
     .only_with = {"sim.run_in", "true"}}};

bool write_alike(const Flow& one, const Flow& other) {
    const Flow::Load &load = one.load, &others = other.load;
    if ((load.skew == nullptr) != (others.skew == nullptr)) return false;
    if (load.skew != nullptr && load.skew->is_like(*others.skew)) return true;
    return load.span == others.span && load.bytes_per_second == others.bytes_per_second &&
           one.depth == other.depth;
}

// Neither hints nor policies count, so that a design and its baseline have the same history.
bool has_hot_and_cold_data(const std::vector<Flow>& flows) {
    const Flow* first = nullptr;
    for (const Flow& flow : flows) {
        if (flow.load.writes && flow.load.is_skewed) return true;
        if (!flow.load.writes || !flow.load.is_stationary) continue;
        if (first == nullptr) first = &flow;
        if (!write_alike(*first, flow)) return true;
    }
    return false;
}

bool needs_own_ageing(const std::vector<Flow>& flows, Device& device) {
    const Log* const log = device.mapping().find<Log>();
    if (!device.is_newly_steady() || log == nullptr || device.zones() != nullptr) return false;
    if (!device.config().applies(precondition_limit) ||
        device.config().holds({"sim.steady_writes", "uniform"}))
        return false;
    if (device.was_aged_under_skew() && !log->plan.sorts_writes && !log->plan.sorts_copies) return false;
    return has_hot_and_cold_data(flows);
}

uint64_t bytes_of(const Device& device, Operation operation) {
    uint64_t bytes = 0;
    for (const RequestStats& flow : device.flows()) bytes += flow[operation].bytes;
    return bytes;
}

// Each round writes as much as all before it. Gives whether the last two agreed.
bool write_until_settled(Runner& runner, const Device& device, const Progress& progress) {
    constexpr uint64_t batch = 256, most_drive_writes = 16;
    constexpr double settled_within = 0.02;
    const uint64_t limit = device.config()[precondition_limit];
    double last_cost = 0;
    for (uint64_t goal = device.capacity() / 4; goal <= most_drive_writes * device.capacity(); goal *= 2) {
        const uint64_t programs = device.programs(), from = bytes_of(device, Operation::Write);
        uint64_t written = from;
        do {
            if (written + bytes_of(device, Operation::Read) >= limit ||
                device.now() > Device::end_of_time / 4 || device.is_worn_out())
                return false;
            runner.warm_up_for(batch);
            written = bytes_of(device, Operation::Write);
            progress(ratio(written, written + device.capacity()));
        } while (written < goal || written == from);
        const double cost = ratio(device.programs() - programs, written - from);
        if (std::abs(cost - last_cost) <= settled_within * cost) break;
        last_cost = cost;
    }
    return true;
}

}  // namespace

OwnAgeing::OwnAgeing(std::vector<Flow>& flows, Device& device, uint64_t warmup_requests,
                     const Progress& progress) {
    const bool warms_up_itself = warmup_requests >= device.capacity() / device.geometry().unit_size;
    if (warms_up_itself || !needs_own_ageing(flows, device)) return;
    const auto is_always_there = [](const Flow& flow) { return flow.load.is_stationary && flow.start == 0; };
    // A workload with phases has no steady state. That is news only to one who has asked for it.
    if (!std::ranges::all_of(flows, is_always_there)) {
        is_cut_short = device.config().holds({"sim.steady_writes", "workload"});
        return;
    }
    is_cut_short = device.capacity() > device.config()[precondition_limit];
    if (is_cut_short) return;
    device.age_further([&] {
        Runner runner(device, std::move(flows), {.heartbeat = {}, .on_completion = {}});
        is_cut_short = !write_until_settled(runner, device, progress);
        bytes_written = bytes_of(device, Operation::Write);
        flows = runner.take_flows();
    });
}

void OwnAgeing::report(Report& report) const {
    report["window.precondition_bytes"] = bytes_written;
    report["window.precondition_cut_short"] = is_cut_short;
}

}  // namespace kilnsim

#include "workload/own_ageing.h"

#include <bit>
#include <cmath>

#include "workload/own_steady_state.h"
#include "workload/runner.h"
#include "workload/steady_writes.h"

namespace kilnsim {
namespace {

const SizeParam precondition_limit{
    {.key = "sim.precondition_limit",
     .fallback = "256GiB",
     .help = "The most data that synthetic flows read and write, untimed, to bring a steady device to "
             "their own steady state. That is not begun on a device that is larger than this.",
     .only_with = {"sim.run_in", "true"},
     .also_with = {"sim.steady_writes", "workload"}}};

uint64_t bytes_of(const Device& device, Operation operation) {
    uint64_t bytes = 0;
    for (const RequestStats& flow : device.flows()) bytes += flow[operation].bytes;
    return bytes;
}

// What has been written so far.
struct Totals {
    explicit Totals(const Device& device)
        : written(bytes_of(device, Operation::Write)), flash(device.flash().counters) {}

    double cost_since(const Totals& earlier) const {
        return ratio(flash.programs - earlier.flash.programs, written - earlier.written);
    }
    // The copies of a host layer are the host's writes to the flash.
    bool has_copied_since(const Totals& earlier) const {
        const auto programmed = [&](Cause cause) {
            const auto index = static_cast<size_t>(cause);
            return flash.bytes_programmed[index] - earlier.flash.bytes_programmed[index];
        };
        return programmed(Cause::Cleaning) > 0 ||
               ratio(programmed(Cause::Host), written - earlier.written) > 1.01;
    }

    uint64_t written;
    FlashCounters flash;
};

// Gives false if a limit is in the way.
bool write_more(uint64_t bytes, Runner& runner, const Device& device, const Progress& progress) {
    constexpr uint64_t batch = 256;
    const uint64_t limit = device.config()[precondition_limit];
    for (uint64_t written = bytes_of(device, Operation::Write), goal = written + bytes; written < goal;) {
        if (written + bytes_of(device, Operation::Read) >= limit || device.now() > Device::end_of_time / 4 ||
            device.is_worn_out())
            return false;
        runner.warm_up_for(batch);
        written = bytes_of(device, Operation::Write);
        progress(ratio(written, written + device.capacity()));
    }
    return true;
}

// Victims may be by turns emptier and fuller than the mean, and a short run sees few of them.
void write_until_typical(double mean_cost, Runner& runner, const Device& device, const Progress& progress) {
    constexpr uint64_t stretches_in_drive = 256;
    constexpr double typical_within = 0.02;
    for (uint64_t stretch = 0; stretch < stretches_in_drive; ++stretch) {
        const Totals before(device);
        if (!write_more(divide_up(device.capacity(), stretches_in_drive), runner, device, progress) ||
            std::abs(Totals(device).cost_since(before) - mean_cost) <= typical_within * mean_cost)
            return;
    }
}

// Each round writes as much as all before it, until two agree, or until garbage collection has nothing left
// to copy. Gives false if a limit is in the way.
bool write_until_settled(Runner& runner, const Device& device, const Progress& progress) {
    constexpr uint64_t most_quarters = 4 * uint64_t{16};
    constexpr double settled_within = 0.02;
    double last_cost = 0;
    Totals round(device);
    for (uint64_t quarters = 1; quarters <= most_quarters; ++quarters) {
        const Totals before(device);
        const uint64_t goal = std::max(quarters * device.capacity() / 4, before.written + 1);
        if (!write_more(goal - before.written, runner, device, progress)) return false;
        const Totals after(device);
        if (!after.has_copied_since(before)) break;
        if (!std::has_single_bit(quarters)) continue;
        const double cost = after.cost_since(std::exchange(round, after));
        if (std::abs(cost - std::exchange(last_cost, cost)) > settled_within * cost) continue;
        write_until_typical(cost, runner, device, progress);
        break;
    }
    return true;
}

}  // namespace

OwnAgeing::OwnAgeing(std::vector<Flow>& flows, Device& device, uint64_t warmup_requests,
                     const Progress& progress) {
    const bool warms_up_itself = warmup_requests >= device.capacity() / device.geometry().unit_size;
    if (warms_up_itself || !device.is_newly_steady() || !ages_under_own_writes(device.config()) ||
        !device.config().applies(precondition_limit) || !have_own_steady_state(flows, device))
        return;
    // A workload with phases has no steady state. That is news only to one who has asked for it.
    if (!std::ranges::all_of(flows, &Flow::is_always_there)) {
        is_cut_short = was_asked_for_own_writes(device.config());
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

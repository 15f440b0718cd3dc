#include "workload/steady_writes.h"

#include "ftl/page/log.h"

namespace kilnsim {
namespace {

const ChoiceParam<bool> follows_workload{
    {.key = "sim.steady_writes",
     .fallback = "uniform",
     .help = "The precondition steady is what long random writes leave after a fill in order: uniform ones, "
             "or those of the workload's synthetic flows, with their span and skew.",
     .choices = "uniform,workload",
     .only_with = {"ftl.allocation", "superblock"}}};

std::string obstacle_in(const std::vector<const Flow*>& writers, Device& device) {
    const Log* const log = device.mapping().find<Log>();
    if (log == nullptr || !log->cleans_by_counts())
        return "this garbage collection policy (ftl.cleaning) goes by more than the blocks' counts of valid "
               "data";
    if (device.layout().partitions().size() > 1) return "the device has partitions";
    if (device.config().holds({"ftl.mapping", "zoned"})) return "the device is zoned";
    for (const Flow* flow : writers) {
        if (flow->load.skew == nullptr)
            return "a flow writes in order, from a trace, or in sizes that do not fit its skew's pieces";
        if (!flow->load.skew->is_like(*writers.front()->load.skew))
            return "the flows favour different addresses, which one deeper flow would not";
    }
    return {};
}

}  // namespace

SteadyWrites::SteadyWrites(const std::vector<Flow>& flows, Device& device, double fill) {
    std::vector<const Flow*> writers;
    for (const Flow& flow : flows) {
        if (flow.load.writes) writers.push_back(&flow);
    }
    if (!device.config()[follows_workload] || writers.empty() || !(fill > 0 && fill <= 1)) return;
    obstacle = obstacle_in(writers, device);
    if (obstacle.empty()) {
        const uint64_t units = Quantity{fill, true}.of(device.layout().units());
        skew = writers.front()->load.skew->over(units);
        if (!skew) obstacle = "the flow's addresses reach beyond the fill, which its span would prevent";
        // A span and a fill of the same share may round a unit apart.
        if (skew && skew->zones[0].writes == 1 && skew->zones[0].units + 1 >= units) skew.reset();
    }
    if (std::ranges::none_of(writers, [](const Flow* flow) { return flow->load.is_skewed; }))
        obstacle.clear();
}

}  // namespace kilnsim

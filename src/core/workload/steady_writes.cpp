#include "workload/steady_writes.h"

#include "ftl/page/log.h"

namespace kilnsim {
namespace {

enum class SteadyWrites : uint8_t { Auto, Uniform, Workload };

const ChoiceParam<SteadyWrites> steady_writes_key{
    {.key = "sim.steady_writes",
     .fallback = "auto",
     .help = "The precondition steady is what long random writes leave after a fill in order: uniform ones, "
             "or those of the workload's synthetic flows, with their span and skew. With auto, they are the "
             "workload's if those are skewed.",
     .choices = "auto,uniform,workload",
     .only_with = {"ftl.allocation", "superblock"}}};

bool asks_for_own_writes(const std::vector<const Flow*>& writers, const Config& config) {
    if (!config.applies(steady_writes_key) || writers.empty()) return false;
    if (config[steady_writes_key] != SteadyWrites::Auto)
        return config[steady_writes_key] == SteadyWrites::Workload;
    return std::ranges::any_of(writers, [](const Flow* flow) { return flow->load.is_skewed; });
}

bool can_follow_a_skew(Device& device) {
    const Log* const log = device.mapping().find<Log>();
    return log != nullptr && log->cleans_by_counts() && device.layout().partitions().size() == 1 &&
           !device.config().holds({"ftl.mapping", "zoned"});
}

bool share_a_skew(const std::vector<const Flow*>& writers) {
    return std::ranges::all_of(writers, [&](const Flow* flow) {
        return flow->load.skew != nullptr && flow->load.skew->is_like(*writers.front()->load.skew);
    });
}

}  // namespace

std::optional<Skew> steady_writes(const std::vector<Flow>& flows, Device& device, double fill) {
    std::vector<const Flow*> writers;
    for (const Flow& flow : flows) {
        if (flow.load.writes) writers.push_back(&flow);
    }
    if (!asks_for_own_writes(writers, device.config()) || !(fill > 0 && fill <= 1) ||
        !can_follow_a_skew(device) || !share_a_skew(writers))
        return std::nullopt;
    const uint64_t units = Quantity{fill, true}.of(device.layout().units());
    std::optional<Skew> skew = writers.front()->load.skew->over(units);
    // A span and a fill of the same share may round a unit apart.
    if (skew && skew->zones[0].writes == 1 && skew->zones[0].units + 1 >= units) skew.reset();
    return skew;
}

}  // namespace kilnsim

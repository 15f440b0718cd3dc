#include "workload/steady_writes.h"

#include "ftl/page/log.h"

namespace kilnsim {
namespace {

const ChoiceParam<bool> steady_writes_key{
    {.key = "sim.steady_writes",
     .fallback = "workload",
     .help = "Whose steady state the precondition steady is: that of the workload's own synthetic writes, or "
             "that of small uniform random writes, whatever the workload.",
     .choices = "uniform,workload",
     .only_with = {"sim.run_in", "true"},
     .or_with = {"ftl.allocation", "superblock"}}};

bool can_follow_a_skew(Device& device) {
    const Log* const log = device.mapping().find<Log>();
    return log != nullptr && device.config().holds({"ftl.allocation", "superblock"}) &&
           log->cleans_by_counts() && device.layout().partitions().size() == 1 &&
           !device.config().holds({"ftl.mapping", "zoned"});
}

bool share_a_skew(const Writers& writers) {
    return std::ranges::all_of(writers, [&](const Flow* flow) {
        return flow->load.skew != nullptr && flow->load.skew->is_like(*writers.front()->load.skew);
    });
}

}  // namespace

bool ages_under_own_writes(const Config& config) {
    return config.applies(steady_writes_key) && config[steady_writes_key];
}

bool was_asked_for_own_writes(const Config& config) { return config.is_given(steady_writes_key); }

std::optional<Skew> steady_writes(const std::vector<Flow>& flows, Device& device, double fill) {
    const Writers writers = writers_among(flows);
    if (writers.empty() || !ages_under_own_writes(device.config()) || !(fill > 0 && fill <= 1) ||
        !can_follow_a_skew(device) || !share_a_skew(writers))
        return std::nullopt;
    const uint64_t units = Quantity{fill, true}.of(device.layout().units());
    std::optional<Skew> skew = writers.front()->load.skew->over(units);
    // A span and a fill of the same share may round a unit apart.
    if (skew && skew->zones[0].writes == 1 && skew->zones[0].units + 1 >= units) skew.reset();
    return skew;
}

}  // namespace kilnsim

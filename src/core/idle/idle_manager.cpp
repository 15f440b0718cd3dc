#include "idle/idle_manager.h"

namespace kilnsim {
namespace {

const PolicyParam<IdlePolicy> policy{{.fallback = "none", .help = "When background work runs."}};

}  // namespace

IdleManager::IdleManager(const Config& config, Events& events)
    : events_(events),
      policy_(policy.make(config, config)),
      timer_(events.add_timer(Handler::to<&IdleManager::open>(this))) {}

void IdleManager::open(uint32_t /*tag*/) {
    open_ = true;
    ++periods_;
    for (const Callback<>& start : workers_) start();
}

}  // namespace kilnsim

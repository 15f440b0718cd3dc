#include "host/coalescing.h"

namespace kilnsim {
namespace {

const TimeParam interrupt_interval{{.key = "host.interrupt_interval",
                                    .fallback = "0ns",
                                    .max = "1s",
                                    .help = "Interrupt coalescing: a busy device reports completions at most "
                                            "once in this time. With 0ns, it reports each at once."}};
const CountParam coalescing_depth{
    {.key = "host.coalescing_depth",
     .fallback = "1",
     .min = "1",
     .max = "1_000_000",
     .help = "Completions are held back only while at least this many commands are left in the device.",
     .only_with = {"host.interrupt_interval", "0", true}}};

}  // namespace

std::unique_ptr<Coalescing> Coalescing::make(const Config& config, Pool<Command>& commands, Events& events,
                                             Callback<CommandId> tell_host) {
    if (config[interrupt_interval] == 0) return nullptr;
    return std::make_unique<Coalescing>(config, commands, events, tell_host);
}

Coalescing::Coalescing(const Config& config, Pool<Command>& commands, Events& events,
                       Callback<CommandId> tell_host)
    : interval_(config[interrupt_interval]),
      depth_(config[coalescing_depth]),
      commands_(commands),
      events_(events),
      tell_host_(tell_host),
      timer_(events.add_timer(Handler::to<&Coalescing::interrupt>(this))) {}

void Coalescing::respond(CommandId id, uint32_t others_inside) {
    held_.push_back(commands_, id);
    if (others_inside < depth_ || events_.now() >= next_allowed_) {
        events_.cancel(timer_);
        interrupt(0);
    } else if (!events_.is_set(timer_)) {
        events_.start(timer_, next_allowed_);
    }
}

void Coalescing::interrupt(uint32_t /*tag*/) {
    next_allowed_ = events_.now() + interval_;
    while (!held_.empty()) {
        const CommandId id = held_.pop_front(commands_);
        commands_[id].timeline.spend(Part::Queue, events_.now());
        tell_host_(id);
    }
}

}  // namespace kilnsim

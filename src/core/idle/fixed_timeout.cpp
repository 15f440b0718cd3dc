#include "idle/idle_policy.h"

namespace kilnsim {
namespace {

const TimeParam wait{{.key = "idle.timeout",
                      .fallback = "100ms",
                      .max = "365d",
                      .help = "How long the host must be idle before background work starts.",
                      .only_with = {IdlePolicy::key, "timeout"}}};

class FixedTimeout : public IdlePolicy {
public:
    explicit FixedTimeout(const Context& context) : timeout_(context.config[wait]) {}
    Time timeout() const override { return timeout_; }

private:
    Time timeout_;
};

class NoIdleWork : public IdlePolicy {
public:
    explicit NoIdleWork(const Context& /*context*/) {}
    Time timeout() const override { return never; }
};

const Register<IdlePolicy, FixedTimeout> fixed{
    "timeout", "Background work starts once the host has been idle for idle.timeout."};
const Register<IdlePolicy, NoIdleWork> no_work{
    "none", "There is no background work: garbage collection runs only when writes need space."};

}  // namespace
}  // namespace kilnsim

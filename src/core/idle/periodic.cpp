#include "idle/idle_policy.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{IdlePolicy::key, "periodic"};

const TimeParam first_wait{{.key = "idle.wait",
                            .fallback = "1s",
                            .max = "365d",
                            .help = "How long the host must be idle before the first background job starts.",
                            .only_with = chosen}};
const TimeParam job_interval{
    {.key = "idle.interval",
     .fallback = "20ms",
     .min = "1us",
     .max = "365d",
     .help = "The time between background jobs: each die that is free starts one job this often.",
     .only_with = chosen}};

class Periodic : public IdlePolicy {
public:
    explicit Periodic(const Context& context)
        : wait_(context.config[first_wait]), interval_(context.config[job_interval]) {}
    Time timeout() const override { return wait_; }
    Time interval() const override { return interval_; }

private:
    Time wait_, interval_;
};

const Register<IdlePolicy, Periodic> registered{
    "periodic", "After idle.wait, each die starts one job every idle.interval."};

}  // namespace
}  // namespace kilnsim

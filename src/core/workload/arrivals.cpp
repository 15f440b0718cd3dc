#include "workload/arrivals.h"

#include <cmath>

#include "device/device.h"
#include "workload/synthetic_keys.h"

namespace kilnsim {
namespace {

constexpr Condition with_rate{"rate", "0", true};

const NumberParam arrival_rate{
    synthetic_key({.key = "rate",
                   .fallback = "0",
                   .max = "1e9",
                   .help = "The arrival rate of an open loop, in requests a second, whatever the device "
                           "does. 0 means a closed loop."})};
const ChoiceParam<bool> arrival_gaps{synthetic_key(
    {.key = "arrivals",
     .fallback = "poisson",
     .help =
         "Whether the gaps between an open loop's arrivals are even, or exponential as in a Poisson process.",
     .choices = "even,poisson",
     .only_with = with_rate})};
const NumberParam burst_requests{synthetic_key(
    {.key = "burst_requests",
     .fallback = "0",
     .help =
         "The mean number of requests in a burst at `rate`, after which the flow pauses. 0 means no pauses.",
     .only_with = with_rate})};
const TimeParam burst_gap{
    synthetic_key({.key = "burst_gap",
                   .fallback = "1s",
                   .max = "365d",
                   .help = "The mean length of a pause between bursts. The lengths are exponential.",
                   .only_with = {"burst_requests", "0", true}})};

}  // namespace

Arrivals::Arrivals(const Config& config)
    : rate_(config[arrival_rate]),
      gap_(rate_ > 0 ? 1e9 / rate_ : 0),
      is_poisson_(config[arrival_gaps]),
      burst_(config[burst_requests]),
      pause_chance_(burst_ > 0 ? 1 / burst_ : 0),
      pause_(static_cast<double>(config[burst_gap])) {}

// Fractions of a nanosecond are carried on, so that high rates stay exact.
Time Arrivals::next(Random& random) {
    const Time arrival = clock_;
    carry_ += is_poisson_ ? gap_ * random.exponential() : gap_;
    if (random.chance(pause_chance_)) carry_ += pause_ * random.exponential();
    const double whole = std::floor(std::min(carry_, static_cast<double>(Device::end_of_time)));
    clock_ += static_cast<Time>(whole);
    carry_ -= whole;
    return arrival;
}

double Arrivals::describe_pauses(Flow::Load& load) const {
    if (burst_ == 0) {
        load.pause = gap_;
        load.are_pauses_even = !is_poisson_;
        return 1;
    }
    load.pause = pause_ + gap_;
    load.paused_share = load.pause / (load.pause + std::max(0.0, burst_ - 1) * 1e9 / rate_);
    load.are_pauses_even = false;
    return burst_;
}

}  // namespace kilnsim

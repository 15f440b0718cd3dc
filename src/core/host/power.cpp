#include "host/power.h"

#include <algorithm>
#include <span>

#include "sim/error.h"

namespace kilnsim {
namespace {

const PowerParam active{{.key = "power.active",
                         .fallback = "0W",
                         .help = "The controller's power while a request or a flash operation is under way. "
                                 "The operations' own energy is added to it."}};
const PowerParam idle{
    {.key = "power.idle", .fallback = "0W", .help = "The device's power while it is idle, until it sleeps."}};
const TimeListParam sleep_after{{.key = "power.sleep_after",
                                 .min = "1ns",
                                 .max = "365d",
                                 .help = "The idle time after which each of the device's sleep states "
                                         "begins. If this is empty, the device never sleeps."}};
constexpr Condition with_sleep{"power.sleep_after", "", true};
const TimeListParam wake_time{
    {.key = "power.wake_time",
     .fallback = "0ns",
     .max = "100s",
     .help = "How long a request waits for the device to wake. Give one value, or one for each sleep state.",
     .only_with = with_sleep}};
const ListParam<double, Dimension::Power> sleep_power{
    {.key = "power.sleep",
     .fallback = "0W",
     .help = "The device's power while it sleeps. Give one value, or one for each sleep state.",
     .only_with = with_sleep}};

const TimeListParam host_sleep_after{{.key = "host.sleep_after",
                                      .min = "1ns",
                                      .max = "365d",
                                      .help = "The idle time after which each sleep state of the host's "
                                              "controller begins. If this is empty, it never sleeps."}};
const TimeListParam host_wake_time{
    {.key = "host.wake_time",
     .fallback = "0ns",
     .max = "100s",
     .help = "How long the host's controller takes to wake, before the device's service begins. Give one "
             "value, or one for each sleep state.",
     .only_with = {"host.sleep_after", "", true}}};

const TimeListParam cpu_sleep_after{
    {.key = "host.cpu_sleep_after",
     .min = "1ns",
     .max = "365d",
     .help = "The time without a submission or a completion after which each idle state of the host's "
             "processor begins. If this is empty, it has none."}};
const TimeListParam cpu_wake_time{{.key = "host.cpu_wake_time",
                                   .fallback = "0ns",
                                   .max = "100s",
                                   .help = "How long a response waits for the host's processor to wake. Give "
                                           "one value, or one for each idle state.",
                                   .only_with = {"host.cpu_sleep_after", "", true}}};

std::vector<Time> thresholds(const Config& config, const TimeListParam& param) {
    std::vector<Time> after = config[param];
    if (!std::ranges::is_sorted(after)) refuse(param.spec.key, " must rise from one sleep state to the next");
    return after;
}

template <typename List>
auto by_state(const Config& config, const List& param, size_t states) {
    auto values = config[param];
    if (values.size() == 1) values.resize(states, values.front());
    if (values.size() != states) {
        refuse(param.spec.key, " has ", values.size(), " values: give one, or one for each of ",
               param.spec.only_with.key, "'s ", states);
    }
    return values;
}

}  // namespace

PowerStates::PowerStates(const Config& config)
    : active_power_(config[active]), states_{{0, 0, config[idle]}} {
    const std::vector<Time> after = thresholds(config, sleep_after);
    const auto wake_times = by_state(config, wake_time, after.size());
    const auto powers = by_state(config, sleep_power, after.size());
    for (size_t state = 0; state < after.size(); ++state)
        states_.push_back({after[state], wake_times[state], powers[state]});
}

PowerStates::Energy PowerStates::spent_until(Time now) const {
    Energy spent = spent_;
    if (busy_) {
        spent.active += active_power_ * seconds(now - counted_from_);
        return spent;
    }
    for (size_t state = states_.size(); state-- > 0;) {
        const Time begins =
            state == 0 ? counted_from_ : std::max(counted_from_, later(since_, states_[state].after));
        if (begins >= now) continue;
        (state == 0 ? spent.idle : spent.sleep) += states_[state].power * seconds(now - begins);
        now = begins;
    }
    return spent;
}

void PowerStates::change_over(Time now) {
    spent_ = spent_until(now);
    since_ = counted_from_ = now;
    busy_ = !busy_;
}

std::vector<PowerStates::Sleep> PowerStates::sleeps() const {
    std::vector<Sleep> sleeps;
    for (const State& state : std::span(states_).subspan(1)) sleeps.push_back({state.after, state.wake_time});
    return sleeps;
}

void PowerStates::hold(Time now, size_t sleep) {
    spent_ = spent_until(now);
    counted_from_ = now;
    wake_ups_ += sleep == 0 && state_after(0) > 0 ? 1 : 0;
    for (size_t state = 1; state < states_.size(); ++state) {
        states_[state].after = state <= sleep ? 0 : never;
        states_[state].wake_time = 0;
    }
}

std::pair<double, double> PowerStates::range() const {
    const auto [least, most] = std::ranges::minmax(states_, {}, &State::power);
    return {std::min(least.power, active_power_), std::max(most.power, active_power_)};
}

void PowerStates::count_as_asleep(Time now, Time active_time) {
    spent_ = spent_until(now);
    counted_from_ = now;
    const double time = std::min(seconds(active_time), active_power_ > 0 ? spent_.active / active_power_ : 0);
    spent_.active -= time * active_power_;
    (states_.size() > 1 ? spent_.sleep : spent_.idle) += time * states_.back().power;
}

double PowerStates::joules(Time now) const {
    const Energy spent = spent_until(now);
    return spent.active + spent.idle + spent.sleep;
}

void PowerStates::reset_statistics(Time now) {
    spent_ = {};
    counted_from_ = now;
    wake_ups_ = 0;
}

void PowerStates::report(Report& report, Time now) const {
    const Energy spent = spent_until(now);
    report["energy.active_j"] = spent.active;
    report["energy.idle_j"] = spent.idle;
    report["energy.sleep_j"] = spent.sleep;
    report["power.wake_ups"] = wake_ups_;
}

HostSleep::HostSleep(const Config& config)
    : after_(thresholds(config, host_sleep_after)),
      wake_times_(by_state(config, host_wake_time, after_.size())) {}

ProcessorSleep::ProcessorSleep(const Config& config)
    : after_(thresholds(config, cpu_sleep_after)),
      wake_times_(by_state(config, cpu_wake_time, after_.size())) {}

Time ProcessorSleep::awake_at(Time now) {
    if (now <= busy_until_) return busy_until_;
    const auto reached = std::ranges::upper_bound(after_, now - busy_until_) - after_.begin();
    return busy_until_ = now + (reached == 0 ? 0 : wake_times_[reached - 1]);
}

}  // namespace kilnsim

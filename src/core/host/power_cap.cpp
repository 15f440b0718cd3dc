#include "host/power_cap.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition with_power_caps{"power.caps", "", true};
constexpr size_t most_power_states = 32;  // NVMe's

const ListParam<double, Dimension::Power> power_caps{
    {.key = "power.caps",
     .help = "The power cap of each power state, from state 0 on. Flash operations are delayed to keep the "
             "mean power within the cap. If this is empty, there is no cap.",
     .only_with = {"energy.program", "0", true},
     .or_with = {"energy.read", "0", true}}};
const CountParam power_state{{.key = "power.state",
                              .fallback = "0",
                              .max = "31",
                              .help = "The power state, counted from 0, whose cap applies.",
                              .only_with = with_power_caps}};
const Counter capped_commands{{.key = "power.delayed_commands",
                               .help = "Flash commands that the power cap held back.",
                               .only_with = with_power_caps}};

}  // namespace

std::unique_ptr<PowerCap> PowerCap::make(const Config& config, const PowerStates& controller, Flash& flash,
                                         const Events& events, Meter meter) {
    if (config[power_caps].empty()) return nullptr;
    return std::make_unique<PowerCap>(config, controller, flash, events, std::move(meter));
}

PowerCap::PowerCap(const Config& config, const PowerStates& controller, Flash& flash, const Events& events,
                   Meter meter)
    : ops_(flash.ops),
      events_(events),
      meter_(std::move(meter)),
      caps_(config[power_caps]),
      configured_state_(config[power_state]),
      controller_watts_(controller.range().second),
      delayed_(counter(capped_commands)) {
    if (caps_.size() > most_power_states || !std::ranges::is_sorted(caps_, std::greater()))
        refuse("power.caps must fall from one power state to the next, and have at most 32 of them");
    if (caps_.back() <= controller_watts_) {
        refuse("power.caps has ", caps_.back(), " W, and the controller alone draws ", controller_watts_,
               " W: raise the cap, or lower power.active");
    }
    if (configured_state_ >= caps_.size()) {
        refuse("power.state is ", configured_state_, ", and power.caps has only ", caps_.size(),
               ", counted from 0");
    }
    enter(configured_state_);
    credit_ = unlimited;  // it begins at rest, with all that it can save
    flash.scheduler.power_gate = this;
}

void PowerCap::enter(uint32_t state) {
    earn(0);
    budget_watts_ = caps_.at(state) - controller_watts_;
}

// Little can be saved up, so the cap holds over any span that is much longer than a program.
void PowerCap::earn(double less) {
    constexpr double most_seconds_saved = 1e-3;
    const Time since = std::exchange(credited_at_, events_.now());
    credit_ = std::min(credit_ + budget_watts_ * seconds(events_.now() - since) - less,
                       budget_watts_ * most_seconds_saved);
}

// Energy is metered when an operation is ordered, which can be long before it runs. So each pays an equal
// share of what the operations under way still owe.
Time PowerCap::admit(uint32_t operations) {
    const double before = std::exchange(metered_, meter_());
    owed_ += metered_ - before;
    const double share = owed_ * ratio(operations, ops_.size());
    owed_ -= share;
    earn(share);
    if (credit_ >= 0) return events_.now();
    ++delayed_;
    constexpr double longest_wait = 3600;
    return events_.now() + nearest(1e9 * std::min(-credit_ / budget_watts_, longest_wait));
}

}  // namespace kilnsim

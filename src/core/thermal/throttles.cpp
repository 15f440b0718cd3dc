#include "thermal/throttle_policy.h"

namespace kilnsim {
namespace {

using NumberListParam = ListParam<double, Dimension::Number>;

constexpr Condition chosen{ThrottlePolicy::key, "steps"};

const NumberListParam step_temperatures{
    {.key = "thermal.throttle_above",
     .fallback = "70,80",
     .max = "200",
     .help = "The temperature at which each step of throttling begins, in degrees Celsius.",
     .only_with = chosen}};
const NumberListParam step_speeds{
    {.key = "thermal.throttle_speed",
     .fallback = "0.5,0.1",
     .min = "0.001",
     .max = "1",
     .help = "The share of its rated speed that the flash has in each step of throttling.",
     .only_with = chosen}};
const NumberParam step_hysteresis{
    {.key = "thermal.hysteresis",
     .fallback = "2",
     .max = "100",
     .help = "A step of throttling ends this many degrees below the temperature at which it begins.",
     .only_with = chosen}};

class InSteps : public ThrottlePolicy {
public:
    explicit InSteps(const Context& context)
        : above_(context.config[step_temperatures]),
          speeds_(context.config[step_speeds]),
          hysteresis_(context.config[step_hysteresis]) {
        if (above_.empty() || above_.size() != speeds_.size())
            refuse("thermal.throttle_above and thermal.throttle_speed need one value each for every step");
        if (!std::ranges::is_sorted(above_)) refuse("thermal.throttle_above must rise from step to step");
    }

    double speed(const Reading& reading) override {
        step_ = std::min<uint64_t>(step_, above_.size());  // it may have been saved with more steps
        while (step_ < above_.size() && reading.celsius >= above_[step_]) ++step_;
        while (step_ > 0 && reading.celsius < above_[step_ - 1] - hysteresis_) --step_;
        return step_ == 0 ? 1 : speeds_[step_ - 1];
    }
    std::optional<std::pair<double, double>> limits() const override {
        return std::pair(above_.front(), above_.back());
    }
    void serialize(Archive& archive) override { archive("step", step_); }

private:
    std::vector<double> above_, speeds_;
    double hysteresis_;
    uint64_t step_ = 0;
};

struct Unthrottled : ThrottlePolicy {
    explicit Unthrottled(const Context& /*context*/) {}
    double speed(const Reading& /*reading*/) override { return 1; }
};

const Register<ThrottlePolicy, InSteps> registered{
    "steps", "The flash has a lower speed above each of a few temperatures."};
const Register<ThrottlePolicy, Unthrottled> never_throttled{
    "none", "The flash has its full speed at any temperature."};

}  // namespace
}  // namespace kilnsim

#include "thermal/thermal.h"

#include <cmath>

namespace kilnsim {
namespace {

const ChoiceParam<bool> thermal_model{
    {.key = "thermal.model",
     .fallback = "none",
     .help = "Whether the device has a temperature, as one body that its own power warms (lumped). With "
             "none, it stays at 30 degrees Celsius and is never throttled.",
     .choices = "none,lumped"}};
constexpr Condition with_temperature{"thermal.model", "lumped"};

const NumberParam ambient_celsius{{.key = "thermal.ambient",
                                   .fallback = "30",
                                   .max = "150",
                                   .help = "The ambient temperature, in degrees Celsius.",
                                   .only_with = with_temperature}};
const NumberParam thermal_resistance{{.key = "thermal.resistance",
                                      .fallback = "10",
                                      .max = "10000",
                                      .help = "The thermal resistance, in degrees for each watt: how far a "
                                              "steady power raises the device above the ambient temperature.",
                                      .only_with = with_temperature}};
const TimeParam thermal_time_constant{
    {.key = "thermal.time_constant",
     .fallback = "60s",
     .min = "1ms",
     .max = "1d",
     .help = "The thermal time constant, in which the temperature goes 63% of the way to its final value.",
     .only_with = with_temperature}};
const TimeParam sensor_interval{
    {.key = "thermal.interval",
     .fallback = "100ms",
     .min = "100us",
     .max = "1h",
     .help = "How often the firmware reads its temperature sensor while the device works.",
     .only_with = with_temperature}};
const NumberParam activation_energy{
    {.key = "thermal.activation_energy",
     .fallback = "1.1",
     .max = "2",
     .help = "The activation energy of charge loss, in eV, which says by Arrhenius's law how much faster "
             "warm data ages. The default is JESD218's.",
     .only_with = with_temperature}};
const PolicyParam<ThrottlePolicy> throttling{
    {.fallback = "steps",
     .help = "The thermal throttling policy, which slows the flash when it is hot.",
     .only_with = with_temperature}};

constexpr double rated_celsius = 30;  // at which the error models' retention holds
constexpr double zero_celsius = 273.15, electron_volts_a_kelvin = 8.617333262e-5;

}  // namespace

std::unique_ptr<Thermal> Thermal::make(const Config& config, Flash& flash, Events& events, Meter meter) {
    return config[thermal_model] ? std::make_unique<Thermal>(config, flash, events, std::move(meter))
                                 : nullptr;
}

Thermal::Thermal(const Config& config, Flash& flash, Events& events, Meter meter)
    : flash_(flash),
      events_(events),
      meter_(std::move(meter)),
      policy_(throttling.make(config, {config})),
      ambient_(config[ambient_celsius]),
      resistance_(config[thermal_resistance]),
      time_constant_(seconds(config[thermal_time_constant])),
      activation_kelvins_(config[activation_energy] / electron_volts_a_kelvin),
      interval_(config[sensor_interval]),
      longest_step_(std::max(interval_, config[thermal_time_constant] / 16)),
      timer_(events.add_timer(Handler::to<&Thermal::sample>(this))),
      state_{.celsius = ambient_},
      ageing_(ageing_at(ambient_)) {
    adopt(*policy_);
    flash_.array.retention.set_scale(ageing_);
    flash_.on_write_finished.connect<&Thermal::note_work>(this);
}

double Thermal::ageing_at(double celsius) const {
    return portable_exp(activation_kelvins_ *
                        (1 / (rated_celsius + zero_celsius) - 1 / (celsius + zero_celsius)));
}

// Exact where the power has been steady since the last sample.
Thermal::State Thermal::state_now() const {
    State next = state_;
    next.at = events_.now();
    next.joules = meter_();
    const double span = seconds(next.at - state_.at);
    // Untimed, work takes no time in which it could be cooled.
    const double joules = flash_.is_timed() ? std::max(0.0, next.joules - state_.joules) : 0;
    const double decays = span / time_constant_;
    const double kept = portable_exp(-std::min(decays, 100.0));
    const double mean_kept = decays < 1e-6 ? 1 - decays / 2 : (1 - kept) / decays;
    const double rise = state_.celsius - ambient_;
    next.celsius += rise * (kept - 1) + joules * resistance_ / time_constant_ * mean_kept;

    next.hottest = std::max(next.hottest, next.celsius);
    // What came in, and is not still there, has left through the resistance.
    next.degree_seconds +=
        ambient_ * span + joules * resistance_ - (next.celsius - state_.celsius) * time_constant_;
    next.aged_seconds += ageing_ * span;
    next.seconds += span;
    next.throttled_seconds += is_throttling() ? span : 0;
    return next;
}

void Thermal::catch_up() {
    const State before = std::exchange(state_, state_now());
    const Time span = state_.at - before.at;
    throttled_ever_ += is_throttling() ? span : 0;
    if (span > 0) act(std::max(0.0, state_.joules - before.joules) / seconds(span));
}

void Thermal::act(double watts) {
    ageing_ = ageing_at(state_.celsius);
    flash_.array.retention.set_pace(state_.at, ageing_);
    const double speed = policy_->speed({state_.at, state_.celsius, watts});
    if (!(speed >= 0.001 && speed <= 1)) policy_->breach("`speed` gave a share that is not from 0.001 to 1");
    if (speed == speed_) return;
    throttlings_ever_ += speed_ == 1 ? 1 : 0;
    flash_.set_speed(speed_ = speed);
}

void Thermal::restart_meter() {
    state_.at = events_.now();
    state_.joules = meter_();
}

void Thermal::wake() {
    state_.at < events_.now() ? catch_up() : act(0);  // one that is new or loaded has had no reading
    is_sampling_closely_ = true;
    events_.set(timer_, later(events_.now(), step_ = interval_));
}

// A device at rest needs no events, so that a month of idle time costs no more than a few minutes.
void Thermal::sample(uint32_t /*tag*/) {
    const double before = state_.celsius;
    catch_up();
    is_sampling_closely_ = std::exchange(has_worked_, false) || flash_.scheduler.is_busy();
    constexpr double settled_within = 0.01;
    const double still_to_go =
        std::abs(state_.celsius - before) * std::max(1.0, time_constant_ / seconds(step_));
    if (!is_sampling_closely_ && still_to_go < settled_within) return;
    step_ = is_sampling_closely_ ? interval_ : std::min(2 * step_, longest_step_);
    events_.set(timer_, later(events_.now(), step_));
}

void Thermal::reset_statistics() {
    state_ = {.at = state_.at, .joules = state_.joules, .celsius = state_.celsius, .hottest = state_.celsius};
}

void Thermal::report(Report& report) const {
    const State state = state_now();
    const std::array<std::pair<const char*, double>, 5> figures{
        {{"thermal.mean_c", ratio(state.degree_seconds, state.seconds)},
         {"thermal.max_c", state.hottest},
         {"thermal.final_c", state.celsius},
         {"thermal.throttled_s", state.throttled_seconds},
         {"thermal.retention_factor", ratio(state.aged_seconds, state.seconds)}}};
    for (const auto& [key, figure] : figures) {
        report[key] = figure;
        if (!flash_.is_timed()) withhold(report, key, "an untimed device stays at thermal.ambient");
    }
}

void Thermal::add_series(Series& series) const {
    series.add("temperature_c", Series::Kind::Level, [this] { return state_.celsius; });
    series.add("flash_speed", Series::Kind::Level, [this] { return speed_; });
}

// The rise is saved, so that a device can be loaded in other surroundings.
void Thermal::serialize(Archive& archive) {
    double rise = std::max(0.0, state_.celsius - ambient_);
    archive("rise", rise, "throttling", Swappable{*policy_});
    archive.check("the temperature", [&] { return rise >= 0 && std::isfinite(rise); });
    if (archive.loading()) state_.celsius = ambient_ + rise;
}

}  // namespace kilnsim

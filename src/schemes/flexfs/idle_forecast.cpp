#include "idle_forecast.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition allocates_dynamically{"flexfs.variant", "da or la"};

const CountParam window_pages{
    {.key = "flexfs.window_pages",
     .fallback = "1024",
     .min = "1",
     .max = "1_000_000_000",
     .help = "α, the share of new data that idle time could migrate, is worked out again "
             "after this many pages of new data (N_p in the paper).",
     .only_with = allocates_dynamically}};
const ListParam<double, Dimension::Number> weights{
    {.key = "flexfs.window_weights",
     .fallback = "2,2,2,1,1,1,1,1,1,1",
     .min = "0.000001",
     .help = "The weights of the last windows' idle times in the forecast, the newest first.",
     .only_with = allocates_dynamically}};

// Equation 2 for one unit.
double migration_time(const Flash& flash, const IdleManager& idle) {
    const Geometry& geometry = flash.geometry;
    const double step =
        ratio(std::max(idle.interval(), flash.costs.copy_estimate), geometry.units_per_program);
    const double erase = ratio(flash.costs.slc_erase.time,
                               geometry.shape(CellMode::Slc).pages_per_block * geometry.units_per_page);
    return step / idle.programs_per_step() + erase / geometry.dies;
}

}  // namespace

IdleForecast::IdleForecast(const Placement::Context& context)
    : window_units(uint64_t{context.config[window_pages]} * context.flash.geometry.units_per_page),
      idle_(context.idle),
      flash_(context.flash),
      weights_(context.config[weights]) {
    if (weights_.empty()) refuse("flexfs.window_weights is empty: give a weight for each window");
}

void IdleForecast::end_window() {
    gather_idle_time();
    history_.push_front(std::exchange(current_, {}));
    history_.resize(std::min(history_.size(), weights_.size()));
    units_ = 0;

    double idle = 0;
    double weight = 0;
    double hot_units = 0;
    for (size_t age = 0; age < history_.size(); ++age) {
        idle += weights_[age] * static_cast<double>(history_[age].idle);
        weight += weights_[age];
        hot_units += ratio(history_[age].hot_units, history_.size());
    }
    const double needed =
        (static_cast<double>(window_units) - hot_units) * migration_time(flash_, idle_);  // Equation 4
    alpha_ = idle / weight >= needed ? 1 : idle / weight / needed;                        // Equation 1
}

void IdleForecast::serialize(Archive& archive) {
    gather_idle_time();
    archive("alpha", alpha_, "units", units_, "current", current_, "history", history_);
}

}  // namespace kilnsim

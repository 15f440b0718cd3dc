#include "app_monitor.h"

namespace kilnsim {
namespace {

ParamSpec table_shape(std::string_view key, std::string_view fallback, std::string_view min,
                      std::string_view max, std::string_view help) {
    return {.key = key,
            .fallback = fallback,
            .min = min,
            .max = max,
            .help = help,
            .only_with = {NvmPolicy::key, "vflash"},
            .shapes_state = true};
}

const TimeParam period_length{
    table_shape("vflash.period", "1h", "1us", "365d",
                "The length of one period, for which vFlash predicts each app's writes.")};
const CountParam periods{table_shape("vflash.periods", "24", "1", "1440", "The number of periods in a day.")};
const CountParam days{table_shape("vflash.days", "7", "1", "366",
                                  "The number of past days whose mean is vFlash's prediction.")};

}  // namespace

AppMonitor::AppMonitor(const NvmPolicy::Context& context)
    : period_(context.config[period_length]),
      periods_(context.config[periods]),
      days_(context.config[days]),
      last_written_(context.units, none) {}

uint32_t AppMonitor::add(uint32_t app) {
    indices_.insert(app, static_cast<uint32_t>(apps_.size()));
    apps_.push_back({.now = {},
                     .expected = {},
                     .distance = periods_,
                     .table = std::vector<Use>(size_t{periods_} * days_)});
    return static_cast<uint32_t>(apps_.size() - 1);
}

void AppMonitor::count(uint32_t index, Unit unit) {
    const auto stamp = static_cast<uint32_t>(present_ << 1 | 1);
    Use& use = apps_[index].now;
    ++use.written;
    ++written_;
    use.updates += last_written_[unit] == stamp ? 1 : 0;
    last_written_.set(unit, stamp);
}

// Equations 3.1 and 3.2, over the days that there have been.
AppMonitor::Use AppMonitor::mean_for(const App& app, uint64_t number) const {
    const uint64_t known = std::min<uint64_t>(days_, (number - first_) / periods_);
    Use mean;
    for (uint64_t day = 1; day <= known; ++day) {
        const uint64_t then = number - day * periods_;
        const Use& use = then < present_ ? app.table[then % app.table.size()] : Use{};
        mean.written += ratio(use.written, known);
        mean.updates += ratio(use.updates, known);
    }
    return mean;
}

void AppMonitor::begin_period(uint64_t number) {
    if (first_ == nowhere) first_ = present_ = number;
    const uint64_t ended = std::exchange(present_, number);
    period_ends_ = (number + 1) * period_;
    written_ = expected_next_ = 0;
    for (App& app : apps_) {
        const uint64_t rows = app.table.size();
        for (uint64_t each = std::max(ended, number - std::min(number, rows)); each < number; ++each)
            app.table[each % rows] = each == ended ? app.now : Use{};
        app.now = {};
        app.expected = mean_for(app, number);
        expected_next_ += mean_for(app, number + 1).written;
        for (app.distance = 0; app.distance < periods_ && mean_for(app, number + app.distance).written == 0;)
            ++app.distance;
        app.next_updates = mean_for(app, number + app.distance).updates;
    }
}

// On the first day, this period so far is all that there is to go by.
double AppMonitor::room_needed() const {
    return has_history() ? expected_next_ : std::max(written_, expected_next_);
}

void AppMonitor::serialize(Archive& archive) {
    serialize_tables(archive);
    archive("last_written", last_written_);
}

void AppMonitor::serialize_tables(Archive& archive) {
    archive("period_ends", period_ends_, "first", first_, "present", present_, "written", written_,
            "expected_next", expected_next_, "indices", indices_, "apps", apps_);
    archive.check("an app", [this] {
        return indices_.all([this](uint64_t /*app*/, uint32_t index) { return index < apps_.size(); }) &&
               std::ranges::all_of(
                   apps_, [this](const App& app) { return app.table.size() == size_t{periods_} * days_; });
    });
}

}  // namespace kilnsim

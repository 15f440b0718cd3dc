#include "blocks/heat_manager.h"

#include "blocks/segment_pool.h"
#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition when_lazy{"healing.policy", "lazy"};

const ChoiceParam<bool> policy{
    {.key = when_lazy.key,
     .fallback = "immediate",
     .help = "Whether a block is heated as soon as it is due, or waits in a list for idle time.",
     .choices = "immediate,lazy",
     .only_with = with_healing}};
const TimeParam idle_after{
    {.key = "healing.idle_after",
     .fallback = "1s",
     .help = "How long the host must be idle before a listed block is heated; or never.",
     .only_with = when_lazy}};
const TimeParam period{{.key = "healing.period",
                        .fallback = "60s",
                        .min = "1ns",
                        .max = "3650d",
                        .help = "Without idle time, a listed block is heated this long after the last.",
                        .only_with = when_lazy}};
const SwitchParam adapts{
    {.key = "healing.adaptive_period",
     .fallback = "true",
     .help = "Whether the period shrinks as the list grows, to nothing at half of the spare blocks.",
     .only_with = when_lazy}};
const TimeParam window{{.key = "healing.window",
                        .fallback = "1h",
                        .min = "1ns",
                        .max = "3650d",
                        .help = "The window of the result healing.most_in_window.",
                        .only_with = with_healing}};

}  // namespace

HeatManager::HeatManager(const Config& config, SegmentPool& pool, Events& events, IdleManager& idle)
    : pool_(pool),
      events_(events),
      idle_(idle),
      is_lazy_(config[policy]),
      adapts_(config[adapts]),
      period_(config[period]),
      idle_after_(config[idle_after]),
      window_(config[window]),
      timer_(pool.heals() ? events.add_timer(Handler::to<&HeatManager::on_timer>(this)) : 0),
      lists_(pool.domains) {
    if (pool.heals()) idle.on_host_idle = Callback<>::to<&HeatManager::set_timer>(this);
}

void HeatManager::admit(SegmentId id) {
    const DomainId domain = pool_.domain_of(id);
    if (waiting_++ == 0) period_began_ = events_.now();
    lists_[domain].push_back(id);
    if (!is_lazy_) heat_first(domain, Reason::Immediate);
    while (2 * lists_[domain].size() > pool_.spare_segments(domain)) heat_first(domain, Reason::Needed);
    set_timer();
}

bool HeatManager::heat_now(DomainId domain) {
    if (lists_[domain].empty()) return false;
    heat_first(domain, Reason::Needed);
    return true;
}

void HeatManager::heat_first(DomainId domain, Reason reason) {
    const SegmentId id = lists_[domain].front();
    lists_[domain].pop_front();
    --waiting_;
    period_began_ = events_.now();
    dies_free_at_ = events_.now() + pool_.heating_time();
    const size_t before = heatings_.size();
    pool_.heat(id);
    reasons_[static_cast<size_t>(reason)] += heatings_.size() - before;
}

void HeatManager::correct_time(uint32_t block, Time began) {
    const std::span unfinished = std::span(heatings_).subspan(corrected_);
    const auto finished = std::ranges::find(unfinished, block, &Heating::block);
    if (finished == unfinished.end()) return;  // it was recorded before the figures began
    std::swap(finished->block, unfinished.front().block);
    for (Heating& each : unfinished) each.time = std::max(each.time, began - started_);
    unfinished.front().time = began - started_;
    ++corrected_;
}

Time HeatManager::period_ends() const {
    if (!adapts_) return period_began_ + period_;
    // Every spare block counts as free, since an FTL keeps only a few of them erased.
    uint64_t spare = 0;
    for (DomainId domain = 0; domain < pool_.domains; ++domain) spare += pool_.spare_segments(domain);
    if (spare <= 2 * waiting_) return period_began_;
    return period_began_ + static_cast<Time>(Wide{period_} * (spare - 2 * waiting_) / spare);
}

// One at a time, since heating many at once is what drains a battery.
Time HeatManager::idle_enough() const {
    return std::max(later(idle_.idle_since(), idle_after_), dies_free_at_);
}

void HeatManager::set_timer() {
    if (waiting_ > 0) events_.set(timer_, std::max(events_.now(), std::min(period_ends(), idle_enough())));
}

void HeatManager::on_timer(uint32_t /*tag*/) {
    if (waiting_ == 0) return;
    const bool is_idle = idle_enough() <= events_.now();
    if (is_idle || period_ends() <= events_.now()) {
        const auto longest = std::ranges::max_element(lists_, {}, &std::deque<SegmentId>::size);
        heat_first(static_cast<DomainId>(longest - lists_.begin()), is_idle ? Reason::Idle : Reason::Period);
    }
    set_timer();
}

void HeatManager::add_series(Series& series) const {
    series.add("heatings", Series::Kind::Counter, [this] { return static_cast<double>(heatings_.size()); });
    series.add("heating_list", Series::Kind::Level, [this] { return static_cast<double>(waiting_); });
}

void HeatManager::reset_statistics() {
    started_ = events_.now();
    reasons_ = {};
    heatings_.clear();
    corrected_ = 0;
}

void HeatManager::report(Report& report) const {
    const size_t count = heatings_.size();
    Time shortest = never;
    size_t most_in_window = 0;
    for (size_t first = 0, last = 0; last < count; ++last) {
        if (last > 0) shortest = std::min(shortest, heatings_[last].time - heatings_[last - 1].time);
        while (heatings_[last].time - heatings_[first].time >= window_) ++first;
        most_in_window = std::max(most_in_window, last - first + 1);
    }
    const Time span = count == 0 ? 0 : heatings_.back().time - heatings_.front().time;
    report["healing.heatings"] = uint64_t{count};
    report["healing.mean_interval_s"] = ratio(seconds(span), count < 2 ? 0 : count - 1);
    report["healing.shortest_interval_s"] = ratio(seconds(shortest), count < 2 ? 0 : 1);
    report["healing.most_in_window"] = uint64_t{most_in_window};
    report["healing.listed_at_end"] = waiting_;
    constexpr std::array names{"immediate", "idle", "period", "needed"};
    for (size_t reason = 0; reason < names.size(); ++reason) {
        report[concat("healing.heatings_by_reason.", names[reason])] = reasons_[reason];
    }
}

void HeatManager::serialize(Archive& archive) {
    archive(lists_, waiting_, period_began_, dies_free_at_);
    if (archive.loading()) set_timer();
}

}  // namespace kilnsim

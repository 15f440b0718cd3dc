#include "heat_manager.h"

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
     .help = "How long the host must be idle before a block on the heating list is heated. It may be never.",
     .only_with = when_lazy}};
const TimeParam period{
    {.key = "healing.period",
     .fallback = "60s",
     .min = "1ns",
     .max = "3650d",
     .help = "Without idle time, a block on the heating list is heated this long after the last heating.",
     .only_with = when_lazy}};
const SwitchParam adapts{{.key = "healing.adaptive_period",
                          .fallback = "true",
                          .help = "Whether healing.period shrinks as the heating list grows. It reaches 0 "
                                  "when the list holds half of the over-provisioned blocks.",
                          .only_with = when_lazy}};
const TimeParam window{
    {.key = "healing.window",
     .fallback = "1h",
     .min = "1ns",
     .max = "3650d",
     .help = "The length of the window in which the result healing.most_in_window counts heatings.",
     .only_with = with_healing}};

const TimeParam heating_time{
    {.key = "healing.time",
     .fallback = "3s",
     .max = "1h",
     .help = "The time to heat a block. A heating holds the whole die, and cannot be suspended.",
     .only_with = with_healing}};
// The thesis's hungriest operation is its erase: 10 J/GB (Table 4.1), or 1.31 mJ for 128 KiB, in 1.5 ms.
const EnergyParam heating_energy{{.key = "energy.heating",
                                  .fallback = "2.6J",
                                  .help = "The energy to heat a block. Unless it is given, it is an "
                                          "estimate: healing.time at an erase's 0.87 W.",
                                  .only_with = with_healing}};

const Counter heatings{{.key = "healing.heatings",
                        .help = "Blocks that were heated.",
                        .series = "heatings",
                        .only_with = with_healing}};
const WaitingCause heating{"heating", "Waiting for a die that is heating a block."};
const Attach<Aftercare, HeatManager> attached{"heating", with_healing};

}  // namespace

HeatManager::HeatManager(const Context& context)
    : pool_(context.pool),
      flash_(context.flash),
      cells_(*flash_.find<SelfHealing>()),
      bursts_(context.config, pool_, cells_),
      listener_(dynamic_cast<HealingListener*>(&pool_.leveller())),
      events_(context.events),
      idle_(context.idle),
      is_lazy_(context.config[policy]),
      adapts_(context.config[adapts]),
      period_(context.config[period]),
      idle_after_(context.config[idle_after]),
      window_(context.config[window]),
      heating_time_(context.config[heating_time]),
      heating_energy_(context.config[heating_energy]),
      intent_{
          .cause = Cause::WearLevelling, .priority = Priority::Highest, .blame = flash_.blame_for(heating)},
      timer_(events_.add_timer(Handler::to<&HeatManager::on_timer>(this))),
      lists_(pool_.domains),
      count_(counter(heatings)) {
    idle_.on_host_idle.connect<&HeatManager::set_timer>(this);
}

bool HeatManager::wants(SegmentId id) const {
    return std::ranges::any_of(pool_.blocks_of(id), [this](BlockId block) {
        return cells_.needs_heating(block) || (bursts_.has_its_turn(block) && bursts_.is_in_crowd(block));
    });
}

void HeatManager::take(SegmentId id) {
    const DomainId domain = pool_.domain_of(id);
    if (waiting_++ == 0) period_began_ = events_.now();
    lists_[domain].push_back(id);
    if (!is_lazy_) heat_first(domain, Reason::Immediate);
    while (2 * lists_[domain].size() > pool_.spare_segments(domain)) heat_first(domain, Reason::Needed);
    set_timer();
}

bool HeatManager::hurry(DomainId domain) {
    if (lists_[domain].empty()) return false;
    heat_first(domain, Reason::Needed);
    return true;
}

void HeatManager::heat_first(DomainId domain, Reason reason) {
    const SegmentId id = lists_[domain].front();
    lists_[domain].pop_front();
    --waiting_;
    period_began_ = events_.now();
    dies_free_at_ = events_.now() + heating_time_;
    const size_t before = heatings_.size();
    heat(id);
    reasons_[static_cast<size_t>(reason)] += heatings_.size() - before;
}

void HeatManager::heat(SegmentId id) {
    OpRef heated;
    for (const BlockId block : pool_.blocks_of(id)) {
        // Its crowd is not counted again, since that may have thinned while the block was listed.
        if (!cells_.needs_heating(block) && !bursts_.has_its_turn(block)) continue;
        heatings_.push_back({events_.now() - started_, block});
        ++count_;
        heated =
            flash_.ops.join(heated, flash_.maintain(block, heating_time_, intent_,
                                                    Callback<BlockId>::to<&HeatManager::on_heated>(this)));
    }
    flash_.ops.listen(heated, OpListener::to<&HeatManager::end_heating>(this), id) ? pool_.expect_back(id)
                                                                                   : end_heating(id, {});
}

void HeatManager::end_heating(SegmentId id, const OpPath& /*path*/) {
    if (listener_ != nullptr) listener_->healed(id);
    pool_.give_back(id);
}

// It may have had to wait for its die, so its recorded time is corrected.
void HeatManager::on_heated(BlockId block) {
    flash_.array.renew(block, cells_.count_heating(block));
    const Time began = events_.now() - (flash_.is_timed() ? heating_time_ : 0);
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
    series.add("heating_list", Series::Kind::Level, [this] { return static_cast<double>(waiting_); });
}

void HeatManager::add_tables(ResultTables& tables) const {
    std::vector<int64_t> times;
    std::vector<int64_t> blocks;
    for (const auto [time, block] : heatings_) {
        times.push_back(static_cast<int64_t>(time));
        blocks.push_back(block);
    }
    tables["heatings"] = {{"time_ns", std::move(times)}, {"block", std::move(blocks)}};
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
    report["energy.heating_j"] = joules();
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
    archive("lists", fixed_size(lists_), "period_began", period_began_, "dies_free_at", dies_free_at_);
    waiting_ = 0;
    for (DomainId domain = 0; domain < lists_.size(); ++domain) {
        waiting_ += lists_[domain].size();
        for (const SegmentId id : lists_[domain])
            archive.check("a segment", [&] { return pool_.is_in(id, domain, Segment::State::InAftercare); });
    }
    if (archive.loading()) set_timer();
}

}  // namespace kilnsim

#include "idle/idle_manager.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const PolicyParam<IdlePolicy> policy{
    {.fallback = "none",
     .help =
         "The idle policy, which decides when background work runs, such as garbage collection in idle time.",
     .takes_class = true}};
const ChoiceParam<JobOrder> job_order{
    {.key = "idle.order",
     .fallback = "longest-first",
     .help = "Which of a die's background jobs runs first, by estimated cost. The jobs are its merges or, "
             "under page mapping, its planes' next victims.",
     .choices = "longest-first,shortest-first",
     .only_with = with_idle_work}};
const NumberParam restriction{
    {.key = "idle.restriction",
     .fallback = "0.1",
     .max = "1",
     .help = "Idle work stops once only this share of the log blocks, or of ftl.idle_extra_blocks, is in use "
             "(L_R in Park et al., 2014). It is rounded down to whole blocks.",
     .only_with = with_idle_work}};

}  // namespace

IdleManager::IdleManager(const Config& config, Events& events, uint64_t seed)
    : order(config[job_order]),
      ever_works(config.applies(job_order)),
      events_(events),
      policy_(policy.make(config, {config, events, seed})),
      restriction_(config[restriction]),
      timer_(events.add_timer(Handler::to<&IdleManager::open>(this))) {
    adopt(*policy_);
}

void IdleManager::add_source(JobSource& source, uint32_t domains, uint32_t dies) {
    ensure(sources_.empty() || domains == domains_, "two sources of idle work have different domains");
    sources_.push_back(&source);
    domains_ = domains;
    dies_ = std::min(domains, dies);
}

void IdleManager::host_went_idle() {
    idle_since_ = events_.now();
    on_host_idle();
    on_idle_change();
    if (!ever_works || !is_allowed_) return;
    const Time timeout = policy_->timeout();
    if (timeout == never) return events_.cancel(timer_);
    ++counters_.timeouts;
    counters_.timeout_total += static_cast<double>(timeout);
    events_.set(timer_, later(idle_since_, timeout));
}

void IdleManager::end_idle_period() {
    if (is_open()) {
        counters_.usable += events_.now() - std::max(opened_at_, counted_from_);
        usable_ += events_.now() - opened_at_;
    }
    idle_since_ = opened_at_ = never;
    events_.cancel(timer_);
}

void IdleManager::allow(bool allowed) {
    if (std::exchange(is_allowed_, allowed) == allowed || idle_since_ == never) return;
    end_idle_period();
    host_went_idle();
}

void IdleManager::open(uint32_t /*tag*/) {
    if (!is_open()) {
        opened_at_ = events_.now();
        ++counters_.periods;
        on_idle_change();
    }
    if (sources_.empty()) return;
    bool is_working = false;
    is_tick_ = true;
    for (uint32_t die = 0; die < dies_; ++die) is_working = serve(die) || is_working || is_busy(die);
    is_tick_ = false;
    if (policy_->interval() > 0 && is_working) events_.set(timer_, events_.now() + policy_->interval());
}

bool IdleManager::is_busy(uint32_t die) const {
    for (uint32_t domain = die; domain < domains_; domain += dies_) {
        for (const JobSource* source : sources_) {
            if (source->is_busy(domain)) return true;
        }
    }
    return false;
}

bool IdleManager::serve(uint32_t die) {
    const bool is_paced = policy_->interval() > 0;
    if (is_serving_ || (is_paced && !is_tick_)) return false;
    bool has_started = false;
    is_serving_ = true;  // untimed, a job ends inside `run`
    while (!is_busy(die)) {
        std::optional<Job> first;
        JobSource* owner = nullptr;
        for (uint32_t domain = die; domain < domains_; domain += dies_) {
            for (JobSource* source : sources_) {
                const std::optional<Job> job = source->offer(domain);
                if (!job || (first && (order == JobOrder::LongestFirst ? job->cost <= first->cost
                                                                       : job->cost >= first->cost)))
                    continue;
                first = job;
                owner = source;
            }
        }
        if (!first) break;
        counters_.jobs += first->is_resumed ? 0 : 1;
        has_started = true;
        owner->run(*first);
        if (is_paced) break;
    }
    is_serving_ = false;
    return has_started;
}

void IdleManager::add_series(Series& series) const {
    if (!ever_works) return;
    series.add("idle_timeout_ms", Series::Kind::Level, [this] { return 1000 * seconds(policy_->timeout()); });
}

void IdleManager::reset_statistics() {
    counters_ = {};
    counted_from_ = events_.now();
}

void IdleManager::report(Report& report) const {
    report["idle.periods"] = counters_.periods;
    report["idle.jobs"] = counters_.jobs;
    report["idle.usable_s"] = seconds(counters_.usable);
    report["idle.mean_timeout_ms"] = ratio(counters_.timeout_total, counters_.timeouts) / 1e6;
    report["idle.penalised_requests"] = counters_.penalised;
    report["idle.requests_with_extra_phase"] = counters_.with_extra_phase;
}

}  // namespace kilnsim

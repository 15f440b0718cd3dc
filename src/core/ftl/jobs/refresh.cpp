#include "ftl/jobs/rewriting.h"
#include "sim/conditions.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{"refresh.period", "0", true};

const TimeParam refresh_period{
    {.key = "refresh.period",
     .fallback = "0s",
     .max = "3650d",
     .help = "Refresh, the guard against retention errors, rewrites data once it is this old. The age is "
             "counted at 30 degrees Celsius. 0s means never.",
     .only_with = with_page_log}};
const Counter refresh_migrations{{.key = "refresh.migrations",
                                  .help = "Victims of refresh in SLC mode, which count under migration.",
                                  .only_with = chosen}};

// A patrol looks for old data now and then, and leaves what it finds to idle time. If some is left at the
// next patrol, it is forced, in rounds of one segment for each domain. The flash comes to rest between
// rounds, so the host is not starved, and a run can end.
class AgeRefresh : public RewritingJob {
public:
    explicit AgeRefresh(const Context& context)
        : RewritingJob(context, refresh_migrations),
          idle_(context.idle),
          period_(context.config[refresh_period]),
          round_(round_time(flash, pool)),
          timer_(events.add_timer(Handler::to<&AgeRefresh::on_timer>(this))),
          turns_(pool.domains) {
        flash.array.limit_ages_in_use(period_);
    }

    SegmentId nominate(DomainId domain, Occasion occasion) override {
        if (occasion == Occasion::IdleTime) return close_if_open(first_due(domain));
        Turn& turn = turns_[domain];
        if (!std::exchange(turn.has_come, false)) return none;
        return turn.victim = close_if_open(first_due(domain));
    }
    Cause cause() const override { return Cause::Refresh; }
    bool needs_idle_time(DomainId domain) const override { return has_queued(domain); }

    // The clock and the cells may have changed with the window: the device was aged, loaded or mounted.
    void reset_statistics() override {
        std::ranges::fill(turns_, Turn{});
        has_patrolled_ = false;
        began_ = flash.array.retention.stamp(events.now());
        events.set(timer_, next_patrol_ = events.now());
    }
    void report(Report& report) const override {
        uint64_t valid = 0;
        for (DomainId domain = 0; domain < pool.domains; ++domain) valid += pool.domain(domain).valid;
        const double periods = flash.array.retention.age(began_, events.now()) / static_cast<double>(period_);
        report["refresh.periods"] = periods;
        report["refresh.units_at_most"] = nearest(std::min(periods * static_cast<double>(valid), 1e18));
    }
    std::string why_out_of_balance(const Report& report) const override {
        if (std::get<double>(report.at("refresh.periods")) >= 1) return {};
        const auto units = [&](const char* key) {
            return static_cast<double>(std::get<uint64_t>(report.at(key)));
        };
        const double unseen = (units("refresh.units_at_most") - units("refresh.units_moved")) *
                              flash.geometry.unit_size /
                              static_cast<double>(FlashCounters::sum(flash.counters.bytes_programmed));
        if (!(unseen > tolerated_imbalance)) return {};
        return concat("refresh is not in balance: in the long run it may add ", nearest(100 * unseen),
                      "% to what this run programmed. Set nand.time_in_use, and run it for longer");
    }
    void serialize(Archive& archive) override { archive("found_at", found_at_); }

private:
    static constexpr double patrols_in_a_period = 256;

    struct Turn {
        bool has_come = false;
        SegmentId victim = none;
    };

    // Twice what the dies need to copy a segment of each domain.
    static Time round_time(const Flash& flash, const SegmentPool& pool) {
        const Geometry& geometry = flash.geometry;
        const Time block = geometry.programs_per_block * flash.costs.copy_estimate + flash.costs.erase.time;
        constexpr Time least = 1'000'000;
        return std::max(least, 2 * block * pool.domains * pool.blocks_per_segment / geometry.dies);
    }

    bool is_due(BlockId block) const override {
        return flash.array.age(block, events.now()) >= static_cast<double>(period_);
    }

    void on_timer(uint32_t /*tag*/) {
        const Time now = events.now();
        const Time interval = std::max(
            round_, flash.array.retention.time_to_age(static_cast<double>(period_) / patrols_in_a_period));
        if (now >= next_patrol_) {
            if (has_patrolled_ && !has_due_segments()) found_at_ = never;
            has_patrolled_ = true;
            find_due_segments();
            next_patrol_ = later(now, interval);
        }
        found_at_ = has_due_segments() ? std::min(found_at_, now) : never;
        const bool is_forced = found_at_ != never && (!idle_.ever_works || now - found_at_ >= interval);
        if (is_forced) begin_round();
        if (found_at_ != never) idle_.look_for_work();
        events.set(timer_, is_forced ? now + round_ : next_patrol_);
    }

    void begin_round() {
        const auto is_moving = [this](const Turn& turn) {
            return turn.victim != none && (pool[turn.victim].state == Segment::State::Cleaning ||
                                           pool[turn.victim].state == Segment::State::Erasing);
        };
        const bool is_under_way = std::ranges::any_of(turns_, is_moving);
        for (DomainId domain = 0; domain < pool.domains; ++domain) {
            if (!is_under_way) turns_[domain] = {.has_come = first_due(domain) != none};
            if (turns_[domain].has_come || is_moving(turns_[domain])) wake(domain);
        }
    }

    IdleManager& idle_;
    Time period_, round_;
    TimerId timer_;
    std::vector<Turn> turns_;
    int64_t began_ = 0;  // the window, by the retention clock
    Time next_patrol_ = 0;
    bool has_patrolled_ = false;  // in this window, so that empty queues mean that all is done
    Time found_at_ = never;       // since when old data has been waiting
};

const Attach<BackgroundJob, AgeRefresh> attached{"age_refresh", chosen};

}  // namespace
}  // namespace kilnsim

#pragma once

#include "ftl/jobs/pacing.h"
#include "ftl/jobs/slc_migration.h"
#include "ftl/page_table.h"
#include "idle/idle_manager.h"

namespace kilnsim {

// Garbage collection: wins back room, a few programs at a time in each domain, in step with the host, on
// demand or in idle time. A domain has one victim at a time, so the background jobs' segments are emptied
// here too.
class Cleaner final : public JobSource, public Stage {
public:
    Signal<Unit> on_moved;
    Signal<> on_victim_emptied;
    Signal<> on_paced_step;  // that leaves its victim unfinished
    Signal<> on_blocks_lost;

    struct Options {
        bool copy_back = false;
        uint32_t held_segments = 0;     // the most that checkpoints keep from it in a domain
        bool may_be_overfull = false;   // a mount may find more in a domain than it would have been given
        bool shares_planes = true;      // among all the host's addresses
        uint32_t most_segments = none;  // of a domain that the log fills, where zones have the others
    };

    // In place of its own levels, for the domains that obey. An empty one gives them all back.
    struct Order {
        struct Part {
            bool obeys = false;
            uint32_t slc_segments = none;  // that may stay in SLC mode
        };

        double level = 0,
               units = 0;  // no domain goes past this room, and together they win no more than this
        std::vector<Part> domains;
    };

    // Since the statistics were reset, wear levelling aside.
    struct Effort {
        FlashCounters work;
        double units_won = 0;
        bool used_idle_time = false;
    };

    Cleaner(const SegmentPool::Context& context, Log& log, PageTable& table, Options options);

    // Call when a domain's room has shrunk.
    void check(DomainId domain) { has_work(domain) ? pump(domain) : idle_.poke(domain); }
    bool has_nothing_to_do(DomainId domain) const {  // so that no check changes anything
        return !has_work(domain) && !idle_.is_open() && overfull_.empty();
    }
    void check_gathering(DomainId domain) {  // the same, in the middle of a program
        if (!is_paced() || log_.lacks_segment(domain)) check(domain);
    }
    bool ignores_gathering(DomainId domain) const {
        return is_paced() && overfull_.empty() && !log_.lacks_segment(domain);
    }
    void check_all();
    void check_overfull() {
        if (!overfull_.empty()) check_those_overfull();
    }
    bool is_short(DomainId domain, uint32_t wanted_segments) const {
        const Domain& state = log_.pool.domain(domain);
        const uint64_t segments = uint64_t{state.free} + state.erasing;
        if (segments >= wanted_segments) return false;
        if (trigger_ == Trigger::Blocks || segments <= log_.reserve) return true;
        return log_.open_native_units(domain) < (wanted_segments - segments) * log_.pool.units_per_segment;
    }

    // In units. A victim counts as far as it has been emptied, and the rest of a table's quota does not.
    [[gnu::flatten, gnu::noinline]] double room(DomainId domain) const;
    double valid_share_of_victim(DomainId domain) const;  // the present one as it was chosen, or the last
    bool is_paced() const { return trigger_ == Trigger::Paced; }
    // Whether the host may begin a program.
    bool admits(DomainId domain) const {
        return tasks_[domain].programs_in_flight == 0 || !is_paced() || pacing_.admits(domain, room(domain));
    }

    // For a fixed buffer in SLC mode.
    void allow_idle_migration(bool allowed);
    void hibernate();  // it is flushed until the host returns, whatever the idle policy says
    bool may_empty_buffer() const { return migration_->is_allowed || is_hibernating(); }
    bool is_emptying_buffer(DomainId domain) const {
        return tasks_[domain].victim != none && log_.is_in_fixed_buffer(tasks_[domain].victim);
    }
    bool erase_stale_slc(DomainId domain);  // one segment, beside any victim. False if none is wholly stale
    void wake_at_next_check(DomainId domain) { tasks_[domain].is_woken = true; }
    bool can_spare_segment(DomainId domain) const;

    // For the log's `homes`.
    void erase_home(SegmentId id);  // that has no valid data, unless it is being moved
    void count_migration() { ++tallies_[static_cast<size_t>(Cause::Migration)][0].units_moved; }

    void add_job(std::string_view name, std::unique_ptr<BackgroundJob> job) {
        jobs_.add(name, std::move(job));
    }
    void obey(Order order) { order_ = std::move(order); }
    bool has_work_ordered() const;
    bool has_slc_beyond(DomainId domain, uint32_t segments) const;
    bool has_slc_to_migrate(DomainId domain) const;  // that idle time would take
    void rest();                                     // with the flash untimed
    void forget_pages_read();
    const Effort& cleaning_effort() const { return efforts_[0]; }
    const Effort& fixed_buffer_effort() const { return efforts_[1]; }

    // The most valid units with which a domain can always reach its threshold.
    uint64_t capacity(DomainId domain) const {
        return std::max(log_.pool.domain(domain).good_units, unusable_units_) - unusable_units_;
    }
    uint64_t capacity_beside_buffer(DomainId domain) const;  // less what that has borrowed
    bool is_stuck() const { return stuck_; }

    bool is_busy(DomainId domain) const override {
        return tasks_[domain].programs_in_flight > 0 || log_.pool.domain(domain).erasing > 0;
    }
    std::optional<Job> offer(DomainId domain) override;
    void run(const Job& job) override;

    void reset_statistics() override {
        tallies_ = {};
        efforts_ = {};
    }
    void report(Report& report) const override;
    void serialize(Archive& archive) override;

    const uint32_t threshold, idle_target;
    const uint32_t unusable_segments;  // of each domain: free, open or set aside
    const double level, idle_level;    // the room that it keeps in each domain, and makes in idle time
    const double slack;                // how far the host may run ahead

    enum class Trigger : uint8_t { Blocks, Pages, Paced };

private:
    enum class Reason : uint8_t {
        Demand,
        Idle,
        Upkeep
    };  // upkeep runs to its end, and is not expected to win room
    using Occasion = BackgroundJob::Occasion;

    struct Nomination {
        SegmentId victim = none;
        uint32_t job = none;  // or it is garbage collection's own
    };

    struct Task {
        SegmentId victim = none;
        Reason reason = Reason::Demand;
        uint32_t job = none;
        Cause cause = Cause::Cleaning;
        bool is_woken = false;
        Address cursor = 0;
        Address homing = 0;     // the victim's units before this one cannot go home
        uint32_t position = 0;  // in a superblock: its programs before this one hold nothing valid
        uint32_t valid_at_start = 0, programs_in_flight = 0;
        bool has_turn = false;  // for one step of a paced migration
        // A page is read once, even if its units go into two programs.
        Address read_until = 0;
        std::vector<std::pair<Address, Source>> in_hand;

        void serialize(Archive& archive);
    };

    struct Tally {
        uint64_t victims = 0, units_moved = 0;
    };

    Tally& tally_of(const Task& task) {
        return tallies_[static_cast<size_t>(task.cause)][task.reason == Reason::Idle ? 1 : 0];
    }
    // To the room. A fixed buffer takes its own back, and so does a table within its quota.
    bool gives_its_segment(SegmentId victim) const {
        return !log_.stays_in_buffer(victim) && !(is_paced() && log_.holds_table(victim));
    }
    [[gnu::noinline]] void check_those_overfull();
    SegmentId native_victim(DomainId domain);
    SegmentId choose_victim(DomainId domain);
    Nomination ask_jobs(DomainId domain, Occasion occasion);
    void wake(DomainId domain);
    bool goes_in_steps(const Task& task) const {
        return task.reason == Reason::Idle && idle_.interval() > 0 && !is_hibernating() &&
               log_.pool.mode(task.victim) == CellMode::Slc;
    }
    bool is_emptying_slc(DomainId domain) const {
        return tasks_[domain].victim != none && log_.pool.mode(tasks_[domain].victim) == CellMode::Slc;
    }
    bool is_hibernating() const { return asleep_since_ != never && asleep_since_ == idle_.idle_since(); }
    bool flushes_asleep(DomainId domain) const { return is_hibernating() && has_slc_beyond(domain, 0); }

    uint32_t valid_in(SegmentId id) const { return log_.pool[id].used - log_.pool[id].lost; }
    bool is_ordered(DomainId domain) const { return !order_.domains.empty() && order_.domains[domain].obeys; }
    bool wins_room(const Task& task) const;
    bool is_due(DomainId domain) const;
    bool has_work(DomainId domain) const {
        return is_due(domain) || tasks_[domain].is_woken || flushes_asleep(domain);
    }
    bool wants_idle_room(DomainId domain) const {
        return is_paced() ? room(domain) < idle_level : is_short(domain, idle_target);
    }
    // `has` is the domain's room.
    double idle_room_wanted(DomainId domain, double has) const;
    double room_wanted(DomainId domain, double has) const;
    uint32_t programs_wanted(DomainId domain, double has) const;
    Priority priority_in(DomainId domain, double has) const;
    bool copy(DomainId domain, Intent intent, uint32_t programs, double has);
    [[gnu::noinline]] void read_rest_of_page(Task& task, Address last, Intent intent);
    Address add_copy(Task& task, ProgramId program, Intent intent);

    [[gnu::noinline]] void pump(DomainId domain);
    [[gnu::flatten, gnu::noinline]] void work(DomainId domain);
    [[gnu::noinline]] bool find_room(DomainId domain);
    [[gnu::noinline]] bool begin(DomainId domain);
    void begin(Task& task, Nomination nomination, Reason reason);
    bool copy_some(DomainId domain, Intent intent, uint32_t programs);
    [[gnu::noinline]] Frontier* open_for_copy(DomainId domain, Frontier& usual, bool is_sorted,
                                              Intent intent);
    [[gnu::noinline]] bool copy_unit(DomainId domain, Frontier& at, Intent intent);
    bool finish_copy(DomainId domain, Frontier& at, Address target);
    uint32_t programs_in_run(const Task& task, const Frontier& at, uint32_t wanted) const;
    void copy_run(DomainId domain, Frontier& at, Intent intent, uint32_t programs);
    void take_from_hand(Task& task, std::span<const Address> origins);
    void program_copies(DomainId domain, Frontier& at, Intent intent, std::span<const Address> origins,
                        std::span<const Unit> owners, std::span<Source> in_hand);

    bool goes_by_rows() const { return log_.pool.blocks_per_segment > 1; }
    [[gnu::flatten, gnu::noinline]] bool copy_rows(DomainId domain, Intent intent, uint32_t programs);
    void find_next_unit(Task& task) const;
    void list_row(const Task& task, uint32_t units);
    OpRef read_row(Task& task, Intent intent);
    Frontier* frontier_for_program(Frontier& usual, bool is_sorted, size_t first);

    [[gnu::noinline]] bool send_home(DomainId domain, Intent intent, uint32_t programs);
    void end_moving_home(DomainId domain);

    void erase_stale(SegmentId id, Cause cause);
    [[gnu::noinline]] void erase_victim(DomainId domain, Intent intent);
    [[gnu::noinline]] void go_on_after(DomainId domain, SegmentId victim, uint32_t lost_before);
    void watch(DomainId domain, OpRef program);
    void on_program_finished(DomainId domain, const OpPath& path);

    Flash& flash_;
    Log& log_;
    PageTable& table_;
    IdleManager& idle_;
    Trigger trigger_;
    Pacing pacing_;
    Order order_;
    bool copy_back_, may_be_overfull_;
    Priority priority_;
    uint32_t urgent_below_, window_;
    uint64_t unusable_units_;
    std::vector<Task> tasks_;
    bool stuck_ = false, is_resting_ = false;
    bool is_mounting_ = flash_.array.has_lost_power;  // until `check_all`
    Time asleep_since_ = never;  // the start of the last idle period that led to hibernation
    std::vector<DomainId> overfull_;
    Attached<BackgroundJob> jobs_;
    SlcMigrationJob* migration_;
    std::vector<Address> origins_;  // of a run or a row
    std::vector<Unit> owners_;
    std::vector<Source> in_hand_;
    std::array<std::array<Tally, 2>, cause_names.size()> tallies_{};  // by cause: on demand, and in idle time
    std::array<Effort, 2> efforts_{};
};

}  // namespace kilnsim

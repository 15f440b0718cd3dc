#pragma once

#include "ftl/page/log.h"
#include "ftl/page_table.h"
#include "idle/idle_manager.h"

namespace kilnsim {

// Wins back room, a few programs at a time in each domain: on demand, in idle time, and for wear levelling. A
// segment in SLC mode is emptied in the same way, and that is called migration.
class Cleaner : public JobSource, Pinned {
public:
    Callback<Unit> on_moved;
    Callback<> on_victim_emptied;
    Callback<> on_blocks_lost;

    struct Options {
        bool copy_back = false;
        uint32_t held_segments = 0;    // the most that checkpoints keep from it in a domain
        bool may_be_overfull = false;  // a mount may find more in a domain than it would have been given
    };

    Cleaner(const Config& config, Flash& flash, Log& log, PageTable& table, IdleManager& idle,
            Options options);

    // Call when a domain's room has shrunk.
    void check(DomainId domain) { is_short(domain, threshold) ? pump(domain) : idle_.poke(domain); }
    void check_all();
    void allow_idle_migration(bool allowed);
    void check_overfull() {
        if (!overfull_.empty()) [[unlikely]] {
            for (const DomainId domain : std::exchange(overfull_, {})) check(domain);
        }
    }
    bool is_short(DomainId domain, uint32_t wanted_segments) const {
        const Domain& state = log_.pool.domain(domain);
        const uint64_t segments = uint64_t{state.free} + state.erasing;
        if (segments >= wanted_segments) return false;
        if (!counts_open_blocks_ || segments <= log_.reserve) return true;
        return log_.open_native_units(domain) < (wanted_segments - segments) * log_.pool.units_per_segment;
    }

    // The most valid units with which a domain can always reach its threshold.
    uint64_t capacity(DomainId domain) const {
        return std::max(log_.pool.domain(domain).good_units, unusable_units_) - unusable_units_;
    }
    bool is_stuck() const { return stuck_; }

    bool is_busy(DomainId domain) const override {
        return tasks_[domain].programs_in_flight > 0 || log_.pool.domain(domain).erasing > 0;
    }
    std::optional<Job> offer(DomainId domain) override;
    void run(const Job& job) override;

    void reset_statistics() { counters_ = {}; }
    void report(Report& report) const;
    void serialize(Archive& archive) { archive(tasks_, stuck_, overfull_); }

    const uint32_t threshold, idle_target;
    const uint32_t unusable_segments;  // of each domain: free, open or set aside

private:
    enum class Reason : uint8_t { Demand, Idle, Levelling };

    struct Task {
        SegmentId victim = none;
        Reason reason = Reason::Demand;
        Address cursor = 0;
        uint32_t programs_in_flight = 0;
        bool has_turn = false;  // for one step of a paced migration

        void serialize(Archive& archive) { archive(victim, reason, cursor); }
    };

    struct Counters {
        std::array<uint64_t, 3> victims{}, units_moved{};  // by Reason
    };

    Counters& counters_of(const Task& task) {
        return counters_[static_cast<size_t>(log_.pool.mode(task.victim))];
    }
    SegmentId choose_victim(DomainId domain);
    SegmentId nearly_stale(DomainId domain);
    bool goes_in_steps(const Task& task) const {
        return task.reason == Reason::Idle && idle_.interval() > 0 &&
               log_.pool.mode(task.victim) == CellMode::Slc;
    }

    void pump(DomainId domain);
    void work(DomainId domain);
    bool find_room(DomainId domain);
    Priority priority_in(DomainId domain) const;
    bool begin(DomainId domain);
    void begin(Task& task, SegmentId victim, Reason reason);
    bool copy_some(DomainId domain, Intent intent);
    bool copy_all(DomainId domain, Intent intent);
    void finish(DomainId domain, Intent intent);
    void watch(DomainId domain, OpRef program);
    void on_program_finished(DomainId domain, const OpPath& path);

    Flash& flash_;
    Log& log_;
    PageTable& table_;
    IdleManager& idle_;
    bool counts_open_blocks_, copy_back_, may_be_overfull_, migrates_when_idle_;
    Priority priority_;
    uint32_t urgent_below_, window_;
    uint64_t unusable_units_;
    std::vector<Task> tasks_;
    bool stuck_ = false;
    std::vector<DomainId> overfull_;
    std::array<Counters, 2> counters_{};  // by the victim's CellMode
};

}  // namespace kilnsim

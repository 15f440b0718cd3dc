#include "ftl/page/cleaner.h"

#include <cmath>

#include "ftl/jobs/wear_levelling.h"
#include "nand/recorder.h"
#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam threshold_blocks{{.key = "ftl.cleaning_threshold",
                                   .fallback = "4",
                                   .min = "2",
                                   .max = "1_000_000_000",
                                   .help = "The garbage collection (GC) threshold, in blocks: GC runs in a "
                                           "plane while the plane has less free space than this.",
                                   .only_with = with_page_log,
                                   .shapes_state = true}};
const ChoiceParam<Cleaner::Trigger> trigger{
    {.key = "ftl.cleaning_trigger",
     .fallback = "paced",
     .help = "How garbage collection (GC) is triggered. With paced, it copies a few pages for each of the "
             "host's programs. Otherwise it collects a whole victim on demand, once the free blocks (blocks) "
             "or the free pages, with those of open blocks (pages), run short.",
     .choices = "blocks,pages,paced",
     .only_with = with_page_log}};
const CountParam idle_blocks{{.key = "ftl.idle_extra_blocks",
                              .fallback = "2",
                              .max = "1_000_000_000",
                              .help = "Background garbage collection (GC), in idle time, frees this many "
                                      "blocks in each plane beyond ftl.cleaning_threshold.",
                              .only_with = with_idle_work,
                              .also_with = with_page_log}};
const ChoiceParam<size_t> cleaning_priority{
    {.key = "ftl.cleaning_priority",
     .fallback = "equal",
     .help = "The priority of garbage collection (GC) at a die: after all host work until writes have to "
             "wait for it (low), in line with the host's programs (equal), or before all host work (high).",
     .choices = "low,equal,high",
     .only_with = with_page_log}};
const CountParam urgent_blocks{{.key = "ftl.urgent_cleaning_blocks",
                                .fallback = "0",
                                .max = "1_000_000_000",
                                .help = "Garbage collection (GC) becomes urgent, and goes before all host "
                                        "work, in a plane that has fewer erased blocks than this.",
                                .only_with = {"ftl.cleaning_priority", "high", true}}};

constexpr std::array priorities{Priority::Lowest, Priority::Medium, Priority::Highest};

// Paced, open segments count as room, and the threshold allows for two. With one more for each of the others,
// a frontier that needs a segment finds one, however empty those are.
uint32_t segments_kept(const Config& config, const Log& log) {
    const bool is_paced = config[trigger] == Cleaner::Trigger::Paced;
    return config[threshold_blocks] + (is_paced ? std::max(log.slots_that_take_room, 2U) - 2 : 0);
}

}  // namespace

Cleaner::Cleaner(const SegmentPool::Context& context, Log& log, PageTable& table, Options options)
    : threshold(context.config[threshold_blocks]),
      idle_target(threshold +
                  (context.idle.ever_works
                       ? context.config[idle_blocks] - context.idle.left_in_use(context.config[idle_blocks])
                       : 0)),
      unusable_segments(idle_target - 1 + log.slots + options.held_segments + log.pool.set_aside.for_mount +
                        (log.borrows_for_buffer() ? 0 : log.pool.set_aside.for_slc)),
      level(static_cast<double>(segments_kept(context.config, log)) * log.pool.units_per_segment),
      idle_level(level + static_cast<double>(idle_target - threshold) * log.pool.units_per_segment),
      slack((log.pool.domains > 1 ? 4.0 : 2.0) * log.pool.blocks_per_segment *
            context.flash.geometry.units_per_program),
      flash_(context.flash),
      log_(log),
      table_(table),
      idle_(context.idle),
      trigger_(context.config[trigger]),
      pacing_(log.pool.domains, level, slack, options.shares_planes),
      copy_back_(options.copy_back),
      may_be_overfull_(options.may_be_overfull),
      priority_(priorities.at(context.config[cleaning_priority])),
      urgent_below_(context.config[urgent_blocks]),
      window_(log.pool.blocks_per_segment + 1),  // one more row may begin while one is under way
      // Each closed segment may also have stale units that padding would use up again.
      unusable_units_(uint64_t{unusable_segments} * log.pool.units_per_segment +
                      uint64_t{std::min(log.pool.segments_per_domain, options.most_segments)} *
                          (flash_.geometry.units_per_program - 1) +
                      1),
      tasks_(log.pool.domains) {
    if (threshold <= log.reserve) {
        refuse("ftl.cleaning_threshold is ", threshold, ": make it more than ftl.reserve_blocks (",
               log.reserve, ")");
    }
    if (copy_back_ && log.pool.blocks_per_segment > 1) {
        refuse("ftl.copy_back stays within a plane, and superblocks do not: choose another ftl.allocation");
    }
    if (log.pool.blocks_per_segment > 1 && log.reserve < 2 && flash_.array.has_factory_bad_blocks()) {
        refuse(
            "a superblock with bad blocks may not hold another's data: set ftl.reserve_blocks to at least 2");
    }
    log.pool.on_erased.connect<&Cleaner::pump>(this);
    log.pool.spare_segments = [this](DomainId domain) {
        const uint64_t units = capacity_beside_buffer(domain);
        return (units - std::min(units, log_.pool.domain(domain).valid)) / log_.pool.units_per_segment;
    };
    idle_.add_source(*this, log.pool.domains, flash_.geometry.dies);

    auto migration = std::make_unique<SlcMigrationJob>(log);
    migration_ = migration.get();
    jobs_.add("wear_levelling", std::make_unique<WearLevellingJob>(log.pool));
    jobs_.add("slc_migration", std::move(migration));
    jobs_.make_all(context.config, {context.config, log, flash_, context.events, idle_,
                                    Callback<DomainId>::to<&Cleaner::wake>(this), context.seed});
    adopt(jobs_);
}

double Cleaner::room(DomainId domain) const {
    const Task& task = tasks_[domain];
    double segments = 0;
    if (log_.tables.quota > 0 && is_paced())
        segments -= std::max(0.0, log_.tables.quota - log_.segments_of_table(domain));
    if (task.victim != none && task.valid_at_start > 0 && gives_its_segment(task.victim))
        segments += 1 - ratio(valid_in(task.victim), task.valid_at_start);
    return log_.room(domain) + segments * log_.pool.units_per_segment;
}

uint64_t Cleaner::capacity_beside_buffer(DomainId domain) const {
    const uint64_t borrowed =
        log_.borrows_for_buffer() ? uint64_t{log_.pool.slc_quota(domain)} * log_.pool.units_per_segment : 0;
    return std::max(capacity(domain), borrowed) - borrowed;
}

bool Cleaner::can_spare_segment(DomainId domain) const {
    return log_.pool.domain(domain).free > threshold &&
           (!is_paced() || room(domain) >= level + log_.pool.units_per_segment);
}

double Cleaner::valid_share_of_victim(DomainId domain) const {
    return ratio(tasks_[domain].valid_at_start, log_.pool.units_per_segment + 1);
}

bool Cleaner::wins_room(const Task& task) const {
    return task.reason != Reason::Upkeep && gives_its_segment(task.victim);
}

bool Cleaner::has_slc_beyond(DomainId domain, uint32_t segments) const {
    if (log_.pool.domain(domain).in_slc_mode <= segments) return false;
    return log_.slc.first(domain, true) != none || is_emptying_slc(domain);
}

bool Cleaner::has_slc_to_migrate(DomainId domain) const {
    return log_.slc.first(domain, log_.modes.fixed_slc_bytes > 0) != none || is_emptying_slc(domain);
}

bool Cleaner::is_due(DomainId domain) const {
    if (is_resting_) return wants_idle_room(domain) || log_.lacks_segment(domain);
    if (is_ordered(domain)) {
        return log_.lacks_segment(domain) || has_slc_beyond(domain, order_.domains[domain].slc_segments) ||
               (order_.units > 0 && room(domain) < order_.level);
    }
    return is_paced() ? log_.lacks_segment(domain) || room(domain) < level : is_short(domain, threshold);
}

bool Cleaner::has_work_ordered() const {
    return std::ranges::any_of(std::views::iota(0U, log_.pool.domains), [this](DomainId domain) {
        return (tasks_[domain].programs_in_flight > 0 || log_.pool.domain(domain).erasing > 0) &&
               is_due(domain);
    });
}

void Cleaner::rest() {
    is_resting_ = true;
    check_all();
    is_resting_ = false;
}

Cleaner::Nomination Cleaner::ask_jobs(DomainId domain, Occasion occasion) {
    for (uint32_t job = 0; job < jobs_.size(); ++job) {
        const SegmentId id = jobs_[job].nominate(domain, occasion);
        if (id == none) continue;
        if (id >= log_.pool.segments() || log_.pool.domain_of(id) != domain || !log_.can_be_emptied(id))
            jobs_[job].breach("`nominate` gave a segment that is not a closed one of the domain");
        return {id, job};
    }
    return {};
}

void Cleaner::wake(DomainId domain) {
    tasks_.at(domain).is_woken = true;
    if (!is_mounting_) pump(domain);
}

// A job that the host's return has cut short comes first.
std::optional<Job> Cleaner::offer(DomainId domain) {
    SegmentId victim = tasks_[domain].victim;
    if (victim != none && idle_room_wanted(domain, room(domain)) <= 0) return std::nullopt;
    const bool takes_slc = migration_->is_allowed || log_.has_outgrown_buffer(domain);
    if (!takes_slc && log_.modes.upkeep && is_emptying_buffer(domain) && !wants_idle_room(domain))
        return std::nullopt;
    if (victim == none && wants_idle_room(domain))
        victim = takes_slc ? choose_victim(domain) : native_victim(domain);
    const Nomination nomination = victim == none ? ask_jobs(domain, Occasion::IdleTime) : Nomination{victim};
    victim = nomination.victim;
    if (victim == none || stuck_) return std::nullopt;
    const uint64_t programs =
        divide_up(log_.pool[victim].used - log_.pool[victim].lost, flash_.geometry.units_per_program);
    return Job{domain, victim, programs * flash_.costs.copy_estimate + flash_.costs.erase.time,
               tasks_[domain].victim != none, nomination.job};
}

void Cleaner::run(const Job& job) {
    if (tasks_[job.domain].victim == none) begin(tasks_[job.domain], {job.target, job.kind}, Reason::Idle);
    if (is_paced() && tasks_[job.domain].reason == Reason::Demand) tasks_[job.domain].reason = Reason::Idle;
    tasks_[job.domain].has_turn = true;
    work(job.domain);
}

void Cleaner::check_all() {
    is_mounting_ = false;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) check(domain);
}

void Cleaner::check_those_overfull() {
    for (const DomainId domain : std::exchange(overfull_, {})) check(domain);
}

void Cleaner::allow_idle_migration(bool allowed) {
    if (std::exchange(migration_->is_allowed, allowed) != allowed && allowed) idle_.look_for_work();
}

void Cleaner::hibernate() {
    asleep_since_ = idle_.idle_since();
    if (is_hibernating()) check_all();
}

SegmentId Cleaner::native_victim(DomainId domain) {
    const SegmentId table = log_.tables.stalest(domain);
    if (table != none && is_paced() && log_.segments_of_table(domain) > log_.tables.quota - 1) return table;
    const SegmentId data = log_.pick_victim(domain);
    if (table == none || data == none) return std::min(table, data);
    return !is_paced() && log_.pool[table].used < log_.pool[data].used ? table : data;
}

// For a domain that is short of room. Emptying a fixed buffer wins none unless that has shrunk, so it comes
// last.
SegmentId Cleaner::choose_victim(DomainId domain) {
    const SegmentId native = native_victim(domain);
    const SegmentId slc = log_.slc.first(domain, true);
    if (native == none || slc == none) return std::min(native, slc);
    return log_.stays_in_buffer(slc) || log_.pool[native].used < log_.pool[slc].used ? native : slc;
}

void Cleaner::pump(DomainId domain) {
    work(domain);
    if (is_paced()) pacing_.note_room(domain, room(domain), tasks_[domain].programs_in_flight > 0);
    idle_.poke(domain);
}

// Paced, idle time stops at its level in the middle of a victim, unless that stands in the way of other work.
double Cleaner::idle_room_wanted(DomainId domain, double has) const {
    const Task& task = tasks_[domain];
    if (!is_paced() || !wins_room(task) || task.cause != Cause::Cleaning || valid_in(task.victim) == 0)
        return unlimited;
    if (flushes_asleep(domain)) return unlimited;
    for (const auto& job : jobs_) {
        if (job->needs_idle_time(domain)) return unlimited;
    }
    return idle_level - has;
}

// From the domain's victim, before the work stops for now.
double Cleaner::room_wanted(DomainId domain, double has) const {
    const Task& task = tasks_[domain];
    if (log_.lacks_segment(domain) || valid_in(task.victim) == 0) return unlimited;
    if (is_ordered(domain)) {
        if (has_slc_beyond(domain, order_.domains[domain].slc_segments)) return unlimited;
        return std::min(order_.units, order_.level - has);
    }
    if (!is_paced()) return unlimited;
    if (is_resting_ || task.reason == Reason::Idle) return idle_room_wanted(domain, has);
    // Where the two share a block, copies wait for the host's program, so as not to scatter its data.
    if (log_.frontier_for_copies(task.victim).is_gathering_new_data() && !idle_.is_open()) return 0;
    if (task.reason == Reason::Upkeep || task.is_woken) return unlimited;  // or the job would wait for it
    const double wanted = level - has;
    // Untimed nothing waits, and stretches of a single page would take twice as long to simulate.
    const double least = flash_.is_timed() ? 0 : std::min(8.0, log_.pool.units_per_segment / 8.0);
    return wanted > 0 ? std::max(wanted, least) : 0;
}

uint32_t Cleaner::programs_wanted(DomainId domain, double has) const {
    const double wanted = room_wanted(domain, has);
    if (wanted <= 0) return 0;
    const Task& task = tasks_[domain];
    if (wanted == unlimited || !wins_room(task)) return none;
    const double won_by_program =
        (ratio(log_.pool.units_per_segment, task.valid_at_start) - 1) * flash_.geometry.units_per_program;
    return static_cast<uint32_t>(std::min<double>(none, std::ceil(wanted / won_by_program)));
}

void Cleaner::work(DomainId domain) {
    Task& task = tasks_[domain];
    while (!stuck_ && task.programs_in_flight < window_ && (task.victim != none || begin(domain))) {
        const bool has_turn = std::exchange(task.has_turn, false) || !goes_in_steps(task);
        if (flushes_asleep(domain)) {
            if (task.reason == Reason::Demand) task.reason = Reason::Idle;
        } else if (task.reason == Reason::Idle && !(idle_.is_open() && has_turn)) {
            if (!is_due(domain) && !task.is_woken) return;
            task.reason = task.cause < Cause::Refresh ? Reason::Demand : Reason::Upkeep;
        }
        const double has = room(domain);
        const uint32_t programs = programs_wanted(domain, has);
        if (programs == 0) return;
        const Background blame = task.job == none ? Background::None : jobs_[task.job].blame();
        const SegmentId victim = task.victim;
        const uint32_t lost_before = log_.pool[victim].lost;
        const uint32_t valid_before = valid_in(victim);
        const Recorder::JobScope job(flash_.ops, victim * log_.pool.blocks_per_segment);
        if (copy(domain, {task.cause, priority_in(domain, has), task.reason == Reason::Idle, blame}, programs,
                 has)) {
            go_on_after(domain, victim, lost_before);
            continue;
        }
        if (is_paced()) on_paced_step();
        // The end of a program or an erase calls again. Untimed there is none, so it goes on.
        if (task.programs_in_flight > 0 || valid_in(victim) == valid_before) return;
    }
}

// One stretch of work, with the erase if it empties the victim, and then true.
bool Cleaner::copy(DomainId domain, Intent intent, uint32_t programs, double has) {
    Task& task = tasks_[domain];
    const FlashCounters before = flash_.counters;
    const uint32_t valid_before = valid_in(task.victim);
    const bool is_gainful = wins_room(task);
    const bool is_migration = log_.stays_in_buffer(task.victim);
    // The table's victims only win back what the table took.
    const bool wins_for_host = !log_.holds_table(task.victim);
    const bool is_effort = task.reason != Reason::Upkeep && task.cause < Cause::OtherJob;

    log_.note_copying(task.victim, task.cause);
    flash_.begin_batch();
    const bool emptied =
        (log_.homes == nullptr || send_home(domain, intent, programs)) &&
        (goes_by_rows() ? copy_rows(domain, intent, programs) : copy_some(domain, intent, programs));
    flash_.begin_batch();
    const auto copied = static_cast<double>(valid_before - valid_in(task.victim));
    if (emptied) erase_victim(domain, intent);

    const double room_after = room(domain);
    const double gain = is_migration ? -copied : room_after - has;
    is_gainful ? pacing_.note_gain(domain, room_after, gain)
               : pacing_.note_other_work(domain, room_after, gain, copied);
    if (is_ordered(domain)) order_.units -= gain;
    if (is_effort) {
        Effort& effort = efforts_[is_migration ? 1 : 0];
        effort.work.add_difference(flash_.counters, before);
        effort.units_won += wins_for_host ? gain : 0;
        effort.used_idle_time = effort.used_idle_time || intent.in_idle_time;
    }
    return emptied;
}

Priority Cleaner::priority_in(DomainId domain, double has) const {
    const uint32_t erased = log_.pool.domain(domain).free;
    if (erased < urgent_below_) return Priority::Highest;
    const bool writes_wait =
        is_paced() ? has < level - slack / 2 || log_.lacks_segment(domain) : erased <= log_.reserve;
    return writes_wait ? std::max(priority_, Priority::Medium) : priority_;
}

bool Cleaner::begin(DomainId domain) {
    while (is_due(domain)) {
        const bool migrates =
            is_ordered(domain) && has_slc_beyond(domain, order_.domains[domain].slc_segments);
        if (const SegmentId victim = migrates ? log_.slc.first(domain, true) : choose_victim(domain);
            victim != none) {
            begin(tasks_[domain], {victim}, Reason::Demand);
            return true;
        }
        if (!is_short(domain, threshold)) break;  // the spare provides for the threshold, and no more
        if (may_be_overfull_ && log_.pool.domain(domain).valid > capacity(domain)) {
            // It is given no new data, and so gets better as its own is overwritten.
            if (std::ranges::count(overfull_, domain) == 0) overfull_.push_back(domain);
            break;
        }
        if (!find_room(domain)) break;
    }
    Task& task = tasks_[domain];
    if (flushes_asleep(domain) && log_.pool.domain(domain).erasing == 0 && !stuck_) {
        const SegmentId native = wants_idle_room(domain) ? native_victim(domain) : none;
        begin(task, {native != none ? native : log_.slc.first(domain, true)}, Reason::Idle);
        return true;
    }
    if (!task.is_woken || is_ordered(domain) || is_due(domain) || log_.pool.domain(domain).erasing > 0)
        return false;
    const Nomination nomination = ask_jobs(domain, Occasion::Woken);
    task.is_woken = nomination.victim != none;
    if (task.is_woken) begin(task, nomination, Reason::Upkeep);
    return task.is_woken;
}

// Where cleaning cannot go on, which only blocks that are lost, in aftercare or a zone's bring about. True if
// it is worth trying again now.
bool Cleaner::find_room(DomainId domain) {
    if (log_.pool.domain(domain).erasing > 0) return false;
    stuck_ = !log_.pool.hurry_aftercare(domain) &&
             !(log_.homes != nullptr && tasks_[domain].victim == none && log_.homes->give_up_segment(domain));
    return !stuck_;
}

void Cleaner::begin(Task& task, Nomination nomination, Reason reason) {
    const auto [victim, job] = nomination;
    log_.begin_cleaning(victim, job == none);
    task.job = job;
    task.cause = log_.pool.mode(victim) == CellMode::Slc ? Cause::Migration
                 : job == none                           ? Cause::Cleaning
                                                         : jobs_[job].cause();
    if (!Intent{task.cause}.is_background()) jobs_[job].breach("its `cause` is not one of background work");
    task.victim = victim;
    task.reason = reason;
    task.cursor = task.homing = log_.pool.first_address(victim);
    task.position = 0;
    task.valid_at_start = valid_in(victim);
    task.read_until = 0;
    task.in_hand.clear();
}

void Cleaner::go_on_after(DomainId domain, SegmentId victim, uint32_t lost_before) {
    Task& task = tasks_[domain];
    on_victim_emptied();
    if (task.job != none) jobs_[task.job].emptied(victim);
    if (log_.pool[victim].lost > lost_before) on_blocks_lost();

    if (task.reason == Reason::Upkeep) return;
    if (const Nomination next = ask_jobs(domain, Occasion::AfterCollection); next.victim != none)
        begin(task, next, Reason::Upkeep);
}

void Cleaner::watch(DomainId domain, OpRef program) {
    if (flash_.ops.listen(program, OpListener::to<&Cleaner::on_program_finished>(this), domain)) {
        ++tasks_[domain].programs_in_flight;
    }
}

void Cleaner::on_program_finished(DomainId domain, const OpPath& /*path*/) {
    --tasks_[domain].programs_in_flight;
    pump(domain);
}

void Cleaner::Task::serialize(Archive& archive) {
    archive("victim", victim, "reason", reason, "cause", cause, "job", job, "is_woken", is_woken, "cursor",
            cursor, "valid_at_start", valid_at_start);
    archive.optional("homing", homing);
}

void Cleaner::serialize(Archive& archive) {
    archive("tasks", fixed_size(tasks_), "stuck", stuck_, "overfull", overfull_, "jobs", jobs_);
    archive.check("a domain", [this] { return all_below(overfull_, log_.pool.domains); });
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        Task& task = tasks_[domain];
        if (task.job >= jobs_.size()) task.job = none;  // this device lacks the job that began it
        archive.check("a victim", [&] {
            if (task.reason > Reason::Upkeep || task.cause > Cause::ReadReclaim ||
                !Intent{task.cause}.is_background())
                return false;
            if (task.victim == none) return true;
            if (!log_.pool.is_in(task.victim, domain, Segment::State::Cleaning)) return false;
            const Address first = log_.pool.first_address(task.victim);
            if (log_.homes != nullptr && task.homing < first) return false;
            return goes_by_rows() ||
                   (task.cursor >= first &&
                    task.cursor <= log_.pool.valid_units().next(first, first + log_.pool.units_per_segment));
        });
    }
}

void Cleaner::report(Report& report) const {
    const auto put = [&](const std::string& name, Cause cause, bool with_idle_victims) {
        const auto& [on_demand, idle] = tallies_[static_cast<size_t>(cause)];
        report[name + ".victims"] = on_demand.victims + idle.victims;
        report[name + ".units_moved"] = on_demand.units_moved + idle.units_moved;
        if (with_idle_victims) report[name + ".idle_victims"] = idle.victims;
    };
    put("cleaning", Cause::Cleaning, true);
    put("wear_levelling", Cause::WearLevelling, false);
    for (const auto& job : jobs_) {
        if (const Cause cause = job->cause(); cause >= Cause::OtherJob)
            put(std::string(cause_names[static_cast<size_t>(cause)]), cause, true);
    }
    if (!flash_.array.has_slc_mode) return;
    put("migration", Cause::Migration, true);
    report["migration.idle_units_moved"] = tallies_[static_cast<size_t>(Cause::Migration)][1].units_moved;
}

}  // namespace kilnsim

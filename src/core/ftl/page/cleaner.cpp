#include "ftl/page/cleaner.h"

#include "nand/recorder.h"
#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam threshold_blocks{{.key = "ftl.cleaning_threshold",
                                   .fallback = "4",
                                   .min = "2",
                                   .max = "1_000_000_000",
                                   .help = "A plane is cleaned while it has less room than this many blocks.",
                                   .only_with = with_page_log,
                                   .shapes_state = true}};
const ChoiceParam<bool> trigger{
    {.key = "ftl.cleaning_trigger",
     .fallback = "pages",
     .help =
         "What counts as room: free blocks alone, which cleans in bursts, or also the open blocks' pages.",
     .choices = "blocks,pages",
     .only_with = with_page_log}};
const CountParam idle_blocks{{.key = "ftl.idle_extra_blocks",
                              .fallback = "2",
                              .max = "1_000_000_000",
                              .help = "Idle time cleans each plane to this many blocks above the threshold.",
                              .only_with = with_idle_work,
                              .also_with = with_page_log}};
const ChoiceParam<size_t> priority{
    {.key = "ftl.cleaning_priority",
     .fallback = "equal",
     .help = "Cleaning's place at a die: after all host work (until writes wait for it), in line with host "
             "programs, or before all host work.",
     .choices = "low,equal,high",
     .only_with = with_page_log}};
const CountParam urgent_blocks{
    {.key = "ftl.urgent_cleaning_blocks",
     .fallback = "0",
     .max = "1_000_000_000",
     .help = "Cleaning goes before all host work in a plane that has fewer erased blocks than this.",
     .only_with = {"ftl.cleaning_priority", "high", true}}};

constexpr std::array priorities{Priority::Lowest, Priority::Medium, Priority::Highest};

}  // namespace

Cleaner::Cleaner(const Config& config, Flash& flash, Log& log, PageTable& table, IdleManager& idle,
                 Options options)
    : threshold(config[threshold_blocks]),
      idle_target(threshold +
                  (idle.ever_works ? config[idle_blocks] - idle.left_in_use(config[idle_blocks]) : 0)),
      unusable_segments(idle_target - 1 + log.slots + options.held_segments + log.pool.set_aside.for_mount +
                        log.pool.set_aside.for_slc),
      flash_(flash),
      log_(log),
      table_(table),
      idle_(idle),
      counts_open_blocks_(config[trigger]),
      copy_back_(options.copy_back),
      may_be_overfull_(options.may_be_overfull),
      migrates_when_idle_(log.plan.migrates_in_idle_time),
      priority_(priorities.at(config[priority])),
      urgent_below_(config[urgent_blocks]),
      window_(2 * log.pool.blocks_per_segment),
      // Each closed segment may also have stale units that padding would use up again.
      unusable_units_(uint64_t{unusable_segments} * log.pool.units_per_segment +
                      uint64_t{log.pool.segments_per_domain} * (flash.geometry.units_per_program - 1) + 1),
      tasks_(log.pool.domains) {
    if (threshold <= log.reserve) {
        refuse("ftl.cleaning_threshold is ", threshold, ": make it more than ftl.reserve_blocks (",
               log.reserve, ")");
    }
    if (copy_back_ && log.pool.blocks_per_segment > 1) {
        refuse("ftl.copy_back stays within a plane, and superblocks do not: choose another ftl.allocation");
    }
    if (log.pool.blocks_per_segment > 1 && log.reserve < 2 && flash.array.has_factory_bad_blocks()) {
        refuse(
            "a superblock with bad blocks may not hold another's data: set ftl.reserve_blocks to at least 2");
    }
    log.pool.on_erased = Callback<DomainId>::to<&Cleaner::pump>(this);
    log.pool.spare_segments = [this](DomainId domain) {
        return (capacity(domain) - std::min(capacity(domain), log_.pool.domain(domain).valid)) /
               log_.pool.units_per_segment;
    };
    idle.set_source(*this, log.pool.domains, flash.geometry.dies);
}

// A job that the host's return has cut short comes first.
std::optional<Job> Cleaner::offer(DomainId domain) {
    SegmentId victim = tasks_[domain].victim;
    if (victim == none && is_short(domain, idle_target))
        victim = migrates_when_idle_ ? choose_victim(domain) : log_.pick_victim(domain);
    if (victim == none && migrates_when_idle_) victim = log_.slc.first(domain, false);
    if (victim == none && log_.plan.idle_cleaning_use >= 0) victim = nearly_stale(domain);
    if (victim == none || stuck_) return std::nullopt;
    const uint64_t programs =
        divide_up(log_.pool[victim].used - log_.pool[victim].lost, flash_.geometry.units_per_program);
    return Job{domain, victim, programs * flash_.costs.copy_estimate + flash_.costs.erase.time,
               tasks_[domain].victim != none};
}

void Cleaner::run(const Job& job) {
    if (tasks_[job.domain].victim == none) begin(tasks_[job.domain], job.target, Reason::Idle);
    tasks_[job.domain].has_turn = true;
    work(job.domain);
}

SegmentId Cleaner::nearly_stale(DomainId domain) {
    const SegmentId id = log_.pick_victim(domain);
    return id != none && log_.pool[id].used <= log_.plan.idle_cleaning_use * log_.pool.units_per_segment
               ? id
               : none;
}

void Cleaner::check_all() {
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) check(domain);
}

void Cleaner::allow_idle_migration(bool allowed) {
    if (std::exchange(migrates_when_idle_, allowed) != allowed && allowed) idle_.look_for_work();
}

// For a domain that is short of room. Emptying a fixed buffer wins none, so that comes last.
SegmentId Cleaner::choose_victim(DomainId domain) {
    const SegmentId native = log_.pick_victim(domain);
    const SegmentId slc = log_.slc.first(domain, true);
    if (native == none || slc == none) return std::min(native, slc);
    return log_.plan.fixed_slc_bytes > 0 || log_.pool[native].used < log_.pool[slc].used ? native : slc;
}

void Cleaner::pump(DomainId domain) {
    work(domain);
    idle_.poke(domain);
}

void Cleaner::work(DomainId domain) {
    Task& task = tasks_[domain];
    while (!stuck_ && task.programs_in_flight < window_ && (task.victim != none || begin(domain))) {
        const bool has_turn = std::exchange(task.has_turn, false) || !goes_in_steps(task);
        if (task.reason == Reason::Idle && !(idle_.is_open() && has_turn)) {
            if (!is_short(domain, threshold)) return;
            task.reason = Reason::Demand;
        }
        const Cause cause = log_.pool.mode(task.victim) == CellMode::Slc ? Cause::Migration
                            : task.reason == Reason::Levelling           ? Cause::WearLevelling
                                                                         : Cause::Cleaning;
        const Intent intent{cause, priority_in(domain), task.reason == Reason::Idle};
        const Recorder::JobScope job(flash_.ops, task.victim * log_.pool.blocks_per_segment);
        flash_.begin_batch();
        const bool emptied = flash_.copies_in_runs() && !copy_back_ && !goes_in_steps(task)
                                 ? copy_all(domain, intent)
                                 : copy_some(domain, intent);
        flash_.begin_batch();
        // An untimed step may take the last free segment, and has no program whose end would call again.
        if (!emptied && goes_in_steps(task) && task.programs_in_flight == 0) continue;
        if (!emptied) return;
        finish(domain, intent);
    }
}

Priority Cleaner::priority_in(DomainId domain) const {
    const uint32_t erased = log_.pool.domain(domain).free;
    if (erased < urgent_below_) return Priority::Highest;
    const bool writes_wait = erased <= log_.reserve;
    return writes_wait ? std::max(priority_, Priority::Medium) : priority_;
}

bool Cleaner::begin(DomainId domain) {
    while (is_short(domain, threshold)) {
        if (const SegmentId victim = choose_victim(domain); victim != none) {
            begin(tasks_[domain], victim, Reason::Demand);
            return true;
        }
        if (may_be_overfull_ && log_.pool.domain(domain).valid > capacity(domain)) {
            // It is given no new data, and so gets better as its own is overwritten.
            if (std::ranges::count(overfull_, domain) == 0) overfull_.push_back(domain);
            break;
        }
        if (!find_room(domain)) break;
    }
    return false;
}

// Where cleaning cannot go on, which only lost or unheated blocks bring about. True if it is worth trying
// again now.
bool Cleaner::find_room(DomainId domain) {
    if (log_.pool.domain(domain).erasing > 0) return false;
    stuck_ = !log_.pool.heating().heat_now(domain);
    return !stuck_;
}

void Cleaner::begin(Task& task, SegmentId victim, Reason reason) {
    log_.begin_cleaning(victim);
    task.victim = victim;
    task.reason = reason;
    task.cursor = log_.pool.first_address(victim);
}

// True once the victim has no valid unit left. It stops between pages, so that no page is read twice.
bool Cleaner::copy_some(DomainId domain, Intent intent) {
    Task& task = tasks_[domain];
    Frontier& at = log_.frontier_for_copies(task.victim);
    const Address end = log_.pool.first_address(task.victim + 1);
    const bool is_one_step = goes_in_steps(task);
    bool step_is_done = false;
    for (uint64_t page = nowhere; (task.cursor = log_.pool.valid_units().next(task.cursor, end)) < end;) {
        const uint64_t previous_page = std::exchange(page, flash_.geometry.page_number_of(task.cursor));
        if ((step_is_done || task.programs_in_flight >= window_) && page != previous_page) return false;
        while (!log_.open(at, intent)) {
            if (!find_room(domain)) return false;
        }
        const Unit unit = table_.owner_of(task.cursor);
        const OpRef program = flash_.op_of(at.program);
        const Address target = flash_.add_copy(at.program, task.cursor, intent, copy_back_);
        table_.map(unit, target);
        log_.pool.invalidate(task.victim, task.cursor);
        if (log_.placed(at, unit, target)) {
            watch(domain, program);
            step_is_done = is_one_step;
        }
        ++counters_of(task).units_moved[static_cast<size_t>(task.reason)];
        if (on_moved) on_moved(unit);
    }
    return !step_is_done;  // the erase is then a step of its own
}

// The same copies, where nothing has to wait: most of the work of a lifetime study.
bool Cleaner::copy_all(DomainId domain, Intent intent) {
    Task& task = tasks_[domain];
    Frontier& at = log_.frontier_for_copies(task.victim);
    const Geometry& geometry = flash_.geometry;
    const uint32_t valid = log_.pool[task.victim].used - log_.pool[task.victim].lost;
    // What is left of a superblock includes its lost blocks.
    const bool fits = valid <= log_.units_left(at) && (valid == 0 || log_.pool[at.segment].lost == 0);
    const bool may_lack_room =
        !fits && (log_.pool.domain(domain).free == 0 || log_.pool.blocks_per_segment > 1);
    if (may_lack_room || at.program != none) return copy_some(domain, intent);

    const Address end = log_.pool.first_address(task.victim + 1);
    const bool is_checking = flash_.array.is_checking();
    Address origin = task.cursor;
    Address page_end = 0;
    uint32_t units_of_page = 0;
    const auto read_page = [&] {
        if (units_of_page > 0)
            flash_.read_for_run(geometry.page_of(page_end - 1), std::exchange(units_of_page, 0),
                                intent.cause);
    };
    for (uint32_t left = valid; left > 0;) {
        const Log::Run run = log_.take_run(at, left, intent.cause);
        flash_.program_run(run.first, run.units, intent.cause);
        for (Address target = run.first; target < run.first + run.units; ++target, ++origin) {
            origin = log_.pool.valid_units().next(origin, end);
            if (origin >= page_end) {
                read_page();
                page_end = (geometry.page_number_of(origin) + 1) * geometry.units_per_page;
            }
            ++units_of_page;
            const Unit unit = table_.owner_of(origin);
            table_.map(unit, target);
            if (is_checking) flash_.array.store(target, flash_.array.sense(origin));
            if (on_moved) on_moved(unit);
        }
        left -= run.units;
    }
    read_page();
    log_.pool.invalidate_all(task.victim);
    counters_of(task).units_moved[static_cast<size_t>(task.reason)] += valid;
    return true;
}

void Cleaner::finish(DomainId domain, Intent intent) {
    Task& task = tasks_[domain];
    // The host may have taken the program over. It is then closed below, if it holds any of the copies.
    if (Frontier& at = log_.frontier_for_copies(task.victim);
        at.program != none && at.stream == Stream::Copies) {
        watch(domain, flash_.op_of(at.program));
        log_.close(at);
    }
    ++counters_of(task).victims[static_cast<size_t>(task.reason)];
    const SegmentId victim = std::exchange(task.victim, none);
    const uint32_t lost_before = log_.pool[victim].lost;
    log_.close_holders_of(victim);
    log_.pool.erase(victim, intent);

    if (on_victim_emptied) on_victim_emptied();
    if (log_.pool[victim].lost > lost_before) on_blocks_lost();

    // One move for each cleaning at most, so that levelling cannot crowd cleaning out.
    if (task.reason == Reason::Levelling) return;
    const SegmentId cold = log_.pool.leveller().nominate(domain);
    if (cold != none) begin(task, cold, Reason::Levelling);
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

void Cleaner::report(Report& report) const {
    const auto& [victims, moved] = counters_[static_cast<size_t>(CellMode::Native)];
    report["cleaning.victims"] = victims[0] + victims[1];
    report["cleaning.idle_victims"] = victims[1];
    report["cleaning.units_moved"] = moved[0] + moved[1];
    report["wear_levelling.victims"] = victims[2];
    report["wear_levelling.units_moved"] = moved[2];
    if (!flash_.array.has_slc_mode) return;
    const Counters& slc = counters_[static_cast<size_t>(CellMode::Slc)];
    report["migration.victims"] = slc.victims[0] + slc.victims[1];
    report["migration.idle_victims"] = slc.victims[1];
    report["migration.units_moved"] = slc.units_moved[0] + slc.units_moved[1];
    report["migration.idle_units_moved"] = slc.units_moved[1];
    const uint64_t slc_block =
        uint64_t{flash_.geometry.shape(CellMode::Slc).pages_per_block} * flash_.geometry.page_size;
    if (const uint64_t rows = log_.pool.set_aside.for_slc; rows > 0)
        report["ftl.slc_buffer_bytes"] = rows * flash_.geometry.planes * slc_block;
}

}  // namespace kilnsim

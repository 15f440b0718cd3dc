#include "ftl/page/cleaner.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam threshold_blocks{{.key = "ftl.cleaning_threshold",
                                   .fallback = "4",
                                   .min = "2",
                                   .max = "1_000_000_000",
                                   .help = "A plane is cleaned while it has less room than this many blocks.",
                                   .shapes_state = true}};
const ChoiceParam<bool> trigger{
    {.key = "ftl.cleaning_trigger",
     .fallback = "pages",
     .help =
         "What counts as room: free blocks alone, which cleans in bursts, or also the open blocks' pages.",
     .choices = "blocks,pages"}};
const CountParam idle_blocks{{.key = "ftl.idle_extra_blocks",
                              .fallback = "2",
                              .max = "1_000_000_000",
                              .help = "Idle time cleans each plane to this many blocks above the threshold.",
                              .only_with = {IdlePolicy::key, "none", true}}};
const ChoiceParam<size_t> priority{
    {.key = "ftl.cleaning_priority",
     .fallback = "equal",
     .help = "Cleaning's place at a die: after all host work (until writes wait for it), in line with host "
             "programs, or before all host work.",
     .choices = "low,equal,high"}};
const CountParam urgent_blocks{
    {.key = "ftl.urgent_cleaning_blocks",
     .fallback = "0",
     .max = "1_000_000_000",
     .help = "Cleaning goes before all host work in a plane that has fewer erased blocks than this.",
     .only_with = {"ftl.cleaning_priority", "high", true}}};
const SwitchParam copy_back{
    {.key = "ftl.copy_back",
     .fallback = "false",
     .help = "Whether cleaning copies pages inside their plane, without channel or ECC."}};

constexpr std::array priorities{Priority::Lowest, Priority::Medium, Priority::Highest};

}  // namespace

Cleaner::Cleaner(const Config& config, Flash& flash, Log& log, PageTable& table, IdleManager& idle)
    : threshold(config[threshold_blocks]),
      idle_target(threshold + (config.applies(idle_blocks) ? config[idle_blocks] : 0)),
      flash_(flash),
      log_(log),
      table_(table),
      idle_(idle),
      counts_open_blocks_(config[trigger]),
      copy_back_(config[copy_back]),
      priority_(priorities.at(config[priority])),
      urgent_below_(config[urgent_blocks]),
      window_(2 * log.pool.blocks_per_segment),
      // Free and open segments, and in each closed one the stale units that padding would use up again.
      unusable_units_((uint64_t{idle_target} - 1 + log.streams) * log.pool.units_per_segment +
                      uint64_t{log.pool.segments_per_domain} * (flash.geometry.units_per_program - 1) + 1),
      jobs_(log.pool.domains) {
    if (threshold <= log.reserve) {
        refuse("ftl.cleaning_threshold is ", threshold, ": make it more than ftl.reserve_blocks (",
               log.reserve, ")");
    }
    if (copy_back_ && flash.geometry.units_per_page > 1) {
        refuse("ftl.copy_back moves whole pages: set ftl.mapping_unit to nand.page_size, or turn it off");
    }
    if (copy_back_ && log.pool.blocks_per_segment > 1) {
        refuse("ftl.copy_back stays within a plane, and superblocks do not: choose another ftl.allocation");
    }
    log.pool.on_erased = Callback<DomainId>::to<&Cleaner::pump>(this);
    idle.add_worker(Callback<>::to<&Cleaner::pump_all>(this));
}

void Cleaner::pump_all() {
    for (DomainId domain = 0; domain < jobs_.size(); ++domain) pump(domain);
}

void Cleaner::pump(DomainId domain) {
    Job& job = jobs_[domain];
    while (!stuck_ && job.programs_in_flight < window_ && (job.victim != none || begin(domain))) {
        if (job.reason == Reason::Idle && !idle_.is_open()) {
            if (!is_short(domain, threshold)) return;
            job.reason = Reason::Demand;
        }
        const Intent intent{job.reason == Reason::Levelling ? Cause::WearLevelling : Cause::Cleaning,
                            priority_in(domain)};
        flash_.begin_batch();
        const bool emptied =
            flash_.copies_in_runs() && !copy_back_ ? copy_all(domain, intent) : copy_some(domain, intent);
        flash_.begin_batch();
        if (!emptied) return;
        finish(domain, intent);
    }
}

Priority Cleaner::priority_in(DomainId domain) const {
    const size_t erased = log_.pool.domain(domain).free.size();
    if (erased < urgent_below_) return Priority::Highest;
    const bool writes_wait = erased <= log_.reserve;
    return writes_wait ? std::max(priority_, Priority::Medium) : priority_;
}

bool Cleaner::begin(DomainId domain) {
    const bool on_demand = is_short(domain, threshold);
    if (!on_demand && !(idle_.is_open() && is_short(domain, idle_target))) return false;
    const SegmentId victim = log_.pick_victim(domain);
    if (victim == none) {
        // Only lost blocks can bring a domain beyond its capacity.
        stuck_ = on_demand && log_.pool.domain(domain).erasing == 0;
        return false;
    }
    begin(jobs_[domain], victim, on_demand ? Reason::Demand : Reason::Idle);
    return true;
}

void Cleaner::begin(Job& job, SegmentId victim, Reason reason) {
    log_.begin_cleaning(victim);
    job.victim = victim;
    job.reason = reason;
    job.cursor = log_.pool.first_address(victim);
}

// True once the victim has no valid unit left. It stops between pages, so that no page is read twice.
bool Cleaner::copy_some(DomainId domain, Intent intent) {
    Job& job = jobs_[domain];
    Frontier& at = log_.frontier(Stream::Copies, domain);
    const Address end = log_.pool.first_address(job.victim + 1);
    for (uint64_t page = nowhere; (job.cursor = log_.pool.valid_units().next(job.cursor, end)) < end;) {
        const uint64_t previous_page = std::exchange(page, flash_.geometry.page_number_of(job.cursor));
        if (job.programs_in_flight >= window_ && page != previous_page) return false;
        if (!log_.open(at, intent)) {
            stuck_ = log_.pool.domain(domain).erasing == 0;
            return false;
        }
        const Unit unit = table_.owner_of(job.cursor);
        const OpRef program = flash_.op_of(at.program);
        const Address target = flash_.add_copy(at.program, job.cursor, intent, copy_back_);
        table_.map(unit, target);
        log_.pool.invalidate(job.victim, job.cursor);
        if (log_.placed(at, target)) watch(domain, program);
        ++counters_.units_moved[static_cast<size_t>(job.reason)];
        if (on_moved) on_moved(unit);
    }
    return true;
}

// The same copies, where nothing has to wait: most of the work of a lifetime study.
bool Cleaner::copy_all(DomainId domain, Intent intent) {
    Job& job = jobs_[domain];
    Frontier& at = log_.frontier(Stream::Copies, domain);
    const Geometry& geometry = flash_.geometry;
    const uint32_t valid = log_.pool[job.victim].used - log_.pool[job.victim].lost;
    if (valid > log_.units_left(at) &&
        (log_.pool.domain(domain).free.empty() || log_.pool.blocks_per_segment > 1)) {
        return copy_some(domain, intent);  // lost blocks may leave it short of room
    }

    const Address end = log_.pool.first_address(job.victim + 1);
    const bool is_checking = flash_.array.is_checking();
    Address origin = job.cursor;
    Address page_end = 0;
    uint32_t units_of_page = 0;
    const auto read_page = [&] {
        if (units_of_page > 0)
            flash_.read_for_run(geometry.page_of(page_end - 1), std::exchange(units_of_page, 0),
                                intent.cause);
    };
    for (uint32_t left = valid; left > 0;) {
        const Log::Run run = log_.take_run(at, left);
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
    log_.pool.invalidate_all(job.victim);
    counters_.units_moved[static_cast<size_t>(job.reason)] += valid;
    return true;
}

void Cleaner::finish(DomainId domain, Intent intent) {
    Job& job = jobs_[domain];
    if (Frontier& at = log_.frontier(Stream::Copies, domain); at.program != none) {
        watch(domain, flash_.op_of(at.program));
        log_.close(at);
    }
    const SegmentId victim = std::exchange(job.victim, none);
    const uint32_t lost_before = log_.pool[victim].lost;
    log_.close_holders_of(victim);
    log_.pool.erase(victim, intent);
    ++counters_.victims[static_cast<size_t>(job.reason)];
    if (on_victim_emptied) on_victim_emptied();
    if (log_.pool[victim].lost > lost_before) on_blocks_lost();

    // One move for each cleaning at most, so that levelling cannot crowd cleaning out.
    if (job.reason == Reason::Levelling) return;
    const SegmentId cold = log_.pool.nominate_for_levelling(domain);
    if (cold != none) begin(job, cold, Reason::Levelling);
}

void Cleaner::watch(DomainId domain, OpRef program) {
    if (flash_.ops.listen(program, OpListener::to<&Cleaner::on_program_finished>(this), domain)) {
        ++jobs_[domain].programs_in_flight;
    }
}

void Cleaner::on_program_finished(DomainId domain, const OpPath& /*path*/) {
    --jobs_[domain].programs_in_flight;
    pump(domain);
}

void Cleaner::report(Report& report) const {
    const auto& [victims, moved] = counters_;
    report["cleaning.victims"] = victims[0] + victims[1];
    report["cleaning.idle_victims"] = victims[1];
    report["cleaning.units_moved"] = moved[0] + moved[1];
    report["wear_levelling.victims"] = victims[2];
    report["wear_levelling.units_moved"] = moved[2];
}

}  // namespace kilnsim

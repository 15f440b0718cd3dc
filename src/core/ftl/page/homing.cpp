// The parts of Log and Cleaner that serve a log's `homes`.

#include "ftl/page/cleaner.h"

namespace kilnsim {

Frontier Log::new_home_frontier(DomainId domain) const {
    return {.slot = home_slot, .domain = domain, .programs = frontier(home_slot, domain).programs};
}

void Log::open_at_home(Frontier& at, Intent intent) {
    while (at.program == none && has_room_for_new_data(at)) {
        if (at.segment == none) open_segment(at, intent);
        if (at.segment == none) continue;
        const PageAddress page = next_page(at);
        if (!intent.is_background() && !flash_.has_credit(geometry_.die_of(page.block))) return;
        begin_program(at, page, intent);
    }
}

void Log::placed_at_home(Frontier& at, Unit unit, Address address) {
    pool.validate(at.segment, at.domain, address);
    ++units_at_homes;
    if (keeps_labels_) flash_.label(at.program, unit, home_label);
}

void Log::close_at_home(Frontier& at) {
    flash_.close_program(std::exchange(at.program, none));
    move_on(at);
}

void Log::release_home(SegmentId id) {
    units_at_homes -= pool[id].used - pool[id].lost;
    segment_slots_[id] = 0;
    offer_for_cleaning(id);
}

// True once the victim has no unit left that can go home. The rest are copied as any others are.
bool Cleaner::send_home(DomainId domain, Intent intent, uint32_t programs) {
    Task& task = tasks_[domain];
    if (log_.is_home(task.victim)) return true;
    const Address end = log_.pool.first_address(task.victim + 1);
    const uint32_t valid_before = valid_in(task.victim);
    if (goes_in_steps(task)) programs = 1;
    while (task.homing < end && (task.homing = log_.pool.valid_units().next(task.homing, end)) < end) {
        if (task.programs_in_flight >= window_ || (programs == 0 && valid_in(task.victim) < valid_before))
            return false;
        const std::optional<Homes::Program> program =
            log_.homes->bring_towards(table_.owner_of(task.homing), intent);
        if (!program) {
            ++task.homing;
            continue;
        }
        watch(domain, program->op);
        tally_of(task).units_moved += program->units_moved;
        programs -= programs > 0 ? 1 : 0;
    }
    return true;
}

// The copy takes the victim's place, so nothing else may go into it. Its data may have been dropped
// meanwhile.
void Cleaner::end_moving_home(DomainId domain) {
    Frontier& at = log_.frontier(log_.home_slot, domain);
    const SegmentId copy = at.segment;
    log_.leave_segment(at);
    if (copy != none && valid_in(copy) == 0) log_.release_home(copy);
}

// Wear levelling takes its turn here, since there may be no garbage collection to follow.
void Cleaner::erase_home(SegmentId id) {
    if (log_.pool[id].state != Segment::State::Kept || valid_in(id) > 0) return;
    erase_stale(id, Cause::Host);
    const DomainId domain = log_.pool.domain_of(id);
    if (tasks_[domain].victim != none || stuck_ || is_short(domain, threshold)) return;
    if (const Nomination next = ask_jobs(domain, Occasion::AfterCollection); next.victim != none) {
        begin(tasks_[domain], next, Reason::Upkeep);
        pump(domain);
    }
}

}  // namespace kilnsim

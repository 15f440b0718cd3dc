// The part of Cleaner that moves a victim's units and erases it.

#include "ftl/page/cleaner.h"
#include "nand/recorder.h"

namespace kilnsim {
namespace {

// The victim's erase pads every program that is still gathering its units. Whether it wins room all the same,
// if that is so at `wanted` and `usual` too.
bool pays_for_padding(const Log& log, const Flash& flash, SegmentId victim, uint32_t valid,
                      const Frontier& usual, const Frontier& wanted) {
    const auto pays_for = [&](uint64_t programs) { return log.pays_for_padding(victim, valid, programs); };
    if (pays_for(log.plan.streams.size())) return true;
    const BlockId first = victim * log.pool.blocks_per_segment;
    const auto is_padded = [&](const Frontier& at) {
        return at.program != none && (at.writer == Writer::Copies ||
                                      flash.holds(at.program, first, first + log.pool.blocks_per_segment));
    };
    if (is_padded(wanted)) return true;
    const std::span streams(&log.frontier(0, usual.domain), log.plan.streams.size());
    return pays_for(std::ranges::count_if(streams, is_padded) + (is_padded(usual) ? 1 : 2));
}

}  // namespace

// True once the victim has no valid unit left. It stops between programs.
bool Cleaner::copy_some(DomainId domain, Intent intent, uint32_t programs) {
    Task& task = tasks_[domain];
    Frontier& usual = log_.frontier_for_copies(task.victim);
    const Address end = log_.pool.first_address(task.victim + 1);
    const bool is_one_step = goes_in_steps(task);
    const bool is_sorted = log_.sorts_copies_of(task.victim, task.valid_at_start);
    const bool goes_in_runs = !is_sorted && !flash_.array.programs_can_fail();
    if (is_one_step) programs = 1;
    for (Address last = nowhere; (task.cursor = log_.pool.valid_units().next(task.cursor, end)) < end;) {
        if (programs == 0 || task.programs_in_flight >= window_) {
            if (last != nowhere && flash_.geometry.units_per_page > 1) read_rest_of_page(task, last, intent);
            return false;
        }
        if (const uint32_t run = goes_in_runs ? programs_in_run(task, usual, programs) : 0; run > 0) {
            copy_run(domain, usual, intent, run);
            programs -= run;
            last = task.cursor;
            continue;
        }
        Frontier* const at = open_for_copy(domain, usual, is_sorted, intent);
        if (at == nullptr) return false;
        last = task.cursor;
        programs -= copy_unit(domain, *at, intent) ? 1 : 0;
    }
    return !is_one_step || programs > 0;  // the erase is then a step of its own
}

// Where the unit at the cursor goes. Null while there is no room.
Frontier* Cleaner::open_for_copy(DomainId domain, Frontier& usual, bool is_sorted, Intent intent) {
    const Task& task = tasks_[domain];
    const Unit unit = is_sorted ? table_.owner_of(task.cursor) : nowhere;
    // After a mount, the table's own pages lie in the first stream. They are not the placement's.
    const bool is_placed = table_.is_host_data(unit);
    Frontier* at = is_placed ? &log_.frontier_for_copy(task.victim, unit, task.cursor) : &usual;
    if (at != &usual && !(pays_for_padding(log_, flash_, task.victim, task.valid_at_start, usual, *at) &&
                          log_.open_if_room_is_spare(*at, intent)))
        at = &usual;
    while (!log_.open(*at, intent)) {
        if (!find_room(domain)) return nullptr;
    }
    if (is_placed) log_.note_sorted_copy(task.victim, unit, *at);
    return at;
}

// True if that filled the program.
bool Cleaner::copy_unit(DomainId domain, Frontier& at, Intent intent) {
    return finish_copy(domain, at, add_copy(tasks_[domain], at.program, intent));
}

bool Cleaner::finish_copy(DomainId domain, Frontier& at, Address target) {
    Task& task = tasks_[domain];
    const Unit unit = table_.owner_of(task.cursor);
    const OpRef program = flash_.op_of(at.program);
    table_.map(unit, target);
    log_.pool.invalidate(task.victim, task.cursor);
    const bool is_full = log_.placed(at, unit, target);
    if (is_full) watch(domain, program);
    ++tally_of(task).units_moved;
    on_moved(unit);
    return is_full;
}

// Whole programs that can follow each other in the frontier's open block. They come to the same as so many
// units one by one, and take less time to simulate.
uint32_t Cleaner::programs_in_run(const Task& task, const Frontier& at, uint32_t wanted) const {
    if (at.program != none || at.segment == none) return 0;
    const uint32_t in_block = log_.programs_in_longest_run(at);
    const uint32_t unwatched = flash_.is_timed() ? window_ - task.programs_in_flight : none;
    return std::min({wanted, in_block, unwatched, valid_in(task.victim) / flash_.geometry.units_per_program});
}

// It leaves the cursor on the last unit that it has copied.
void Cleaner::copy_run(DomainId domain, Frontier& at, Intent intent, uint32_t programs) {
    Task& task = tasks_[domain];
    const uint32_t units = programs * flash_.geometry.units_per_program;
    if (origins_.size() < units) {
        origins_.resize(units);
        owners_.resize(units);
    }
    const std::span origins(origins_.data(), units), owners(owners_.data(), units);
    log_.pool.valid_units().list(task.cursor, origins);
    for (uint32_t index = 0; index < units; ++index)
        table_.prefetch(owners[index] = table_.owner_of(origins[index]));
    table_.on_coming(owners);
    constexpr Address line_ahead = 32;
    table_.prefetch_owner(std::min(origins.back() + line_ahead, flash_.geometry.units - 1));
    take_from_hand(task, origins);
    task.cursor = origins.back();
    program_copies(domain, at, intent, origins, owners, in_hand_);
    log_.pool.invalidate_between(task.victim, origins.front(), task.cursor + 1, units);
}

// Into `in_hand_`: the first few, which were read with the rest of their page.
void Cleaner::take_from_hand(Task& task, std::span<const Address> origins) {
    in_hand_.clear();
    if (origins[0] >= task.read_until) return;
    for (auto& [address, source] : task.in_hand) {
        if (in_hand_.size() < origins.size() && address == origins[in_hand_.size()])
            in_hand_.push_back(std::move(source));
    }
}

// The caller marks the origins stale.
void Cleaner::program_copies(DomainId domain, Frontier& at, Intent intent, std::span<const Address> origins,
                             std::span<const Unit> owners, std::span<Source> in_hand) {
    Task& task = tasks_[domain];
    const Address first = log_.take_run(at, origins.size(), intent).first;
    table_.prefetch_owner(first + origins.size() - 1);
    task.programs_in_flight +=
        flash_.copy_programs({first, origins, owners, in_hand, log_.label_of(at.slot), intent, copy_back_},
                             OpListener::to<&Cleaner::on_program_finished>(this), domain);
    log_.move_on(at);
    tally_of(task).units_moved += origins.size();
    table_.map_run(owners, first);
    if (on_moved.has_listeners()) std::ranges::for_each(owners, std::cref(on_moved));
}

void Cleaner::read_rest_of_page(Task& task, Address last, Intent intent) {
    const Geometry& geometry = flash_.geometry;
    const Address end = (geometry.page_number_of(last) + 1) * geometry.units_per_page;
    if (std::exchange(task.read_until, end) == end) return;
    task.in_hand.clear();
    for (Address next = task.cursor; (next = log_.pool.valid_units().next(next, end)) < end; ++next)
        task.in_hand.emplace_back(next, flash_.read(next, geometry.unit_size, intent));
}

Address Cleaner::add_copy(Task& task, ProgramId program, Intent intent) {
    if (task.cursor < task.read_until) {
        for (auto& [address, source] : task.in_hand) {
            if (address == task.cursor)
                return flash_.add(program, std::move(source), intent, flash_.geometry.unit_size, address);
        }
    }
    return flash_.add_copy(program, task.cursor, intent, copy_back_);
}

void Cleaner::forget_pages_read() {
    for (Task& task : tasks_) task.read_until = 0;
}

void Cleaner::erase_victim(DomainId domain, Intent intent) {
    Task& task = tasks_[domain];
    // The host may have taken a program over. It is then closed below, if it holds any of the copies.
    for (uint32_t slot = 0; slot < log_.slots; ++slot) {
        Frontier& at = log_.frontier(slot, domain);
        if (at.program == none || at.writer != Writer::Copies) continue;
        watch(domain, flash_.op_of(at.program));
        log_.close(at);
    }
    ++tally_of(task).victims;
    if (log_.is_home(task.victim)) end_moving_home(domain);
    const SegmentId victim = std::exchange(task.victim, none);
    log_.close_holders_of(victim);
    log_.tables.remove(victim);
    log_.pool.erase(victim, intent);
}

bool Cleaner::erase_stale_slc(DomainId domain) {
    const SegmentId id = log_.slc.first(domain, true);
    if (id == none || valid_in(id) > 0) return false;
    erase_stale(id, Cause::Migration);
    return true;
}

void Cleaner::erase_stale(SegmentId id, Cause cause) {
    const uint32_t lost_before = log_.pool[id].lost;
    log_.begin_cleaning(id);
    log_.close_holders_of(id);
    const Recorder::JobScope job(flash_.ops, id * log_.pool.blocks_per_segment);
    log_.pool.erase(id, {cause});
    if (log_.pool[id].lost == lost_before) return;
    on_blocks_lost();
    check(log_.pool.domain_of(id));
}

}  // namespace kilnsim

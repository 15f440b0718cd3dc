#include "ftl/page/log.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const PolicyParam<CleaningPolicy> cleaning{
    {.fallback = "greedy",
     .help = "The garbage collection (GC) policy, which selects the victim block. It may be a Python class, "
             "as in file.py:Name.",
     .only_with = with_page_log,
     .shapes_state = true,
     .takes_class = true}};

Placement::Plan checked_plan(const Placement& placement) {
    Placement::Plan plan = placement.plan();
    if (plan.streams.empty() || plan.streams.size() > Placement::most_streams)
        placement.breach("its plan must have from 1 to 64 streams");
    if (std::ranges::max(plan.streams, {}, &Stream::copies_go_to).copies_go_to >= plan.streams.size())
        placement.breach("its plan sends copies to a stream that it does not have");
    return plan;
}

SetAside set_aside_for(const CellModePolicy::Plan& plan, const Log::Shape& shape, const Layout& layout) {
    return {.beyond = shape.reserve,
            .for_mount = shape.recovery == Recovery::None ? 0U : 1U,
            .for_slc = layout.rows_for_slc(plan.fixed_slc_bytes)};
}

// The first slot that is free after the streams and these, any of which may be `none`.
uint32_t slot_after(const Placement::Plan& plan, std::initializer_list<uint32_t> taken) {
    return static_cast<uint32_t>(plan.streams.size() + taken.size() - std::ranges::count(taken, none));
}

}  // namespace

Log::Log(const SegmentPool::Context& context, const Layout& layout, Placement& placement,
         CellModePolicy& cell_modes, Shape shape)
    : plan(checked_plan(placement)),
      modes(cell_modes.plan()),
      pool(context, shape.blocks_per_segment, set_aside_for(modes, shape, layout), layout.parity()),
      slc(pool, context.flash.array.has_slc_mode && modes.uses_slc_mode),
      tables(pool, shape.table_units),
      slc_slot(context.flash.array.has_slc_mode && modes.uses_slc_mode ? slot_after(plan, {}) : none),
      table_slot(shape.table_units > 0 ? slot_after(plan, {slc_slot}) : none),
      checkpoint_slot(shape.recovery == Recovery::Checkpoint ? slot_after(plan, {slc_slot, table_slot})
                                                             : none),
      hot_slot(pool.sorts_data() ? slot_after(plan, {slc_slot, table_slot, checkpoint_slot}) : none),
      home_slot(layout.zones().exists() ? slot_after(plan, {slc_slot, table_slot, checkpoint_slot, hot_slot})
                                        : none),
      slots(slot_after(plan, {slc_slot, table_slot, checkpoint_slot, hot_slot, home_slot}) +
            shape.host_lanes - 1),
      reserve(shape.reserve),
      slots_that_take_room(slots - (modes.fixed_slc_bytes > 0 ? 1 : 0)),
      unwritten_at_homes(pool.domains),
      flash_(context.flash),
      geometry_(flash_.geometry),
      placement_(placement),
      cell_modes_(cell_modes),
      keeps_labels_(flash_.array.keeps_labels()),
      by_members_(shape.blocks_per_segment),
      policy_(cleaning.make(context.config, {context.config, pool, context.seed})),
      gainful_(pool.domains),
      fruitless_(pool.domains),
      segment_slots_(size_t{pool.domains} * pool.segments_per_domain, none) {
    std::vector<Stream> streams = plan.streams;
    streams.resize(slots);
    if (hot_slot != none) streams[hot_slot].temperature = Temperature::Hot;
    const bool any_takes_copies = plan.sorts_copies || (plan.sorts_writes && slc_slot != none);
    for (DomainId domain = 0; domain < pool.domains; ++domain) {
        for (uint32_t slot = 0; slot < slots; ++slot) {
            const bool takes_copies = slot == table_slot || (slot == 0 && modes.upkeep) ||
                                      (any_takes_copies && slot < plan.streams.size()) ||
                                      std::ranges::count(plan.streams, slot, &Stream::copies_go_to) > 0;
            const CellMode mode = slot == slc_slot ? CellMode::Slc : CellMode::Native;
            frontiers_.push_back({mode, streams[slot].temperature, slot, domain, takes_copies,
                                  slot == slc_slot && modes.fixed_slc_bytes > 0,
                                  geometry_.shape(mode).programs_per_block * pool.blocks_per_segment});
        }
    }
    adopt(pool);
    adopt(*policy_);
    if (pool.parity.exists()) adopt(parity_.emplace(flash_, pool));
}

void Log::serialize(Archive& archive) {
    archive("pool", pool, "cleaning", *policy_, "slc", slc, "frontiers", fixed_size(frontiers_), "gainful",
            fixed_size(gainful_), "segment_slots", fixed_size(segment_slots_), "checkpoint_segments",
            checkpoint_segments_);
    archive.optional("table_segments", tables);
    if (parity_ && !archive.optional("parity", *parity_))
        refuse("the device was saved without parity: set ftl.parity_stripe = 0, or age this device afresh");
    archive.check("a segment", [this] { return agrees_with_pool(); });
}

bool Log::agrees_with_pool() const {
    std::vector<uint32_t> gainful(pool.domains);
    for (SegmentId id = 0; id < pool.segments(); ++id) {
        if (slot_of(id) != none && slot_of(id) >= slots) return false;
        gainful[pool.domain_of(id)] +=
            pool[id].state == Segment::State::Closed && pool.is_gainful(id) ? 1 : 0;
    }
    const auto is_open = [this](const Frontier& at) {
        return at.segment == none ||
               (pool.is_in(at.segment, at.domain, Segment::State::Open) && at.position < at.programs);
    };
    return gainful == gainful_ && all_below(checkpoint_segments_, pool.segments()) &&
           std::ranges::all_of(frontiers_, is_open);
}

bool Log::sorts_copies_of(SegmentId victim, uint32_t valid) const {
    const bool is_slc = pool.mode(victim) == CellMode::Slc;
    if (!(is_slc ? plan.sorts_writes : plan.sorts_copies) || !flash_.array.serves_host() ||
        holds_table(victim) || is_home(victim))
        return false;
    // From a native victim, the placement hears of every copy, and each is weighed as it comes.
    return !is_slc || pays_for_padding(victim, valid, plan.streams.size());
}

Frontier& Log::frontier_for_copy(SegmentId victim, Unit unit, Address origin) {
    const StreamId from = stream_at(origin);
    const StreamId to = pool.mode(victim) == CellMode::Slc ? from : placement_.choose_for_copy(unit, from);
    if (to >= plan.streams.size())
        placement_.breach("`choose_for_copy` gave a stream that its plan does not have");
    return frontier(to, pool.domain_of(victim));
}

bool Log::open_if_room_is_spare(Frontier& at, Intent intent) {
    const uint32_t needed = at.program != none                                       ? 0
                            : at.segment == none || flash_.array.programs_can_fail() ? 1
                                                                                     : 0;
    return (needed == 0 || pool.domain(at.domain).free > std::max(1U, reserve - 1)) && open(at, intent);
}

void Log::note_sorted_copy(SegmentId victim, Unit unit, const Frontier& at) {
    if (pool.mode(victim) == CellMode::Native) placement_.copied(unit, stream_of(victim), at.slot);
}

SegmentId Log::pick_victim(DomainId domain) {
    if (gainful_[domain] == 0) return none;
    const SegmentId id = policy_->pick(domain);
    if (!pool.is_in(id, domain, Segment::State::Closed))
        policy_->breach("`pick` gave a segment that is not a closed one of the domain");
    return id;
}

double Log::room(DomainId domain) const {
    const Domain& state = pool.domain(domain);
    const uint32_t quota = pool.slc_quota(domain);
    const uint32_t in_buffer = std::min(quota, state.kept_for_slc + state.in_slc_mode);
    // What has been set aside, and is missing there, comes out of the next erases.
    const int64_t whole = int64_t{state.free + state.erasing + state.kept_for_mount + in_buffer} -
                          pool.set_aside.for_mount - quota;
    auto segments = static_cast<double>(whole);
    for (const Frontier& at : std::span(&frontier(0, domain), slots)) {
        if (at.segment != none && !at.is_in_fixed_buffer)
            segments += 1 - static_cast<double>(at.position) / at.programs;
    }
    return segments * pool.units_per_segment;
}

uint64_t Log::units_in_buffer(DomainId domain) const {
    return modes.fixed_slc_bytes > 0 ? units_in_slc_mode(domain, [](SegmentId /*id*/) { return true; }) : 0;
}

double Log::segments_of_table(DomainId domain) const {
    if (table_slot == none) return 0;
    const Frontier& at = frontier(table_slot, domain);
    return tables.count(domain) + (at.segment == none ? 0 : ratio(at.position, at.programs));
}

bool Log::lacks_segment(DomainId domain) const {
    const uint32_t segments = pool.domain(domain).free + pool.domain(domain).erasing;
    if (segments != reserve) return segments < reserve;
    return std::ranges::any_of(std::span(&frontier(0, domain), slots), [this](const Frontier& at) {
        return units_left(at) == 0 && !at.is_in_fixed_buffer;
    });
}

PageAddress Log::page_at(SegmentId id, uint32_t position, const BlockShape& shape) const {
    if (parity_) return parity_->page_at(id, position, shape);
    if (pool.blocks_per_segment == 1) return {id, position * shape.pages_per_program};
    const auto row = static_cast<uint32_t>(by_members_.quotient(position));
    return {(id - row) * pool.blocks_per_segment + position, row * shape.pages_per_program};
}

uint32_t Log::programs_left_in_row(const Frontier& at) const {
    uint32_t programs = 1;
    for (uint32_t position = at.position; by_members_.remainder(position) != 0; ++position) {
        const bool takes_data = pool.is_usable(page_at(at.segment, position, shape_of(at)).block) &&
                                !(parity_ && parity_->is_due(at.segment, position));
        programs += takes_data ? 1 : 0;
    }
    return programs;
}

void Log::open_segment(Frontier& at, Intent intent) {
    at.segment = pool.open(
        at.domain, intent.cause == Cause::WearLevelling ? Temperature::Resting : at.temperature, at.mode);
    at.position = 0;
    at.row = none;
    at.intent = intent;
    if (parity_) parity_->opened(at.segment);
    const uint32_t last_slot = slot_of(at.segment);
    const StreamId before =
        last_slot == none || last_slot == slc_slot ? Placement::unwritten : stream_of(at.segment);
    segment_slots_[at.segment] = at.slot;
    if (flash_.array.serves_host()) {
        cell_modes_.opened(at.mode, pool.blocks_per_segment);
        if (at.mode == CellMode::Native && at.slot != home_slot)
            placement_.opened({at.segment, stream_of(at.segment), before, pool.blocks_per_segment});
    }
    move_on(at);
}

// Passes over blocks that cannot be programmed, writes the parity that is due, and closes the segment at its
// end.
void Log::move_on(Frontier& at) {
    const uint32_t end = at.programs;
    for (; at.position < end; ++at.position) {
        if (!pool.is_usable(next_page(at).block)) continue;
        if (!parity_ || !parity_->is_due(at.segment, at.position)) break;
        parity_->write(at.segment, at.position, at.intent, at.data_ready);
    }
    if (at.position == end) close_segment(std::exchange(at.segment, none));
}

void Log::close_segment(SegmentId id) {
    if (pool.mode(id) == CellMode::Slc) {
        pool.hold(id);
        slc.add(id);
    } else if (holds_table(id)) {
        pool.hold(id);
        tables.add(id);
    } else if (slot_of(id) == checkpoint_slot) {
        pool.hold(id);
        checkpoint_segments_.push_back(id);
    } else if (is_home(id)) {
        pool.keep(id);
    } else {
        offer_for_cleaning(id);
    }
}

void Log::offer_for_cleaning(SegmentId id) {
    pool.close(id);
    gainful_[pool.domain_of(id)] += pool.is_gainful(id) ? 1 : 0;
    policy_->add(id);
}

void Log::release_checkpoints_except(const std::vector<SegmentId>& kept) {
    for (const SegmentId id : std::exchange(checkpoint_segments_, {})) {
        std::ranges::binary_search(kept, id) ? checkpoint_segments_.push_back(id) : offer_for_cleaning(id);
    }
}

void Log::restore(SegmentId id, uint8_t label) {
    // Its mode is the cells' own, whatever became of its labels.
    const bool is_slc = pool.mode(id) == CellMode::Slc;
    segment_slots_[id] = is_slc                      ? slc_slot
                         : label == checkpoint_label ? checkpoint_slot
                         : label == home_label       ? home_slot
                                                     : std::min<uint32_t>(label, plan.streams.size() - 1);
    pool.restore_used(id);
    if (parity_) parity_->mounted(id);
    close_segment(id);
}

bool Log::open_next(Frontier& at, Intent intent) {
    const bool is_copy = intent.is_background();
    while (is_copy ? at.segment != none || pool.domain(at.domain).free > 0 : has_room_for_new_data(at)) {
        if (at.segment == none) open_segment(at, intent);
        if (at.segment == none) continue;  // in SLC mode, bad blocks have left it nothing but parity
        const PageAddress page = next_page(at);
        if (!is_copy && !flash_.has_credit(geometry_.die_of(page.block))) return false;
        if (!begin_program(at, page, intent)) continue;
        at.writer = is_copy ? Writer::Copies : intent.cause == Cause::Host ? Writer::Host : Writer::Tables;
        gathering(at.writer).push_back(frontiers_, index_of(at));
        return true;
    }
    return false;
}

// False if it has failed, and the frontier has moved on.
bool Log::begin_program(Frontier& at, PageAddress page, Intent intent) {
    at.row = static_cast<uint32_t>(by_members_.quotient(at.position++));
    at.intent = intent;
    if (!flash_.array.program_fails()) {
        ++at.programs_opened;
        at.program = flash_.open_program(page, intent, at.failed_program);
        return true;
    }
    at.failed_program = flash_.fail_program(page, intent, at.failed_program);
    pool.abandon(page.block);
    if (parity_) parity_->note_failure(at.segment, at.position - 1);
    move_on(at);
    return false;
}

bool Log::join_copies(Frontier& at, Intent intent) {
    if (!has_room_for_new_data(at)) return false;
    flash_.take_over(at.program, at.intent = intent);
    gathering(std::exchange(at.writer, Writer::Host)).remove(frontiers_, index_of(at));
    gathering(at.writer).push_back(frontiers_, index_of(at));
    return true;
}

void Log::close(Frontier& at) {
    gathering(at.writer).remove(frontiers_, index_of(at));
    flash_.close_program(std::exchange(at.program, none));
    move_on(at);
}

void Log::close_all(Writer writer) {
    while (!gathering(writer).empty()) close_first(writer);
}

DomainId Log::close_first(Writer writer) {
    if (gathering(writer).empty()) return none;
    Frontier& at = frontiers_[gathering(writer).front];
    close(at);
    return at.domain;
}

void Log::leave_segment(SegmentId open) {
    Frontier& at = frontier(slot_of(open), pool.domain_of(open));
    at.segment == open ? leave_segment(at) : homes->leave(open);
}

void Log::leave_segment(Frontier& at) {
    if (at.program != none) close(at);
    if (at.segment == none) return;
    if (parity_) parity_->finish_early(at.segment, at.position, at.intent);
    close_segment(std::exchange(at.segment, none));
}

// An erase waits for the programs that replace its block's data, so those must not be left gathering.
void Log::close_holders_of(SegmentId id) {
    for (const Writer writer : {Writer::Host, Writer::Tables}) {
        for (uint32_t index = gathering(writer).front; index != none;) {
            Frontier& at = frontiers_[index];
            index = at.links.next;
            if (flash_.holds(at.program, id * pool.blocks_per_segment, (id + 1) * pool.blocks_per_segment))
                close(at);
        }
    }
}

void Log::begin_cleaning(SegmentId id, bool is_for_room) {
    const bool is_held_table = holds_table(id) && pool[id].state == Segment::State::Held;
    if (is_held_table) pool.close(id);
    pool.begin_cleaning(id);
    if (is_held_table || is_home(id)) return;
    if (pool.mode(id) == CellMode::Slc) {
        slc.remove(id);
        if (flash_.array.serves_host()) cell_modes_.emptying_slc(pool.blocks_per_segment);
        return;
    }
    const DomainId domain = pool.domain_of(id);
    const bool is_gainful = pool.is_gainful(id);
    gainful_[domain] -= is_gainful ? 1 : 0;
    // Even blind draws come to a gainful segment long before this.
    fruitless_[domain] = is_gainful ? 0 : fruitless_[domain] + (is_for_room ? 1 : 0);
    if (fruitless_[domain] >= uint64_t{100} * pool.segments_per_domain)
        policy_->breach("it keeps picking blocks that win no room");
    if (flash_.array.serves_host()) placement_.emptying(id, stream_of(id));
    policy_->remove(id);
}

Log::Run Log::take_run(Frontier& at, uint64_t units, Intent intent) {
    if (at.segment == none) open_segment(at, intent);
    at.intent = intent;
    const uint64_t longest = uint64_t{programs_in_longest_run(at)} * geometry_.units_per_program;
    const Run run{geometry_.address_of(next_page(at)), static_cast<uint32_t>(std::min(units, longest))};
    claim(at, run, intent.cause);
    return run;
}

void Log::claim(Frontier& at, Run run, Cause cause) {
    const uint32_t programs = (run.units - 1) / geometry_.units_per_program + 1;
    pool.validate_range(at.segment, run.first, run.units);
    if (cause == Cause::Host) pool.tick(at.domain, run.units);
    at.position += programs;
    at.programs_opened += programs;
}

void Log::close_as_stale(SegmentId id) {
    const BlockId first = id * pool.blocks_per_segment;
    for (BlockId block = first; block < first + pool.blocks_per_segment; ++block) {
        if (pool.is_usable(block)) flash_.array.set_programmed(block, geometry_.pages_per_block);
    }
    segment_slots_[id] = 0;
    offer_for_cleaning(id);
}

void Log::count_stale(SegmentId id, uint32_t units) {
    const bool was_gainful = pool.is_gainful(id);
    pool.count_stale(id, units);
    if (!was_gainful && pool.is_gainful(id)) ++gainful_[pool.domain_of(id)];
    policy_->update(id);
}

// Whole rows, where the frontier is at the start of one and its segment has no bad block. Gives the units.
uint64_t Log::fill_rows(Frontier& at, uint64_t most_units, Cause cause) {
    const uint32_t members = pool.blocks_per_segment, in_program = geometry_.units_per_program;
    if (most_units < uint64_t{members} * in_program || by_members_.remainder(at.position) != 0 ||
        pool.bad_blocks_in(at.segment) > 0)
        return 0;
    const uint32_t first_row = at.position / members;
    const auto rows = static_cast<uint32_t>(
        std::min<uint64_t>(geometry_.programs_per_block - first_row, most_units / in_program / members));
    for (const BlockId block : pool.blocks_of(at.segment)) {
        flash_.array.set_programmed(block, (first_row + rows) * geometry_.pages_per_program);
        pool.validate_range(at.segment,
                            geometry_.address_of({block, first_row * geometry_.pages_per_program}),
                            rows * in_program);
    }
    uint32_t programs = rows * members;
    const uint32_t end = at.position + programs;
    while (parity_ && at.position < end) {
        at.position = pool.parity.end_of(pool.parity.stripe_of(at.position), at.programs);
        if (at.position > end) break;
        const Address first = address_at(at.segment, at.position - 1);
        pool.invalidate_between(at.segment, first, first + in_program, in_program);
        --programs;
    }
    at.position = end;
    at.intent = {cause};
    at.programs_opened += programs;
    if (cause == Cause::Host) pool.tick(at.domain, uint64_t{programs} * in_program);
    move_on(at);
    return uint64_t{programs} * in_program;
}

void Log::append_anonymous(Frontier& at, uint64_t units, Cause cause) {
    while (units > 0) {
        if (at.segment == none) open_segment(at, {cause});
        const bool has_rows = pool.blocks_per_segment > 1 || parity_;
        if (const uint64_t filled = has_rows ? fill_rows(at, units, cause) : 0; filled > 0) {
            units -= filled;
            continue;
        }
        units -= append_anonymous_run(at, units, cause).units;
    }
}

Log::Run Log::append_anonymous_run(Frontier& at, uint64_t most_units, Cause cause) {
    const Run run = take_run(at, most_units, {cause});
    const PageAddress last = geometry_.page_of(run.first + run.units - 1);
    flash_.array.set_programmed(
        last.block, last.page + geometry_.pages_per_program - last.page % geometry_.pages_per_program);
    move_on(at);
    return run;
}

uint64_t Log::append_anonymous_row(Frontier& at) {
    if (at.segment == none) open_segment(at, {Cause::Host});
    const uint32_t in_program = geometry_.units_per_program;
    const uint64_t filled = fill_rows(at, uint64_t{pool.blocks_per_segment} * in_program, Cause::Host);
    if (filled == 0) append_anonymous(at, in_program, Cause::Host);
    return std::max<uint64_t>(filled, in_program);
}

}  // namespace kilnsim

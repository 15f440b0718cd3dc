// The part of ZonedMapping that programs zones' blocks, and parks what cannot go there yet.

#include "ftl/zones/zoned_mapping.h"

namespace kilnsim {

Frontier& ZonedMapping::next_frontier(ZoneId id) {
    Zone& zone = state_[id];
    if (zone.turn == none) zone.turn = blocks_.next_turn();
    return blocks_.frontier(id, blocks_.domain_of(id, by_program_.quotient(zone.placed) + zone.turn));
}

// How far the zone's blocks are to be programmed. An empty zone has none to pad.
uint64_t ZonedMapping::end_of(ZoneId id) const {
    const uint64_t finished_at = records_[id].finished_at;
    if (finished_at == nowhere || (pads_to_finish_ && state_[id].is_finishing && finished_at > 0))
        return zones_.units_per_zone;
    return round_up(finished_at, geometry_.units_per_program);
}

// What a buffer in SLC mode holds stays there, until that is flushed or stands in the way of newer data.
bool ZonedMapping::is_wanted(ZoneId id) const {
    const Zone& zone = state_[id];
    const uint64_t next = program_at(id, zone.placed), whole = program_at(id, zone.arrived);
    return next < whole && zone.placed < end_of(id) && (zone.is_finishing || buffers_.has_any(next, whole));
}

void ZonedMapping::want(ZoneId id) {
    if (!is_wanted(id) || std::ranges::count(wanted_, id) > 0) return;
    wanted_.push_back(id);
    has_news_ = true;
}

// The zones take turns, a program at a time.
void ZonedMapping::work() {
    has_news_ = false;
    check_domains();
    for (size_t refusals = 0; refusals < wanted_.size() && !is_worn_out();) {
        const ZoneId id = wanted_.front();
        wanted_.pop_front();
        if (!is_wanted(id)) continue;
        refusals = try_place_next(id) ? 0 : refusals + 1;
        wanted_.push_back(id);
        check_domains();
    }
    if (park_leaving() && std::exchange(closes_when_parked_, false)) PageMapping::close_programs();
    if (!is_worn_out()) return;
    is_stranded_ = true;
    buffers_.stop_waiting();
    for (Zone& zone : state_) end_finishing(zone);
}

// Not as a segment is taken, since garbage collection may be the one that is taking it.
void ZonedMapping::check_domains() {
    while (!unchecked_.empty()) cleaner_.check(unchecked_.extract(unchecked_.begin()).value());
}

// False while it has to wait.
bool ZonedMapping::try_place_next(ZoneId id) {
    using Room = ZoneBlocks::Room;
    const uint64_t placed = state_[id].placed;
    const DomainId domain = next_frontier(id).domain;
    if (upkeep() != nullptr) upkeep()->tend(domain);
    if (blocks_.room_at(next_frontier(id)) == Room::Later) cleaner_.check(domain);
    if (state_[id].placed != placed) return true;  // emptying a buffer in SLC mode has moved it on

    Frontier& at = next_frontier(id);
    const Room room = blocks_.room_at(at);
    if (room == Room::Later && cleaner_.is_busy(domain)) return false;
    if (room == Room::Now) return write_program(id, at, {}) || blocks_.room_at(at) != Room::Now;
    if (const uint64_t program = program_at(id, placed); buffers_.of(program) != nullptr) {
        buffers_.send_away(program);
        closes_when_parked_ = true;
    }
    move_on(id);
    return true;
}

// True if none is left.
bool ZonedMapping::park_leaving() {
    while (const std::optional<uint64_t> program = buffers_.next_to_leave()) {
        WriteBuffers::Gathering& gathering = *buffers_.of(*program);
        for (std::optional<UnitWrite>& write : gathering.writes) {
            if (!write) continue;
            const std::optional<OpRef> parked = try_park(*write);
            if (!parked) return false;
            buffers_.depends_on(gathering, *parked);
            write.reset();
        }
        buffers_.remove(*program);
    }
    return true;
}

std::optional<Homes::Program> ZonedMapping::bring_towards(Unit unit, Intent intent) {
    if (!zones_.is_sequential(unit) || !flash_.array.serves_host()) return std::nullopt;
    const ZoneId id = zones_.zone_of(unit);
    const uint64_t program = by_program_.quotient(unit);
    const Zone& zone = state_[id];
    if (program < program_at(id, zone.placed) || program >= program_at(id, zone.arrived)) return std::nullopt;
    Frontier& at = next_frontier(id);
    return blocks_.room_at(at) == ZoneBlocks::Room::Now ? write_program(id, at, intent) : std::nullopt;
}

std::optional<Homes::Program> ZonedMapping::write_program(ZoneId id, Frontier& at, Intent intent) {
    const uint64_t number = program_at(id, state_[id].placed);
    const WriteBuffers::Gathering* const gathering = buffers_.of(number);
    if (gathering != nullptr && !intent.is_background()) {
        for (const std::optional<UnitWrite>& write : gathering->writes | std::views::reverse) {
            if (write) intent = write->intent();  // the first one's stands
        }
    }
    const uint32_t free_before = log_.pool.domain(at.domain).free;
    blocks_.move(at, [&] { log_.open_at_home(at, intent); });
    if (log_.pool.domain(at.domain).free != free_before) {
        unchecked_.insert(at.domain);
        has_news_ = true;
    }
    if (at.program == none) return std::nullopt;

    Program program{flash_.op_of(at.program)};
    flash_.begin_batch();
    const Unit first = number * geometry_.units_per_program;
    const std::optional<UnitWrite> nothing;
    for (uint32_t index = 0; index < geometry_.units_per_program; ++index) {
        const std::optional<UnitWrite>& write = gathering != nullptr ? gathering->writes[index] : nothing;
        if (write) {
            add_new_data(at, *write);
        } else if (const Address parked_at = table_.address_of(first + index); parked_at != nowhere) {
            add_parked_data(at, first + index, parked_at, intent);
            ++program.units_moved;
        } else {
            flash_.add_padding(at.program);
        }
    }
    const SegmentId segment = at.segment;
    blocks_.move(at, [&] { log_.close_at_home(at); });
    note_if_empty(id, segment);
    if (state_[id].finishing != none) flash_.ops.require(state_[id].finishing, program.op);
    if (gathering != nullptr) {
        buffers_.depends_on(*gathering, program.op);
        buffers_.remove(number);
    }
    move_on(id);
    return program;
}

void ZonedMapping::add_new_data(Frontier& at, const UnitWrite& write) {
    const Address replaced = table_.address_of(write.unit);
    log_.placed_at_home(at, write.unit, add_write(at.program, write, write.intent(), replaced, {}));
    log_.pool.tick(at.domain, 1);
    note_write_beside_log(write);
    replaced == nowhere ? static_cast<void>(++stored_) : log_.invalidate(replaced);
}

// Garbage collection counts its own copies.
void ZonedMapping::add_parked_data(Frontier& at, Unit unit, Address parked_at, Intent intent) {
    if (!intent.is_background()) {
        const bool migrates = log_.pool.mode(log_.pool.segment_of(parked_at)) == CellMode::Slc;
        intent = intent.because_of(migrates ? Cause::Migration : Cause::PartialUnit);
        if (migrates) cleaner_.count_migration();
    }
    const Address address = flash_.add_copy(at.program, parked_at, intent, false);
    table_.map(unit, address);
    log_.placed_at_home(at, unit, address);
    log_.invalidate(parked_at);
    bytes_rewritten_ += geometry_.unit_size;
}

void ZonedMapping::move_on(ZoneId id) {
    state_[id].placed += geometry_.units_per_program;
    close_if_complete(id);
}

void ZonedMapping::close_if_complete(ZoneId id) {
    if (state_[id].placed < end_of(id)) return;
    for (const SegmentId segment : blocks_.leave_all(id)) note_if_empty(id, segment);
    end_finishing(state_[id]);
}

void ZonedMapping::note_if_empty(ZoneId id, SegmentId segment) {
    const Segment& closed = log_.pool[segment];
    if (closed.state == Segment::State::Kept && closed.used == closed.lost) padded_.emplace(id, segment);
}

bool ZonedMapping::give_up_segment(DomainId domain) {
    const SegmentId id = blocks_.first_with_unused_room(domain);
    if (id == none) return false;
    log_.release_home(id);
    blocks_given_up_ += log_.pool.blocks_per_segment;
    most_parked_ = std::max(most_parked_, parked());
    return true;
}

}  // namespace kilnsim

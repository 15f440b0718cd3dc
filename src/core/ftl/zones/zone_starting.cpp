// The part of ZonedMapping that fills a new device, loads a saved one, and finds its zones after a power cut.

#include "ftl/zones/zoned_mapping.h"
#include "sim/error.h"

namespace kilnsim {

// Zones do not age: whatever their history, each is in order in its own blocks.
void ZonedMapping::precondition(const Preconditioning& plan) {
    begin_preconditioning(plan);
    const Unit end = plan.units[0];
    fill_in_log(0, std::min(end, zones_.first_unit(zones_.conventional_zones)));
    for (ZoneId id = zones_.conventional_zones; id < zones_.zones && zones_.first_unit(id) < end; ++id) {
        fill(id, std::min(end - zones_.first_unit(id), zones_.units_per_zone));
        plan.progress(ratio(zones_.first_unit(id), end));
    }
    fill_in_log(zones_.first_unit(zones_.zones), end);
    cleaner_.check_all();
}

void ZonedMapping::fill_in_log(Unit first, Unit end) {
    for (Unit unit = first; unit < end; ++unit)
        ensure(PageMapping::try_write({unit, geometry_.unit_size, {}, {}}).has_value(),
               "no room to precondition");
}

// Units that come to lie where the layout would put them need no entry in the table.
void ZonedMapping::fill(ZoneId id, uint64_t units) {
    const uint32_t in_program = geometry_.units_per_program;
    const bool has_homes = zones_.conventional_zones == 0;
    const Unit first = zones_.first_unit(id);
    state_[id].turn = 0;
    for (const Zone& zone = state_[id]; zone.placed + in_program <= units; move_on(id)) {
        const Unit unit = first + zone.placed;
        Frontier& at = next_frontier(id);
        if (at.segment == none) cleaner_.check(at.domain);
        if (blocks_.room_at(at) != ZoneBlocks::Room::Now) {
            fill_in_log(unit, unit + in_program);
        } else {
            Address address = nowhere;
            blocks_.move(at, [&] { address = log_.append_anonymous_run(at, in_program, Cause::Host).first; });
            log_.units_at_homes += in_program;
            const bool is_at_home = has_homes && address == layout_.home_of(unit);
            for (uint32_t each = 0; !is_at_home && each < in_program; ++each)
                table_.map(unit + each, address + each);
        }
        if (has_homes) table_.set_at_home(unit + in_program);
    }
    fill_in_log(first + state_[id].placed, first + units);
    state_[id].arrived = units;
    stored_ += units;
}

void ZonedMapping::restart() {
    for (ZoneId id = zones_.conventional_zones; id < zones_.zones; ++id) recover(id);
    std::tie(stored_, log_.units_at_homes) = count_units();
    for (SegmentId id = 0; id < log_.pool.segments(); ++id) {
        const Segment& segment = log_.pool[id];
        if (segment.state == Segment::State::Kept && segment.used == segment.lost) log_.release_home(id);
    }
    PageMapping::restart();
}

// The write pointer follows the last unit that is found. What is missing before it reads as zeros.
void ZonedMapping::recover(ZoneId id) {
    Zone& zone = state_[id];
    Record& record = records_[id];
    flash_.sequence = std::max(flash_.sequence, record.reset_at);
    for (uint64_t offset = 0; offset < zones_.units_per_zone; ++offset) {
        const Unit unit = zones_.first_unit(id) + offset;
        const Address address = table_.address_of(unit);
        if (address == nowhere) continue;
        if (flash_.array.label(address).sequence <= record.reset_at) {
            table_.unmap(unit);
            log_.invalidate(address);
            continue;
        }
        zone.arrived = offset + 1;
        if (log_.is_home(log_.pool.segment_of(address)))
            zone.placed = round_up(zone.arrived, geometry_.units_per_program);
    }
    if (record.finished_at != nowhere)
        record.finished_at = std::exchange(zone.arrived, zones_.units_per_zone);
}

// Of sequential zones: all that are in flash, and those that are in their own blocks.
std::pair<uint64_t, uint64_t> ZonedMapping::count_units() const {
    uint64_t stored = 0, at_homes = 0;
    for (ZoneId id = zones_.conventional_zones; id < zones_.zones; ++id) {
        for (Unit unit = zones_.first_unit(id); unit < zones_.first_unit(id + 1); ++unit) {
            const Address address = table_.address_of(unit);
            if (address == nowhere) continue;
            ++stored;
            at_homes += log_.is_home(log_.pool.segment_of(address)) ? 1 : 0;
        }
    }
    return {stored, at_homes};
}

void ZonedMapping::audit() const {
    PageMapping::audit();
    ensure(count_units() == std::pair(stored_, log_.units_at_homes),
           "the zones' units are not as many as counted");
    for (SegmentId id = 0; id < log_.pool.segments(); ++id) {
        const Address end = log_.pool.first_address(id + 1);
        ZoneId owner = none;
        for (Address at = log_.pool.first_address(id);
             log_.is_home(id) && (at = log_.pool.valid_units().next(at, end)) < end; ++at) {
            const Unit unit = table_.owner_of(at);
            const ZoneId before = std::exchange(owner, zones_.zone_of(unit));
            ensure(zones_.is_sequential(unit) && (before == none || before == owner),
                   "a zone's block holds another's data");
        }
    }
}

void ZonedMapping::serialize(Archive& archive) {
    PageMapping::serialize(archive);
    archive("zone_blocks", blocks_, "zones", fixed_size(state_), "padded", padded_, "partial_units", partial_,
            "stored", stored_, "units_at_homes", log_.units_at_homes);
    serialize_lasting(archive);
    archive.check("a zone", [this] {
        const auto is_sound = [this](const Zone& zone) {
            return std::max(zone.placed, zone.arrived) <= zones_.units_per_zone &&
                   by_program_.remainder(zone.placed) == 0;
        };
        const auto ends_within = [this](const Record& record) {
            return record.finished_at == nowhere || record.finished_at <= zones_.units_per_zone;
        };
        return all_below(padded_ | std::views::values, log_.pool.segments()) &&
               std::ranges::all_of(state_, is_sound) && std::ranges::all_of(records_, ends_within);
    });
}

void ZonedMapping::serialize_lasting(Archive& archive) { archive("zone_records", fixed_size(records_)); }

}  // namespace kilnsim

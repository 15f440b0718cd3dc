#include "ftl/zones/zoned_mapping.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const ChoiceParam<bool> finish_pads{
    {.key = "zns.finish",
     .fallback = "pads",
     .help =
         "Whether finishing a zone only marks it as full (marks), or programs the rest of its blocks (pads).",
     .choices = "marks,pads",
     .only_with = with_zones}};

const Counter parked_zone_bytes{
    {.key = "zones.bytes_parked",
     .help = "Zones' data that was first written outside their blocks: to a buffer in SLC mode, or because a "
             "flush or another zone came before it made a whole program.",
     .only_with = with_zones}};
const Counter rewritten_zone_bytes{{.key = "zones.bytes_rewritten",
                                    .help = "Parked data that was written again, into its zone's blocks.",
                                    .only_with = with_zones}};
const Counter zone_blocks_given_up{
    {.key = "zones.blocks_given_up",
     .help = "Partly used blocks of zones that garbage collection took over, for lack of free space.",
     .only_with = with_zones}};

const Register<Mapping, ZonedMapping> registered{
    "zoned", "The host writes zones in order and resets them, as under ZNS and zoned UFS."};

Mapping::Context checked_for_zones(const Mapping::Context& context) {
    const Config& config = context.config;
    if (config.holds(with_nvm_tier) || ram_region_bytes(config) > 0) {
        refuse("zns and ", config.holds(with_nvm_tier) ? "nvm.size" : "ram.size",
               " do not combine: that memory would keep back some of a zone's writes, which the flash needs "
               "in order. Keep one");
    }
    if (config.holds({Placement::key, "fdp"}))
        refuse("zns and fdp do not combine: the zones decide which data shares a block. Keep one");
    return context;
}

bool reaches_last_byte(const UnitWrite& write, uint32_t unit_size) {
    return write.touched != 0 ? write.touched >> 63 != 0 : write.begin + write.bytes == unit_size;
}

}  // namespace

ZonedMapping::ZonedMapping(const Context& context)
    : PageMapping(checked_for_zones(context)),
      zones_(layout_.zones()),
      by_program_(geometry_.units_per_program),
      pads_to_finish_(context.config[finish_pads]),
      buffers_(context.config, zones_, flash_),
      blocks_(context.config, layout_, geometry_, log_, cleaner_),
      state_(zones_.zones),
      records_(zones_.zones),
      bytes_parked_(counter(parked_zone_bytes)),
      bytes_rewritten_(counter(rewritten_zone_bytes)),
      blocks_given_up_(counter(zone_blocks_given_up)) {
    log_.homes = this;
    adopt(buffers_);
}

Source ZonedMapping::read(Unit unit, uint32_t bytes, const Tags& tags) {
    const UnitWrite* const held = buffers_.find(unit);
    if (held == nullptr) return fetch(unit, bytes, Intent::of(tags), {});
    if (held->bytes == geometry_.unit_size) return held->source;
    const Source older = fetch(unit, bytes, Intent::of(tags), {});
    return {flash_.ops.join(held->source.ready, older.ready), held->source.data.over(older.data)};
}

void ZonedMapping::read_run(const RunRead& run) {
    buffers_.has_any(by_program_.quotient(run.first), by_program_.quotient(run.end - 1) + 1)
        ? UnitStore::read_run(run)  // NOLINT(bugprone-parent-virtual-call): unit by unit
        : fetch_run(run);
}

bool ZonedMapping::has_arrived(Unit unit) const {
    return (buffers_.find(unit) != nullptr || is_written(unit)) && !partial_.contains(unit);
}

void ZonedMapping::note_arrivals(ZoneId id) {
    Zone& zone = state_[id];
    const Unit first = zones_.first_unit(id);
    const uint64_t before = program_at(id, zone.arrived);
    const uint64_t end = std::min(records_[id].finished_at, zones_.units_per_zone);
    while (zone.arrived < end && has_arrived(first + zone.arrived)) ++zone.arrived;
    if (zone.arrived >= end) zone.arrived = zones_.units_per_zone;
    if (program_at(id, zone.arrived) == before) return;
    buffers_.make_due(before, program_at(id, zone.arrived));
    want(id);
}

std::optional<OpRef> ZonedMapping::try_write(const UnitWrite& write) {
    if (!zones_.is_sequential(write.unit)) return PageMapping::try_write(write);
    const bool was_whole = has_arrived(write.unit);
    const std::optional<OpRef> durable = is_worn_out() ? std::nullopt : take(write);
    if (durable) {
        const ZoneId id = zones_.zone_of(write.unit);
        const uint64_t offset = write.unit - zones_.first_unit(id);
        const bool may_get_more = !was_whole && offset >= state_[id].arrived &&
                                  offset + 1 != records_[id].finished_at &&
                                  !reaches_last_byte(write, geometry_.unit_size);
        may_get_more ? static_cast<void>(partial_.insert(write.unit))
                     : static_cast<void>(partial_.erase(write.unit));
        note_arrivals(id);
        buffers_.share_out(id, program_at(id, state_[id].arrived));
    }
    if (has_news_ || buffers_.next_to_leave() || is_worn_out()) work();
    return durable;
}

// Into its zone's write buffer, unless a buffer in SLC mode takes it. Parts of a unit may overtake each
// other, and the one that finds its place programmed stays in the log.
std::optional<OpRef> ZonedMapping::take(const UnitWrite& write) {
    const ZoneId id = zones_.zone_of(write.unit);
    const uint64_t program = by_program_.quotient(write.unit);
    const bool is_late = program < program_at(id, state_[id].placed);
    if (buffers_.of(program) == nullptr) {
        if (is_late) return try_park(write);
        const bool is_new = !is_written(write.unit);
        // As a device's own copies do, the host layer's go straight to native blocks.
        const SlcOffer offer =
            write.tags.flow == Tags::flow_of_copies ? SlcOffer{} : offer_to_slc_mode(write);
        if (offer.program) count_parked(is_new);
        if (offer.is_taken) return offer.program;
        if (program < program_at(id, state_[id].placed)) return try_park(write);
    }
    const OpRef durable = buffers_.add(write);
    if (!is_late && program < program_at(id, state_[id].arrived)) {
        buffers_.make_due(program, program + 1);
        want(id);
    }
    padding_timer_.touch();
    return durable;
}

std::optional<OpRef> ZonedMapping::try_park(const UnitWrite& write) {
    const bool is_new = !is_written(write.unit);
    const std::optional<OpRef> program = PageMapping::try_write(write);
    if (program) count_parked(is_new);
    return program;
}

void ZonedMapping::count_parked(bool is_new) {
    bytes_parked_ += geometry_.unit_size;
    stored_ += is_new ? 1 : 0;
    most_parked_ = std::max(most_parked_, parked());
}

void ZonedMapping::close_programs() {
    buffers_.close_all();
    closes_when_parked_ = true;
    work();
    PageMapping::close_programs();
}

void ZonedMapping::close_all_programs() {
    close_programs();
    PageMapping::close_all_programs();
}

void ZonedMapping::resume() {
    PageMapping::resume();
    work();
}

OpRef ZonedMapping::finish(ZoneId id, uint64_t units) {
    Zone& zone = state_[id];
    if (records_[id].finished_at != nowhere) return {};
    records_[id].finished_at = units;
    zone.is_finishing = true;
    if (flash_.is_timed()) zone.finishing = flash_.ops.create(OpKind::Join, {});
    const OpRef finished = flash_.is_timed() ? flash_.ops.ref(zone.finishing) : OpRef{};
    if (units > 0) partial_.erase(zones_.first_unit(id) + units - 1);
    note_arrivals(id);
    buffers_.share_out(id, program_at(id, zone.arrived));
    want(id);
    close_if_complete(id);
    work();
    return finished;
}

void ZonedMapping::end_finishing(Zone& zone) {
    zone.is_finishing = false;
    if (zone.finishing != none) flash_.ops.release(std::exchange(zone.finishing, none));
}

void ZonedMapping::discard(Unit first, Unit end) {
    zones_.is_sequential(first) ? reset(zones_.zone_of(first)) : PageMapping::discard(first, end);
}

// The host does not wait for the erases.
void ZonedMapping::reset(ZoneId id) {
    const Unit first = zones_.first_unit(id), end = zones_.first_unit(id + 1);
    buffers_.drop(id);
    partial_.erase(partial_.lower_bound(first), partial_.lower_bound(end));
    end_finishing(state_[id]);
    const std::vector<SegmentId> open = blocks_.leave_all(id);
    std::set<SegmentId> own(open.begin(), open.end());
    while (const auto padded = padded_.extract(id)) own.insert(padded.mapped());
    SegmentId last = none;
    for (Unit unit = first; unit < end; ++unit) {
        const Address address = table_.address_of(unit);
        if (address == nowhere) continue;
        --stored_;
        const SegmentId segment = log_.pool.segment_of(address);
        if (std::exchange(last, segment) != segment && log_.is_home(segment)) own.insert(segment);
    }
    PageMapping::discard(first, end);
    state_[id] = {};
    records_[id] = {.reset_at = flash_.sequence};
    for (const SegmentId segment : own) cleaner_.erase_home(segment);
    work();
}

ZoneStore::Found ZonedMapping::found_in(ZoneId id) const {
    const uint64_t finished_at = records_[id].finished_at;
    return {std::min(state_[id].arrived, finished_at), finished_at != nowhere};
}

void ZonedMapping::reset_statistics() {
    PageMapping::reset_statistics();
    most_parked_ = parked();
}

void ZonedMapping::report(Report& report) const {
    constexpr uint64_t zone_entry = 4;  // a segment's number, or a write pointer with its zone's state
    const uint64_t segments_in_zone = zones_.units_per_zone / log_.pool.data_units_per_segment;
    const uint64_t sequential = zones_.zones - zones_.conventional_zones;
    const uint64_t of_zones = sequential * (segments_in_zone + 1) * zone_entry;
    const uint64_t in_log = zones_.units() - sequential * zones_.units_per_zone + most_parked_;
    report["zones.zone_table_bytes"] = of_zones;
    report["zones.table_bytes"] = of_zones + in_log * SparseTable::entry_bytes(geometry_.units);
    report["zones.stored_bytes"] = stored_ * geometry_.unit_size;
    report["zones.most_parked_bytes"] = most_parked_ * geometry_.unit_size;
}

}  // namespace kilnsim

#include "ftl/page/page_mapping.h"

#include <cmath>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const PolicyParam<Allocation> allocation{
    {.fallback = "dynamic",
     .help = "The page allocation policy, which chooses the plane that a write goes to.",
     .only_with = with_page_log,
     .shapes_state = true}};
const PolicyParam<Placement> placement_kind{
    {.fallback = "plain",
     .help = "The data placement policy, which chooses a write's stream and so which data shares a block. "
             "Hot and cold data are separated here.",
     .only_with = with_page_log,
     .shapes_state = true,
     .takes_class = true}};
const PolicyParam<CellModePolicy> cell_mode{
    {.fallback = "native",
     .help = "The SLC cache policy, which chooses the writes that go to blocks in SLC mode first. It "
             "combines with any ftl.placement.",
     .only_with = with_page_log,
     .shapes_state = true}};
const ChoiceParam<bool> open_blocks{
    {.key = "ftl.open_blocks",
     .fallback = "shared",
     .help = "Whether partitions on one plane write to the same open block. With a block each, their data "
             "does not mix, and priorities also order their programs.",
     .choices = "shared,per-partition",
     .only_with = {Allocation::key, "static"},
     .also_with = {Placement::key, "plain"},
     .shapes_state = true}};

// A mapping that inherits from PageMapping may read and write in its own way, which runs must not pass by.
struct WholeTable final : PageMapping {
    using PageMapping::PageMapping;
    void read_run(const RunRead& run) override { fetch_run(run); }
    bool would_refuse_again() const override { return refusal_stands(); }
    uint32_t room_for_run() const override { return room_in_program(); }
    OpRef write_run(std::span<const Unit> units, Priority priority) override {
        return join_program(units, priority);
    }
};

const Register<Mapping, WholeTable> registered{
    "page",
    "Page mapping: the whole L2P table is in memory, and maps each mapping unit to any place in the flash."};

}  // namespace

PageMapping::PageMapping(const Context& context, Translation::Plan translation)
    : TableMapping(context, translation.entries_per_page == 0
                                ? 0
                                : divide_up(context.layout.units(), translation.entries_per_page)),
      keeps_partitions_apart_(context.config[open_blocks]),
      entries_per_table_unit_(translation.entries_per_page),
      allocation_(allocation.make(context.config, {context.config, layout_, flash_})),
      placement_(placement_kind.make(context.config,
                                     {context.config, layout_, flash_, context.events, context.idle, seed_})),
      cell_modes_(cell_mode.make(context.config,
                                 {context.config, layout_, flash_, context.events, context.idle, seed_})),
      log_(pool_context(context), layout_, *placement_, *cell_modes_,
           {.blocks_per_segment = allocation_->blocks_per_segment(),
            .reserve = options_.reserve,
            .table_units = own_units_,
            .host_lanes = keeps_partitions_apart_ ? layout_.lanes() : 1,
            .recovery = recovery_of(context.config)}),
      has_choice_(log_.plan.sorts_writes || log_.slc_slot != none),
      writes_follow_each_other_(allocation_->fills_each_program() && !log_.plan.sorts_writes &&
                                (log_.slc_slot == none || log_.modes.chooses_alike) &&
                                !log_.pool.sorts_data() && layout_.partitions().size() == 1),
      cleaner_(pool_context(context), log_, table_,
               {.copy_back = options_.copy_back,
                .held_segments = log_.checkpoint_slot == none
                                     ? 0
                                     : Checkpoints::segments_held(geometry_, log_.pool, mapped_units()),
                .may_be_overfull = flash_.array.keeps_labels() && !allocation_->is_static(),
                .shares_planes = layout_.is_whole(),
                .most_segments = layout_.zones().exists() ? layout_.zones().log_rows : none}),
      account_(cleaner_, log_, flash_, context.idle) {
    placement_->attach(log_, cleaner_);
    if (log_.checkpoint_slot != none)
        checkpoints_.emplace(context.config, flash_, context.events, log_, cleaner_, table_, mapped_units());
    cleaner_.on_blocks_lost.connect<&PageMapping::check_spare>(this);
    if (log_.modes.fixed_slc_bytes > 0) buffer_.emplace(pool_context(context), log_, cleaner_, *cell_modes_);
    if (log_.modes.upkeep) {
        if (!buffer_) cell_modes_->breach("its plan has upkeep, and no fixed buffer");
        auto upkeep = std::make_unique<BufferUpkeep>(log_, cleaner_, *cell_modes_, flash_, mapped_units());
        upkeep_ = upkeep.get();
        cleaner_.add_job("buffer_upkeep", std::move(upkeep));
    }

    std::vector<uint64_t> all_units;
    for (const Partition& partition : layout_.partitions()) all_units.push_back(partition.units);
    for (const Cohort& cohort : cohorts(all_units)) {
        // A dynamic choice needs a plane with room for whole programs, whichever way the data has spread.
        const uint64_t slack =
            allocation_->is_static() ? 0 : uint64_t{log_.slots} * geometry_.units_per_program;
        demands_.emplace_back(cohort.domains, cohort.units() + slack * cohort.domains.size());
    }
    for (Unit unit = layout_.units(); unit < layout_.units() + own_units_; ++unit) {
        const auto [partition, offset] = place_of(unit);
        ++demands_[allocation_->is_static() ? partition.plane_of(layout_.stripe_of(offset)) : partition.group]
              .second;
    }

    check_spare();
    if (out_of_spare_ && !flash_.array.has_lost_power) refuse_spare(shortfall());
    if (translation.make != nullptr)
        translation_ = translation.make({context, *this, *this, cleaner_, table_, log_});

    // Garbage collection comes first, since the policies' figures draw on its.
    for (Stage* stage : std::initializer_list<Stage*>{
             &cleaner_, &log_, buffer_ ? &*buffer_ : nullptr, allocation_.get(), placement_.get(),
             cell_modes_.get(), checkpoints_ ? &*checkpoints_ : nullptr, translation_.get()}) {
        if (stage != nullptr) adopt(*stage);
    }
}

void PageMapping::refuse_spare(uint64_t missing) const {
    if (layout_.zones().exists()) {
        refuse("zns.spare is too small for the blocks that are kept free, open or set aside: raise it by ",
               std::ceil(1000 * ratio(missing + 2 * log_.pool.units_per_segment,
                                      geometry_.units / log_.pool.domains)) /
                   1000);
    }
    const double needed =
        std::ceil(1000 * ratio(spare_units() + missing * log_.pool.domains, geometry_.units) + 1) / 1000;
    refuse("the over-provisioning (ftl.spare) is too small for the reserve: ", cleaner_.unusable_segments,
           " of each plane's ", geometry_.blocks_per_plane, " blocks are kept free, open or set aside",
           flash_.array.has_lost_blocks() ? ", and some are bad" : "",
           layout_.parity().exists() ? ", and ftl.parity_stripe takes its share" : "", ". ",
           needed < 0.99 ? concat("Raise ftl.spare to ", needed) : std::string("Add blocks"), ", or lower ",
           !log_.plan.key_for_streams.empty() ? log_.plan.key_for_streams
           : buffer_ && !log_.modes.upkeep    ? "slc_cache.size"
                                              : "ftl.cleaning_threshold");
}

// How many units the worst placed domains each lack.
uint64_t PageMapping::shortfall() const {
    uint64_t worst = 0;
    for (const auto& [domains, units] : demands_) {
        uint64_t capacity = 0;
        for (const DomainId domain : domains) capacity += cleaner_.capacity(domain);
        if (units > capacity) worst = std::max(worst, divide_up(units - capacity, domains.size()));
    }
    return worst;
}

// A part of the table belongs to the partition that it describes.
PageMapping::Place PageMapping::place_of(Unit unit) const {
    if (unit < layout_.units()) {
        const Partition& partition = layout_.partition_of(unit);
        return {partition, unit - partition.first};
    }
    const Unit described = (unit - layout_.units()) * entries_per_table_unit_;
    const Partition& partition = layout_.partition_of(described);
    return {partition, (described - partition.first) / entries_per_table_unit_};
}

Address PageMapping::home_of(Unit unit) const {
    const auto [partition, offset] = place_of(unit);
    return layout_.home_of(partition, offset);
}

Source PageMapping::read(Unit unit, uint32_t bytes, const Tags& tags) {
    if (!translation_) return fetch(unit, bytes, Intent::of(tags), {});
    Source source = fetch(unit, bytes, Intent::of(tags), translation_->look_up(unit, false, tags));
    translation_->write_back();
    return source;
}

std::optional<OpRef> PageMapping::try_write(const UnitWrite& write) {
    refusal_stands_ = false;
    if (translation_ && !translation_->write_back()) return std::nullopt;
    const Route chosen = prepare(write, Cause::Host);
    if (chosen.at == nullptr) return std::nullopt;
    const OpRef program =
        commit(chosen, write, Cause::Host, translation_ ? translation_->look_up_for(write) : OpRef{});
    if (translation_) translation_->write_back();
    return program;
}

bool PageMapping::try_rewrite_table(uint64_t page, Callback<> accepted) {
    const Unit unit = layout_.units() + page;
    const Route chosen = prepare({unit, geometry_.unit_size, {}, {}}, Cause::Table);
    if (chosen.at == nullptr) return false;
    accepted();
    OpRef held;
    const bool reads = !translation_->has_copy(page, held) && TableMapping::is_written(unit);
    commit(chosen,
           {unit,
            geometry_.unit_size,
            reads ? fetch(unit, geometry_.unit_size, {Cause::Table}, {}) : Source{held},
            {}},
           Cause::Table, {});
    return true;
}

void PageMapping::prefetch_entry(Unit unit) const {
    TableMapping::prefetch_entry(unit);
    if (translation_) translation_->prefetch(unit, false);
}

void PageMapping::prefetch_place(Unit unit) const {
    TableMapping::prefetch_place(unit);
    if (translation_) translation_->prefetch(unit, true);
}

void PageMapping::prefetch_table(uint64_t page, bool its_place) const {
    const Unit unit = layout_.units() + page;
    if (!its_place) return table_.prefetch(unit);
    const Address address = table_.address_of(unit);
    if (address == nowhere) return flash_.prefetch(geometry_.block_of(home_of(unit)));
    log_.pool.valid_units().prefetch(address);
    flash_.array.prefetch_age(geometry_.page_of(address));
}

StreamId PageMapping::stream_of(const UnitWrite& write) const {
    if (write.leaves_ram) return Placement::ram;
    const Address address = table_.address_of(write.unit);
    return address == nowhere ? Placement::unwritten : log_.stream_at(address);
}

PageMapping::Route PageMapping::route(const UnitWrite& write) {
    if (writes_follow_each_other_) return {.cells = cell_modes_->choose(write, false)};
    Route chosen{.from = stream_of(write)};
    if (log_.plan.sorts_writes) chosen.to = placement_->choose(write, chosen.from);
    if (chosen.to >= log_.plan.streams.size())
        placement_->breach("`choose` gave a stream that its plan does not have");
    if (log_.slc_slot != none) chosen.cells = cell_modes_->choose(write, chosen.from != Placement::unwritten);
    return chosen;
}

DomainId PageMapping::choose_domain(const Allocation::Choice& choice) {
    const DomainId domain = allocation_->choose(choice);
    if (domain != none && domain >= log_.pool.domains)
        allocation_->breach("`choose` gave a domain that does not exist");
    return domain;
}

uint32_t PageMapping::slot_for(Unit unit, const Partition& partition, const Route& route) {
    if (unit >= layout_.units()) return log_.table_slot;
    if (route.cells.mode == CellMode::Slc) return log_.slc_slot;
    if (route.to != 0) return route.to;
    if (log_.pool.is_hot(geometry_.block_of(unit))) return log_.hot_slot;
    return log_.slot_of_lane(keeps_partitions_apart_ ? partition.lane : 0);
}

PageMapping::Route PageMapping::prepare(const UnitWrite& write, Cause cause) {
    cleaner_.check_overfull();
    const bool may_follow = writes_follow_each_other_ && cause == Cause::Host;
    if (may_follow && last_place_ != nullptr && last_place_->is_gathering_new_data() && !is_worn_out())
        return {.cells = {last_place_->mode}, .at = last_place_};
    if (cause == Cause::Table && writes_follow_each_other_ && log_.pool.domains == 1) {
        Frontier& at = log_.frontier(log_.table_slot, 0);
        if (at.is_gathering_new_data() && !is_worn_out()) return {.at = &at};
    }
    if (may_follow) last_place_ = nullptr;
    return find_place(write, cause, false);
}

PageMapping::SlcOffer PageMapping::offer_to_slc_mode(const UnitWrite& write) {
    if (log_.slc_slot == none) return {};
    const bool follows =
        last_place_ != nullptr && last_place_->mode == CellMode::Slc && last_place_->is_gathering_new_data();
    const Route chosen =
        follows ? Route{.cells = {CellMode::Slc}, .at = last_place_} : find_place(write, Cause::Host, true);
    if (chosen.at == nullptr) return {chosen.cells.mode == CellMode::Slc};
    return {true, commit(chosen, write, Cause::Host, {})};
}

void PageMapping::note_write_beside_log(const UnitWrite& write) {
    if (is_routed(Cause::Host)) cell_modes_->placed(write, {});
    if (checkpoints_) checkpoints_->note_host_change();
}

// The fixed buffer has room, and a die is busy.
bool PageMapping::waits_for_slc_mode() const {
    const auto has_room = [this](DomainId domain) {
        return log_.has_room_for_new_data(log_.frontier(log_.slc_slot, domain));
    };
    const auto has_credit = [this](DieId die) { return flash_.has_credit(die); };
    return buffer_ && buffer_->takes_writes() &&
           std::ranges::any_of(std::views::iota(0U, log_.pool.domains), has_room) &&
           !std::ranges::all_of(std::views::iota(0U, geometry_.dies), has_credit);
}

PageMapping::Route PageMapping::find_place(const UnitWrite& write, Cause cause, bool only_in_slc_mode) {
    const bool may_follow = writes_follow_each_other_ && cause == Cause::Host;
    Route chosen = is_routed(cause) ? route(write) : Route{};
    const auto [partition, offset] = place_of(write.unit);
    for (bool has_changed = false;
         !is_worn_out() && (!only_in_slc_mode || chosen.cells.mode == CellMode::Slc);) {
        const uint32_t slot = slot_for(write.unit, partition, chosen);
        const DomainId domain = choose_domain({log_, cleaner_, slot, partition, layout_.stripe_of(offset)});
        if (chosen.cells.mode == CellMode::Slc && buffer_ &&
            (domain == none || !buffer_->takes_writes() ||
             !log_.has_room_for_new_data(log_.frontier(slot, domain)))) {
            if (only_in_slc_mode && domain == none && waits_for_slc_mode()) break;
            chosen.cells = {};  // it does not wait for the buffer to be emptied
            continue;
        }
        if (domain == none) break;
        Frontier& at = log_.frontier(slot, domain);
        // Pacing lets the host go on by whole rows, whose programs can then share multi-plane commands.
        if (at.program == none && !at.is_in_fixed_buffer && !cleaner_.admits(domain) &&
            !log_.is_within_row(at))
            break;
        const uint32_t quota = log_.pool.slc_quota(domain);
        if (upkeep_ != nullptr && at.program == none && upkeep_->tend(domain)) {
            has_changed = true;
            continue;
        }
        const uint64_t failures = flash_.counters.program_failures;
        has_changed = has_changed || at.segment == none || log_.pool.slc_quota(domain) != quota;
        if (log_.open(at, write.intent(cause))) {
            if (may_follow) last_place_ = &at;
            return {chosen.from, chosen.to, chosen.cells, &at};
        }
        has_changed = has_changed || flash_.counters.program_failures != failures;
        if (may_follow && !has_changed && log_.pool.domains == 1 && cleaner_.has_nothing_to_do(domain)) {
            refusal_stands_ = true;
            break;
        }
        cleaner_.check(domain);  // a new segment or a failed program has used up room
        const bool is_buffer_full = at.is_in_fixed_buffer && !log_.has_room_for_new_data(at);
        if (flash_.counters.program_failures == failures && !is_buffer_full) break;
    }
    return {.cells = chosen.cells};
}

OpRef PageMapping::commit(const Route& route, const UnitWrite& write, Cause cause, OpRef after) {
    Frontier& at = *route.at;
    const Intent intent = write.intent(cause);
    const Address replaced = table_.address_of(write.unit);
    const OpRef program = flash_.op_of(at.program);
    const Address address = add_write(at.program, write, intent, replaced, after);
    if (is_routed(cause)) {
        if (!writes_follow_each_other_) placement_->placed(write, route.from, route.to);
        cell_modes_->placed(write, route.cells);
    }
    if (at.mode == CellMode::Slc) {
        log_.slc.mark(address, route.cells.is_hot);
        log_.slc.note_stream(address, route.to);
    }
    if (checkpoints_ && cause == Cause::Host) checkpoints_->note_host_change();
    if (log_.pool.sorts_data() && replaced != nowhere && cause == Cause::Host)
        count_update(write.unit, at.domain);
    log_.pool.tick(at.domain, 1);
    if (replaced != nowhere) log_.invalidate(replaced);
    go_on_after_adding(at, log_.placed(at, write.unit, address));
    return program;
}

void PageMapping::go_on_after_adding(const Frontier& at, bool has_closed) {
    if (has_closed) return cleaner_.check(at.domain);
    padding_timer_.touch();
    cleaner_.check_gathering(at.domain);
}

uint32_t PageMapping::room_in_program() const {
    const Frontier* const at = last_place_;
    const bool only_adds = at != nullptr && at->is_gathering_new_data() && !PageMapping::is_worn_out() &&
                           !checkpoints_ && cleaner_.ignores_gathering(at->domain) &&
                           !flash_.array.keeps_labels() && !flash_.array.is_checking();
    return only_adds ? geometry_.shape(at->mode).units_per_program - flash_.filled(at->program) : 0;
}

OpRef PageMapping::join_program(std::span<const Unit> units, Priority priority) {
    Frontier& at = *last_place_;
    if (replaced_.size() < units.size()) replaced_.resize(units.size());
    const std::span replaced(replaced_.data(), units.size());
    table_.expect_changes(units);
    table_.addresses_of(units, replaced);
    if (replaced.back() - replaced.front() != replaced.size() - 1) {
        for (const Address address : replaced) {
            if (address != nowhere) log_.pool.valid_units().prefetch(address);
        }
    }
    const OpRef program = flash_.op_of(at.program);
    const Address first = flash_.add_run(at.program, replaced, priority);
    table_.map_run(units, first);
    log_.pool.validate_range(at.segment, first, static_cast<uint32_t>(units.size()));
    for (const Address address : replaced) {
        log_.pool.tick(at.domain, 1);
        if (address != nowhere) log_.invalidate(address);
    }
    if (is_routed(Cause::Host)) cell_modes_->placed_run(at.mode, units.size());
    const bool is_full = flash_.is_full(at.program);
    if (units.size() > 1) padding_timer_.touch();
    if (is_full) log_.close(at);
    go_on_after_adding(at, is_full);
    return program;
}

// Neighbouring units that fill a program count once, as a page does where it is the unit.
void PageMapping::count_update(Unit unit, DomainId domain) {
    const bool follows =
        std::exchange(last_written_, unit) + 1 == unit && unit % geometry_.units_per_program != 0;
    if (!follows) log_.pool.count_update(geometry_.block_of(unit), domain);
}

void PageMapping::discard(Unit first, Unit end) {
    for (Unit unit = first; unit < end; ++unit) {
        const Address address = table_.address_of(unit);
        if (address == nowhere) continue;
        if (translation_) translation_->discarding(unit);
        table_.unmap(unit);
        log_.invalidate(address);
        if (checkpoints_) checkpoints_->note_host_change();
    }
    if (upkeep_ != nullptr) upkeep_->resize_all();
    if (translation_) translation_->discarded();
}

void PageMapping::close_and_check(Writer writer) {
    for (DomainId domain = none; (domain = log_.close_first(writer)) != none;) {
        if (cleaner_.is_paced()) cleaner_.check(domain);
    }
}

void PageMapping::close_quiet_programs() {
    close_and_check(Writer::Host);
    close_and_check(Writer::Tables);
}

void PageMapping::close_all_programs() {
    padding_timer_.stop();
    for (const Writer writer : {Writer::Host, Writer::Tables, Writer::Copies}) log_.close_all(writer);
}

void PageMapping::audit() const {
    audit_against(log_.pool, [this](Unit unit, Address address) {
        const std::vector<PlaneId>& planes = place_of(unit).partition.planes;
        ensure(layout_.is_whole() ||
                   std::ranges::count(planes, geometry_.plane_of(geometry_.block_of(address))) == 1,
               "a unit lies outside its partition's planes");
    });
}

void PageMapping::reset_statistics() {
    if (flash_.ops.size() == 0) cleaner_.forget_pages_read();  // as on a device that has been loaded
}

void PageMapping::serialize(Archive& archive) {
    archive("log", log_, "table", table_, "cleaner", cleaner_, "allocation", *allocation_, "placement",
            *placement_, "cell_mode", *cell_modes_, "out_of_spare", out_of_spare_, "last_written",
            last_written_, "sequence", flash_.sequence);
    if (checkpoints_) archive("checkpoints", *checkpoints_);
    if (translation_) archive("translation", *translation_);
}

}  // namespace kilnsim

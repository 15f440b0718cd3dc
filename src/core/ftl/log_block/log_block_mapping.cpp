#include "ftl/log_block/log_block_mapping.h"

#include <cmath>

#include "ftl/recovery/mount_reader.h"
#include "sim/error.h"

namespace kilnsim {

LogBlockMapping::LogBlockMapping(const Context& context, const LogBlockRules& rules)
    : TableMapping(context, 0),
      idle_(context.idle),
      pool_(pool_context(context), 1,
            {.beyond = options_.reserve, .for_mount = flash_.array.keeps_labels() ? 1U : 0U}),
      chains_(rules, flash_, pool_),
      merger_(layout_, flash_, pool_, table_, chains_, options_.copy_back),
      account_(*this, idle_, flash_),
      data_blocks_(geometry_.planes),
      rows_(geometry_.planes),
      to_level_(geometry_.planes, none) {
    const Partition& whole = layout_.partitions()[0];
    for (size_t place = 0; place < whole.planes.size(); ++place) {
        data_blocks_[whole.planes[place]] = static_cast<uint32_t>(
            divide_up(layout_.share(whole, place, whole.units), geometry_.units_per_block));
    }
    refuse_checkpoints(context.config, rules.name);
    if (!flash_.array.has_lost_power) check_spare(rules);
    repairs_.torn.resize(geometry_.planes);
    adopt(pool_);
    pool_.on_erased.connect<&LogBlockMapping::on_erased>(this);
    pool_.spare_segments = [this](PlaneId plane) { return std::max<uint64_t>(1, log_capacity(plane)) - 1; };
    idle_.add_source(*this, geometry_.planes, geometry_.dies);
}

void LogBlockMapping::check_spare(const LogBlockRules& rules) const {
    const uint64_t logs = rules.logs_per_plane == none ? 1 : rules.logs_per_plane;
    uint64_t fewest_good = nowhere;
    bool is_enough = true;
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) {
        fewest_good = std::min(fewest_good, good_blocks(plane));
        is_enough = is_enough && log_capacity(plane) >= logs;
    }
    if (is_enough) return;
    const double needed =
        std::ceil(1000 * ratio(geometry_.blocks_per_plane - fewest_good + kept_erased() + logs,
                               geometry_.blocks_per_plane) +
                  1) /
        1000;
    refuse("the over-provisioning (ftl.spare) is too small: ", rules.name, " needs ", logs, " log and ",
           kept_erased(), " reserve blocks of each plane's ", geometry_.blocks_per_plane,
           flash_.array.has_lost_blocks() ? ", and some are bad" : "", ". ",
           needed < 0.99 ? concat("Raise ftl.spare to ", needed) : std::string("Add blocks"));
}

uint64_t LogBlockMapping::log_capacity(PlaneId plane) const {
    const uint64_t taken = uint64_t{data_blocks_[plane]} + kept_erased();
    return std::max(good_blocks(plane), taken) - taken;
}

uint32_t LogBlockMapping::log_limit(PlaneId plane) const {
    const uint32_t lent =
        chains_.rules.lends_unwritten_blocks ? data_blocks_[plane] - chains_.data_blocks_in_use(plane) : 0;
    return static_cast<uint32_t>(
        std::min<uint64_t>(log_capacity(plane) + lent, chains_.rules.logs_per_plane));
}

std::optional<OpRef> LogBlockMapping::try_write(const UnitWrite& write) {
    if (is_worn_out_) return std::nullopt;
    const PageAddress home = geometry_.page_of(layout_.home_of(write.unit));
    const PlaneId plane = geometry_.plane_of(home.block);
    const Unit first = layout_.stripe_of(write.unit) * geometry_.units_per_program;
    OpenRow& row = rows_[plane];
    if (row.program != none && (row.first != first || write.unit < first + flash_.filled(row.program)))
        close_row(plane);
    if (row.program == none &&
        !open_row(home.block, home.page / geometry_.pages_per_program, first, write.intent()))
        return std::nullopt;

    carry_over(row, write.unit);
    const OpRef program = flash_.op_of(row.program);
    const Address replaced = table_.address_of(write.unit);
    note_written(row, write.unit, add_write(row.program, write, write.intent(), replaced, {}), replaced);
    flash_.is_full(row.program) ? close_row(plane) : padding_timer_.touch();
    return program;
}

bool LogBlockMapping::open_row(BlockId logical, uint32_t row, Unit first, Intent intent) {
    const PlaneId plane = geometry_.plane_of(logical);
    const auto units =
        std::views::iota(first, std::min(layout_.units(), first + geometry_.units_per_program));
    const bool has_data =
        std::ranges::any_of(units, [this](Unit unit) { return table_.address_of(unit) != nowhere; });

    for (OpRef failed; !is_worn_out_ && flash_.has_credit(geometry_.die_of(plane));) {
        const std::optional<PageAddress> page = chains_.place_for(logical, row, has_data);
        if (!page) {
            if (make_room(logical)) continue;
            break;
        }
        chains_.use_row(page->block, page->page / geometry_.pages_per_program, row);
        if (flash_.array.program_fails()) {
            failed = flash_.fail_program(*page, intent, failed);
            pool_.abandon(page->block);
            chains_.relist(logical, true);
            continue;
        }
        rows_[plane] = {flash_.open_program(*page, intent, failed), logical, page->block, first, intent, {}};
        open_rows_.push_back(rows_, plane);
        if (has_data) pool_.count_update(logical, plane);
        return true;
    }
    return false;
}

// One step towards another block for a logical one. False while that has to wait.
bool LogBlockMapping::make_room(BlockId logical) {
    const PlaneId plane = geometry_.plane_of(logical);
    const Chains::Chain& chain = chains_[logical];
    if (chain.logs >= chains_.rules.logs_per_block) return merge(logical, Merger::Reason::Demand);

    // Blocks that are being erased count for the reserve, so that merges on several dies overlap.
    const Domain& state = pool_.domain(plane);
    const bool lacks_log = chain.data != none && chains_.logs_in_use(plane) >= log_limit(plane);
    if (lacks_log || state.free + state.erasing <= options_.reserve) {
        const BlockId victim = chains_.least_recently_written(plane);
        return victim == none ? find_room(plane) : merge(victim, Merger::Reason::Demand);
    }
    if (state.free == 0) return false;
    chains_.extend(logical, pool_.is_hot(logical) ? Temperature::Hot : Temperature::Cold);
    chains_.relist(logical, true);
    return true;
}

void LogBlockMapping::carry_over(const OpenRow& row, Unit end) {
    const Intent intent = row.intent.because_of(Cause::PartialUnit);
    for (Unit unit = row.first + flash_.filled(row.program); unit < end; ++unit) {
        const Address old = unit < layout_.units() ? table_.address_of(unit) : nowhere;
        if (old == nowhere) {
            flash_.add_padding(row.program);
            continue;
        }
        const Address address =
            flash_.add(row.program, flash_.read(old, geometry_.unit_size, intent), intent, 0, old);
        table_.map(unit, address);
        note_written(row, unit, address, old);
    }
}

void LogBlockMapping::note_written(const OpenRow& row, Unit unit, Address address, Address replaced) {
    if (flash_.array.keeps_labels()) flash_.label(row.program, unit, 0);
    pool_.validate(row.block, pool_.domain_of(row.block), address);
    if (replaced != nowhere) pool_.invalidate(pool_.segment_of(replaced), replaced);
}

void LogBlockMapping::close_row(PlaneId plane) {
    OpenRow& row = rows_[plane];
    if (row.program == none) return;
    carry_over(row, row.first + geometry_.units_per_program);
    flash_.close_program(std::exchange(row.program, none));
    open_rows_.remove(rows_, plane);
    chains_.relist(row.logical, true);
}

void LogBlockMapping::close_programs() {
    while (!open_rows_.empty()) close_row(open_rows_.front);
    for (PlaneId plane = 0; idle_.is_open() && plane < geometry_.planes; ++plane) idle_.poke(plane);
}

void LogBlockMapping::close_all_programs() {
    padding_timer_.stop();
    close_programs();
}

void LogBlockMapping::discard(Unit first, Unit end) {
    for (Unit unit = first; unit < end; ++unit) {
        const Address address = table_.address_of(unit);
        if (address == nowhere) continue;
        const BlockId block = pool_.segment_of(address);
        table_.unmap(unit);
        pool_.invalidate(block, address);
        chains_.relist(chains_.owner_of(block), false);
    }
}

// True if it is worth looking again for room at once.
bool LogBlockMapping::merge(BlockId logical, Merger::Reason reason) {
    const PlaneId plane = geometry_.plane_of(logical);
    close_row(plane);
    const bool is_merged = merger_.merge(logical, reason);
    is_worn_out_ = is_worn_out_ || log_capacity(plane) == 0;
    if (!is_merged) return reason == Merger::Reason::Demand && find_room(plane);
    // One move for each merge at most, so that levelling cannot crowd the host out.
    if (reason != Merger::Reason::Levelling) {
        if (to_level_[plane] == none) to_level_[plane] = pool_.nominate_for_levelling(plane);
        level(plane);
    }
    return true;
}

// Where no merge can help, which only blocks that are lost or in aftercare bring about.
bool LogBlockMapping::find_room(PlaneId plane) {
    if (pool_.domain(plane).erasing > 0) return false;
    is_worn_out_ = is_worn_out_ || !pool_.hurry_aftercare(plane);
    return !is_worn_out_;
}

void LogBlockMapping::level(PlaneId plane) {
    if (to_level_[plane] == none || pool_.domain(plane).free == 0 || is_worn_out_) return;
    const BlockId logical = chains_.owner_of(std::exchange(to_level_[plane], none));
    if (logical != none) merge(logical, Merger::Reason::Levelling);
}

void LogBlockMapping::on_erased(PlaneId plane) {
    repair(plane);
    level(plane);
    idle_.poke(plane);
}

void LogBlockMapping::mount(std::unique_ptr<CheckpointImage> /*image*/, const Wait& wait, Report& report) {
    repairs_ = recover_chains(layout_, flash_, pool_, table_, chains_, wait);
    uint64_t torn = 0;
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) {
        torn += repairs_.torn[plane].size();
        is_worn_out_ = is_worn_out_ || log_capacity(plane) == 0;
    }
    report["power_loss.mount.unfinished_merges"] = torn;
    report["power_loss.mount.used_checkpoint"] = false;
}

void LogBlockMapping::restart() {
    for (const BlockId block : std::exchange(repairs_.stale, {}))
        pool_.erase(block, {Cause::Cleaning, Priority::Highest});
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) repair(plane);
}

// Merges the torn chains, and then others until a block is kept erased for the next mount again.
void LogBlockMapping::repair(PlaneId plane) {
    std::vector<BlockId>& torn = repairs_.torn[plane];
    const Domain& state = pool_.domain(plane);
    while ((!torn.empty() || state.kept_for_mount < pool_.set_aside.for_mount) && state.erasing == 0 &&
           !is_worn_out_) {
        const BlockId logical = torn.empty() ? chains_.least_recently_written(plane) : torn.back();
        if (logical == none || !merger_.merge(logical, Merger::Reason::Demand)) {
            find_room(plane);
        } else if (!torn.empty()) {
            torn.pop_back();
        }
        is_worn_out_ = is_worn_out_ || log_capacity(plane) == 0;
    }
}

std::optional<Job> LogBlockMapping::offer(PlaneId plane) {
    if (is_worn_out_ || chains_.logs_in_use(plane) <= idle_.left_in_use(log_limit(plane)))
        return std::nullopt;
    const BlockId logical = chains_.by_cost(plane, idle_.order);
    if (!merger_.has_room_for(logical, Merger::Reason::Idle)) return std::nullopt;
    return Job{plane, logical, chains_[logical].cost * flash_.costs.copy_estimate};
}

void LogBlockMapping::precondition(const Preconditioning& plan) {
    if (flash_.array.has_lost_blocks()) {
        write_in_order(plan, [this](const UnitWrite& write) { return try_write(write).has_value(); });
    } else {
        fill_at_home(plan.units[0]);
    }
    if (plan.aged && plan.units[0] > 0) age(plan);
}

void LogBlockMapping::fill_at_home(uint64_t units) {
    const Partition& whole = layout_.partitions()[0];
    for (size_t place = 0; place < whole.planes.size(); ++place) {
        BlockId home = whole.planes[place];
        for (uint64_t left = layout_.share(whole, place, units); left > 0; home += geometry_.planes) {
            const BlockId block = chains_.extend(home, Temperature::Cold);  // the wear leveller's choice
            const auto count = static_cast<uint32_t>(std::min<uint64_t>(left, geometry_.units_per_block));
            const auto rows = static_cast<uint32_t>(divide_up(count, geometry_.units_per_program));
            for (uint32_t row = 0; row < rows; ++row) chains_.use_row(block, row, row);
            flash_.array.set_programmed(block, rows * geometry_.pages_per_program);
            pool_.validate_range(block, pool_.first_address(block), count);
            for (uint32_t index = 0; block != home && index < count; ++index)
                table_.map(layout_.unit_at_home(pool_.first_address(home) + index),
                           pool_.first_address(block) + index);
            for (uint32_t index = 0; flash_.array.keeps_labels() && index < count; ++index)
                flash_.array.set_label(pool_.first_address(block) + index,
                                       {layout_.unit_at_home(pool_.first_address(home) + index), 1});
            left -= count;
        }
    }
    table_.set_at_home(units);
}

// Only the log blocks have a history, so real writes that turn them over four times reach the steady state.
void LogBlockMapping::age(const Preconditioning& plan) {
    const double written =
        std::ceil(ratio(plan.units[0], uint64_t{geometry_.units_per_block} * geometry_.planes));
    const double logs = std::min<double>(written, log_limit(0));
    const double rows_per_log = std::min<double>(geometry_.programs_per_block, written / (written - logs));
    const uint64_t writes = nearest(4 * logs * rows_per_log * geometry_.planes);
    const uint64_t hot = plan.runs.hot_among(plan.units[0]);
    Random random(seed_, RandomUse::Ageing);
    const auto write_at = [&](uint64_t offset) {
        flash_.begin_batch();
        ensure(try_write({offset, geometry_.unit_size, {}, {}}).has_value(), "no room to precondition");
    };
    // Logs that last until they are full would fill in step, and be merged in waves.
    const bool logs_fill = rows_per_log == geometry_.programs_per_block;
    for (uint64_t burst = 0; logs_fill && burst < nearest(4 * logs * geometry_.planes); ++burst) {
        const uint64_t offset = plan.runs.offset_of_hot(random.below(hot));
        for (uint64_t left = random.below(geometry_.programs_per_block); left > 0; --left) write_at(offset);
    }
    for (uint64_t write = 0; write < writes; ++write) {
        write_at(plan.runs.offset_of_hot(random.below(hot)));
        if (write % 64 == 0) plan.progress(ratio(write, writes));
    }
    close_programs();
}

void LogBlockMapping::audit() const {
    audit_against(pool_, [this](Unit unit, Address address) {
        const Address home = layout_.home_of(unit);
        const BlockId block = geometry_.block_of(address);
        ensure(chains_.owner_of(block) == geometry_.block_of(home),
               "a unit lies in another logical block's chain");
        const bool may_be_torn = is_worn_out_ && flash_.array.keeps_labels();  // with no room for its repair
        const bool keeps_offset =
            chains_.rules.same_offset || (block == chains_[chains_.owner_of(block)].data && !may_be_torn);
        const uint32_t period = keeps_offset ? geometry_.units_per_block : geometry_.units_per_program;
        ensure(address % period == home % period, "a unit lies where a block mapping could not find it");
    });
}

uint64_t LogBlockMapping::logs_in_use() const {
    uint64_t logs = 0;
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) logs += chains_.logs_in_use(plane);
    return logs;
}

void LogBlockMapping::add_series(Series& series) const {
    series.add("log_blocks", Series::Kind::Level, [this] { return static_cast<double>(logs_in_use()); });
}

void LogBlockMapping::reset_statistics() { merger_.reset_statistics(); }

void LogBlockMapping::report(Report& report) const {
    merger_.report(report);
    report[concat("schemes.", chains_.rules.name, ".log_blocks_in_use")] = logs_in_use();
}

}  // namespace kilnsim

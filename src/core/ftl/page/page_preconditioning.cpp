// The part of PageMapping that fills and ages a new device.

#include "ftl/page/page_mapping.h"

namespace kilnsim {
namespace {

// A domain has just been filled in order. Its units are at home, unless the wear leveller gave out the
// segments in an order of its own.
void map_away_from_home(const SegmentPool& pool, DomainId domain, const Layout& layout, PageTable& table) {
    std::vector<SegmentId> filled;
    for (uint32_t index = 0; index < pool.segments_per_domain; ++index) {
        if (const SegmentId id = pool.segment_at(domain, index); pool[id].used > pool[id].lost)
            filled.push_back(id);
    }
    std::ranges::sort(filled, {}, [&](SegmentId id) {
        return pool[id].state == Segment::State::Open ? never : pool[id].closed_at;
    });
    for (uint32_t index = 0; index < filled.size(); ++index) {
        const Address home = pool.first_address(pool.segment_at(domain, index));
        const Address first = pool.first_address(filled[index]);
        for (uint32_t offset = 0; first != home && offset < pool.units_per_segment; ++offset) {
            if (pool.valid_units()[first + offset])
                table.map(layout.unit_at_home(home + offset), first + offset);
        }
    }
}

}  // namespace

// One for each plane where units stay on their home plane, and otherwise one for each group of partitions.
std::vector<Cohort> PageMapping::cohorts(const std::vector<uint64_t>& units) const {
    const bool is_static = allocation_->is_static();
    const uint64_t stripe = geometry_.units_per_program;
    std::vector<Cohort> all(is_static ? geometry_.planes : layout_.groups());
    for (size_t index = 0; index < units.size(); ++index) {
        const Partition& partition = layout_.partitions()[index];
        if (!is_static) {
            all[partition.group].domains =
                log_.pool.domains == 1 ? std::vector<DomainId>{0} : partition.planes;
            all[partition.group].spreads.push_back({partition.first, units[index], 1, 1});
            continue;
        }
        for (size_t place = 0; place < partition.planes.size(); ++place) {
            Cohort& cohort = all[partition.planes[place]];
            cohort.domains = {partition.planes[place]};
            cohort.spreads.push_back({partition.first + place * stripe,
                                      layout_.share(partition, place, units[index]), stripe,
                                      stripe * partition.planes.size()});
        }
    }
    return all;
}

// Under static allocation a run is whole rows, so that each plane has its share of it.
HotRuns PageMapping::runs_of(const Preconditioning& plan, size_t partition) const {
    if (!allocation_->is_static()) return plan.runs;
    return plan.runs.in_rows_of(layout_.partitions()[partition].planes.size() * geometry_.units_per_program);
}

// A buffer that borrows capacity gives it back first, so that the data ages in the room that it will have.
void PageMapping::make_way_for(const Preconditioning& plan) {
    std::vector<uint64_t> valid(log_.pool.domains);
    for (const Cohort& cohort : cohorts(plan.units)) {
        const std::vector<uint64_t> shares = shares_by_capacity(cohort.units(), cohort.domains, cleaner_);
        for (size_t index = 0; index < shares.size(); ++index) valid[cohort.domains[index]] = shares[index];
    }
    for (uint64_t& units : valid) units += divide_up(own_units_, valid.size());
    upkeep_->expect(valid);
}

// The hot units are aged as if they lay side by side, and the cold ones are then written into the room left.
void PageMapping::age(const Preconditioning& plan) {
    std::vector<HotRuns> runs(plan.units.size());
    std::vector<uint64_t> hot(plan.units.size());
    for (size_t index = 0; index < plan.units.size(); ++index) {
        runs[index] = runs_of(plan, index);
        hot[index] = runs[index].hot_among(plan.units[index]);
    }
    std::vector<Cohort> aged = cohorts(hot);
    const std::vector<Cohort> written = cohorts(plan.units);
    for (size_t index = 0; index < aged.size(); ++index)
        aged[index].cold_units = written[index].units() - aged[index].units();
    const auto spread_out = [&](Unit unit) {
        const Partition& partition = layout_.partition_of(unit);
        return partition.first +
               runs[&partition - layout_.partitions().data()].offset_of_hot(unit - partition.first);
    };
    const bool has_cold = plan.runs.cold > 0;
    synthesise_aged_state(log_, cleaner_, table_, geometry_, aged,
                          {plan.progress, has_cold ? std::function(spread_out) : nullptr, seed_, plan.skew});
    if (has_cold) write_rest_in_order(plan);
}

// The translation hears of none of it. A unit that opens a program takes the next ones with it.
void PageMapping::write_rest_in_order(const Preconditioning& plan) {
    std::vector<Unit> run;
    write_in_order(plan, [&](const UnitWrite& write) {
        const Route chosen = prepare(write, Cause::Host);
        if (chosen.at == nullptr) return false;
        commit(chosen, write, Cause::Host, {});
        const uint32_t partition = layout_.partition_number_of(write.unit);
        const Unit end = std::min(layout_.partitions()[partition].first + plan.units[partition],
                                  write.unit + 1 + room_in_program());
        run.clear();
        for (Unit unit = write.unit + 1; unit < end && !TableMapping::is_written(unit); ++unit)
            run.push_back(unit);
        if (!run.empty()) join_program(run, write.tags.priority);
        return true;
    });
}

void PageMapping::begin_preconditioning(const Preconditioning& plan) {
    if (checkpoints_) checkpoints_->stop_following();
    if (upkeep_ != nullptr) make_way_for(plan);
}

void PageMapping::precondition(const Preconditioning& plan) {
    begin_preconditioning(plan);
    if (plan.aged) {
        age(plan);
    } else if (!layout_.is_whole() || flash_.array.has_lost_blocks()) {
        write_rest_in_order(plan);
    } else {
        const Partition& whole = layout_.partitions()[0];
        for (size_t place = 0; place < log_.pool.domains; ++place) {
            const uint64_t share =
                log_.pool.domains == 1 ? plan.units[0] : layout_.share(whole, place, plan.units[0]);
            log_.append_anonymous(log_.frontier(0, whole.planes[place]), share, Cause::Host);
            map_away_from_home(log_.pool, log_.frontier(0, whole.planes[place]).domain, layout_, table_);
        }
        table_.set_at_home(plan.units[0]);
    }
    cleaner_.check_all();
    if (translation_) translation_->preconditioned(plan);
}

// Preconditioning marks pages as programmed without programming them, so they have no labels yet.
void PageMapping::end_preconditioning() {
    if (!flash_.array.keeps_labels()) return;
    for (BlockId block = 0; block < geometry_.blocks; ++block) {
        const SegmentId segment = block / log_.pool.blocks_per_segment;
        const uint8_t stream =
            log_.is_home(segment) ? Log::home_label : log_.label_of(log_.stream_of(segment));
        const Address end = geometry_.address_of({block, flash_.array[block].programmed});
        for (Address address = geometry_.address_of({block, 0}); address < end; ++address)
            flash_.array.set_label(
                address, {log_.pool.valid_units()[address] ? table_.owner_of(address) : nowhere, 1, stream});
    }
    if (checkpoints_) checkpoints_->write_first();
}

}  // namespace kilnsim

#include "blocks/segment_pool.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

const PolicyParam<WearLeveller> levelling{
    {.fallback = "dynamic", .help = "How erases are spread over the blocks.", .shapes_state = true}};

uint32_t segment_size(const Geometry& geometry, uint32_t blocks) {
    constexpr uint64_t most = 1 << 27;
    const uint64_t units = uint64_t{geometry.units_per_block} * blocks;
    if (units > most) {
        refuse("a superblock would hold ", units, " mapping units, and the limit is ", most,
               ": lower nand.pages_per_block, or choose another ftl.allocation");
    }
    return static_cast<uint32_t>(units);
}

}  // namespace

SegmentPool::SegmentPool(const Context& context, uint32_t blocks_in_segment)
    : blocks_per_segment(blocks_in_segment),
      units_per_segment(segment_size(context.flash.geometry, blocks_in_segment)),
      domains(context.flash.geometry.planes / blocks_in_segment),
      segments_per_domain(context.flash.geometry.blocks_per_plane),
      flash_(context.flash),
      by_segment_(units_per_segment),
      by_domains_(domains),
      most_gainful_use_(units_per_segment - flash_.geometry.units_per_program),
      segments_(size_t{domains} * segments_per_domain),
      domains_(domains),
      valid_(flash_.geometry.units),
      unusable_(flash_.geometry.blocks),
      leveller_(levelling.make(context.config, {context.config, *this, context.seed})),
      heating_(context.config, *this, context.events, context.idle) {
    flash_.on_heated = Callback<BlockId, Time>::to<&HeatManager::correct_time>(&heating_);
    for (Domain& each : domains_) each.good_units = uint64_t{segments_per_domain} * units_per_segment;
    for (BlockId block = 0; block < flash_.geometry.blocks; ++block) {
        if (!flash_.array[block].is_bad()) continue;
        unusable_.set(block);
        lose_block(block / blocks_per_segment);
    }
    for (SegmentId id = 0; id < segments_.size(); ++id) {
        if (segments_[id].state != Segment::State::Retired) make_free(id);
    }
}

uint32_t SegmentPool::cycles_since_heating(SegmentId id) const {
    uint32_t most = 0;
    for (const BlockId block : blocks_of(id))
        most = std::max(most, is_usable(block) ? flash_.array[block].cycles : 0);
    return most;
}

SegmentId SegmentPool::open(DomainId domain, Temperature temperature) {
    ensure(domains_[domain].free > 0, "the FTL took a free block where there is none");
    const SegmentId id = leveller_->take_free(domain, temperature);
    ensure(segments_[id].state == Segment::State::Free && domain_of(id) == domain,
           "a wear leveller gave out a block that is not free");
    segments_[id].state = Segment::State::Open;
    --domains_[domain].free;
    --free_segments_;

    return id;
}

void SegmentPool::close(SegmentId id) {
    Segment& segment = segments_[id];
    segment.state = Segment::State::Closed;
    segment.closed_at = segment.changed_at = domains_[domain_of(id)].clock;
}

void SegmentPool::begin_cleaning(SegmentId id) {
    ensure(id < segments_.size() && segments_[id].state == Segment::State::Closed,
           "a policy chose a victim that is not a closed block");
    segments_[id].state = Segment::State::Cleaning;
}

void SegmentPool::validate_range(SegmentId id, Address first, uint32_t count) {
    valid_.assign(first, first + count, true);
    segments_[id].used += count;
    domains_[domain_of(id)].valid += count;
}

void SegmentPool::invalidate_all(SegmentId id) {
    Segment& segment = segments_[id];
    valid_.assign(first_address(id), first_address(id + 1), false);
    domains_[domain_of(id)].valid -= segment.used - segment.lost;
    segment.used = segment.lost;
}

void SegmentPool::erase(SegmentId id, Intent intent) {
    Segment& segment = segments_[id];
    ensure(segment.used == segment.lost, "the FTL erased a block that holds valid data");
    segment.state = Segment::State::Erasing;
    OpRef erased;
    for (const BlockId block : blocks_of(id)) {
        if (flash_.array[block].is_bad()) continue;
        if (is_usable(block) && !flash_.array.is_worn_out(block)) {
            const bool fails = flash_.array.erase_fails();
            erased = flash_.ops.join(erased, flash_.erase(block, intent, fails));
            if (!fails) continue;
        }
        unusable_.set(block);
        flash_.array.retire(block);
        lose_block(id);
    }
    if (segment.state == Segment::State::Retired) return;
    if (flash_.array.wears()) leveller_->erased(id);
    if (flash_.ops.listen(erased, OpListener::to<&SegmentPool::end_erase>(this), id)) {
        ++domains_[domain_of(id)].erasing;
    } else {
        after_erase(id);
    }
}

void SegmentPool::lose_block(SegmentId id) {
    Segment& segment = segments_[id];
    const uint32_t units = flash_.geometry.units_per_block;
    segment.lost += units;
    segment.used += units;
    domains_[domain_of(id)].good_units -= units;
    if (segment.lost < units_per_segment) return;
    segment.state = Segment::State::Retired;
    leveller_->retired(id);
}

void SegmentPool::end_erase(SegmentId id, const OpPath& /*path*/) {
    --domains_[domain_of(id)].erasing;
    after_erase(id);
    on_erased(domain_of(id));
}

void SegmentPool::after_erase(SegmentId id) {
    const auto is_due = [this](BlockId block) { return flash_.array.needs_heating(block); };
    if (heals() && std::ranges::any_of(blocks_of(id), is_due)) {
        segments_[id].state = Segment::State::AwaitsHeat;
        heating_.admit(id);
    } else {
        make_free(id);
    }
}

void SegmentPool::heat(SegmentId id) {
    segments_[id].state = Segment::State::Erasing;
    OpRef heated;
    for (const BlockId block : blocks_of(id)) {
        if (!flash_.array.needs_heating(block)) continue;
        heating_.record(block);
        heated = flash_.ops.join(heated, flash_.heat(block));
    }
    if (flash_.ops.listen(heated, OpListener::to<&SegmentPool::end_heating>(this), id)) {
        ++domains_[domain_of(id)].erasing;
    } else {
        after_heating(id);
    }
}

void SegmentPool::end_heating(SegmentId id, const OpPath& /*path*/) {
    --domains_[domain_of(id)].erasing;
    after_heating(id);
    on_erased(domain_of(id));
}

void SegmentPool::after_heating(SegmentId id) {
    leveller_->healed(id);
    make_free(id);
}

void SegmentPool::make_free(SegmentId id) {
    Segment& segment = segments_[id];
    Domain& owner = domains_[domain_of(id)];
    for (const BlockId block : blocks_of(id))
        segment.erases = std::max(segment.erases, flash_.array[block].erases);
    segment.state = Segment::State::Free;
    owner.most_erases = std::max<uint64_t>(owner.most_erases, segment.erases);
    ++owner.free;
    ++free_segments_;
    leveller_->add_free(id);
}

void SegmentPool::add_series(Series& series) const {
    series.add("free_blocks", Series::Kind::Level, [this] { return static_cast<double>(free_blocks()); });
    series.add("max_erases", Series::Kind::Level,
               [this] { return static_cast<double>(flash_.array.most_erases()); });
    if (heals()) heating_.add_series(series);
}

void SegmentPool::reset_statistics() {
    leveller_->reset_statistics();
    heating_.reset_statistics();
}

void SegmentPool::report(Report& report) const {
    report["ftl.free_blocks"] = free_blocks();
    leveller_->report(report);
    if (heals()) heating_.report(report);
}

}  // namespace kilnsim

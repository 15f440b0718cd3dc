#include "blocks/segment_pool.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

const PolicyParam<WearLeveller> levelling{
    {.fallback = "dynamic",
     .help = "The wear levelling policy, which spreads the P/E cycles over the blocks.",
     .shapes_state = true,
     .takes_class = true}};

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

SegmentPool::SegmentPool(const Context& context, uint32_t blocks_in_segment, SetAside kept,
                         const ParityLayout& stripes)
    : blocks_per_segment(blocks_in_segment),
      units_per_segment(segment_size(context.flash.geometry, blocks_in_segment)),
      domains(context.flash.geometry.planes / blocks_in_segment),
      segments_per_domain(context.flash.geometry.blocks_per_plane),
      set_aside(kept),
      parity(stripes),
      data_units_per_segment(parity.data_in(context.flash.geometry.programs_per_block * blocks_in_segment) *
                             context.flash.geometry.units_per_program),
      flash_(context.flash),
      by_segment_(units_per_segment),
      by_domains_(domains),
      most_gainful_use_(units_per_segment - flash_.geometry.units_per_program),
      segments_(size_t{domains} * segments_per_domain),
      domains_(domains),
      slc_quotas_(domains, kept.for_slc),
      valid_(flash_.geometry.units),
      unusable_(flash_.geometry.blocks),
      leveller_(levelling.make(context.config, {context.config, *this, context.seed})),
      hot_data_(dynamic_cast<HotDataFilter*>(leveller_.get())) {
    aftercare_.make_all(context.config, {context.config, *this, flash_, context.events, context.idle});
    adopt(*leveller_);
    adopt(aftercare_);
    for (Domain& each : domains_) each.good_units = uint64_t{segments_per_domain} * units_per_segment;
    for (BlockId block = 0; block < flash_.geometry.blocks; ++block) {
        if (flash_.array[block].is_bad()) unusable_.set(block);
    }
    for (SegmentId id = 0; id < segments_.size(); ++id) set_lost(id, units_lost_in(id));
    for (SegmentId id = 0; id < segments_.size(); ++id) {
        if (segments_[id].state != Segment::State::Retired && !flash_.array.has_lost_power) make_free(id);
    }
}

bool SegmentPool::is_blank(SegmentId id) const {
    return std::ranges::all_of(blocks_of(id), [this](BlockId block) {
        return flash_.array[block].is_bad() || flash_.array[block].programmed == 0;
    });
}

void SegmentPool::restore_used(SegmentId id) {
    // A block that was retired just before the cut may have moved the parity onto data that is still there.
    if (const Segment& segment = segments_[id]; segment.used > units_per_segment)
        set_lost(id, units_per_segment - (segment.used - segment.lost));
    note_wear(id);
    begin_use(id);
}

uint32_t SegmentPool::count(Segment::State state) const {
    return static_cast<uint32_t>(std::ranges::count(segments_, state, &Segment::state));
}

SegmentId SegmentPool::nominate_for_levelling(DomainId domain) {
    const SegmentId id = leveller_->nominate(domain);
    if (id != none && !is_in(id, domain, Segment::State::Closed) && !is_in(id, domain, Segment::State::Kept))
        leveller_->breach("`nominate` gave a segment that is not a closed one of the domain");
    return id;
}

uint32_t SegmentPool::cycles(SegmentId id) const {
    uint32_t most = 0;
    for (const BlockId block : blocks_of(id))
        most = std::max(most, is_usable(block) ? flash_.array[block].cycles : 0);
    return most;
}

SegmentId SegmentPool::open(DomainId domain, Temperature temperature, CellMode mode) {
    const bool is_set_aside = mode == CellMode::Slc && set_aside.for_slc > 0;
    uint32_t& erased = is_set_aside ? domains_[domain].kept_for_slc : domains_[domain].free;
    ensure(erased > 0, "the FTL took a free block where there is none");
    const SegmentId id = leveller_->take_free(domain, temperature);
    if (!is_in(id, domain, Segment::State::Free))
        leveller_->breach("`take_free` gave a segment that is not a free one of the domain");
    --erased;
    --free_segments_;
    if (flash_.array.has_slc_mode) {
        for (const BlockId block : blocks_of(id)) flash_.array.set_mode(block, mode);
    }
    begin_use(id);
    return id;
}

void SegmentPool::begin_use(SegmentId id) {
    segments_[id].state = Segment::State::Open;
    ++in_use_[static_cast<size_t>(mode(id))];
    if (mode(id) == CellMode::Slc) ++domains_[domain_of(id)].in_slc_mode;
}

void SegmentPool::close(SegmentId id) {
    Segment& segment = segments_[id];
    segment.state = Segment::State::Closed;
    segment.closed_at = segment.changed_at = domains_[domain_of(id)].clock;
}

void SegmentPool::begin_cleaning(SegmentId id) {
    ensure(id < segments_.size() && (mode(id) == CellMode::Slc ? segments_[id].state == Segment::State::Held
                                                               : segments_[id].is_at_rest()),
           "a policy chose a victim that is not a closed block");
    segments_[id].state = Segment::State::Cleaning;
}

void SegmentPool::validate_range(SegmentId id, Address first, uint32_t count) {
    valid_.assign(first, first + count, true);
    segments_[id].used += count;
    domains_[domain_of(id)].valid += count;
}

void SegmentPool::invalidate_between(SegmentId id, Address first, Address end, uint32_t valid_there) {
    valid_.assign(first, end, false);
    domains_[domain_of(id)].valid -= valid_there;
    segments_[id].used -= valid_there;
}

void SegmentPool::count_stale(SegmentId id, uint32_t units) {
    Domain& owner = domains_[domain_of(id)];
    owner.valid -= units;
    segments_[id].used -= units;
    segments_[id].changed_at = owner.clock;
}

// Selection sampling, so that any set of so many is as likely as any other.
void SegmentPool::settle_stale(SegmentId id, Random& random) {
    const Address end = first_address(id + 1);
    uint64_t marked = valid_.count(first_address(id), end);
    uint64_t too_many = marked - (segments_[id].used - segments_[id].lost);
    Random draws(random.next(), RandomUse::Ageing);
    for (Address first = first_address(id); too_many > 0; first = (first | 63) + 1) {
        uint64_t stale = 0;
        for (uint64_t left = valid_.bits(first, std::min(end, (first | 63) + 1)); left != 0;
             left &= left - 1) {
            const uint64_t is_stale = draws.below(marked--) < too_many ? 1 : 0;
            too_many -= is_stale;
            stale |= left & -left & -is_stale;
        }
        valid_.clear_in_word(first, stale);
    }
}

void SegmentPool::erase(SegmentId id, Intent intent) {
    Segment& segment = segments_[id];
    ensure(segment.used == segment.lost, "the FTL erased a block that holds valid data");
    segment.state = Segment::State::Erasing;
    --in_use_[static_cast<size_t>(mode(id))];
    if (mode(id) == CellMode::Slc) --domains_[domain_of(id)].in_slc_mode;
    OpRef erased;
    for (const BlockId block : blocks_of(id)) {
        if (flash_.array[block].is_bad()) continue;
        if (is_usable(block) && !flash_.is_worn_out(block)) {
            const bool fails = flash_.array.erase_fails();
            erased = flash_.ops.join(erased, flash_.erase(block, intent, fails));
            if (!fails) continue;
        }
        unusable_.set(block);
        flash_.retire(block);
        set_lost(id, units_lost_in(id));
    }
    if (parity.exists()) set_lost(id, units_lost_in(id));
    if (segment.state == Segment::State::Retired) return;
    if (flash_.array.wears()) leveller_->erased(id);
    if (flash_.ops.listen(erased, OpListener::to<&SegmentPool::end_erase>(this), id)) {
        ++domains_[domain_of(id)].erasing;
    } else {
        after_erase(id);
    }
}

uint32_t SegmentPool::bad_blocks_in(SegmentId id) const {
    return static_cast<uint32_t>(
        std::ranges::count_if(blocks_of(id), [this](BlockId block) { return flash_.array[block].is_bad(); }));
}

// Each stripe that has a good block has its parity.
uint32_t SegmentPool::units_lost_in(SegmentId id) const {
    const Geometry& geometry = flash_.geometry;
    const uint32_t bad = bad_blocks_in(id);
    if (bad == 0) return units_per_segment - data_units_per_segment;
    const uint32_t programs = geometry.programs_per_block * blocks_per_segment;
    const auto is_good = [&](uint32_t position) {
        return !flash_.array[id * blocks_per_segment + parity.place_of(position).member].is_bad();
    };
    uint32_t units = bad * geometry.units_per_block;
    for (uint32_t stripe = 0; stripe < parity.stripes_in(programs); ++stripe) {
        if (std::ranges::any_of(std::views::iota(parity.first_of(stripe), parity.end_of(stripe, programs)),
                                is_good))
            units += geometry.units_per_program;
    }
    return units;
}

void SegmentPool::set_lost(SegmentId id, uint32_t units) {
    Segment& segment = segments_[id];
    const uint32_t before = std::exchange(segment.lost, units);
    segment.used = segment.used - before + units;
    Domain& owner = domains_[domain_of(id)];
    owner.good_units = owner.good_units + before - units;
    if (units < units_per_segment || segment.state == Segment::State::Retired) return;
    segment.state = Segment::State::Retired;
    leveller_->retired(id);
}

void SegmentPool::lower_slc_quota(DomainId domain, uint32_t most) {
    Domain& state = domains_[domain];
    const uint32_t quota = slc_quotas_[domain] = std::min(slc_quotas_[domain], most);
    const uint32_t kept = std::min(state.kept_for_slc, quota - std::min(quota, state.in_slc_mode));
    state.free += std::exchange(state.kept_for_slc, kept) - kept;
}

void SegmentPool::raise_slc_quota(DomainId domain) {
    Domain& state = domains_[domain];
    if (state.in_slc_mode >= ++slc_quotas_[domain]) return;
    ensure(state.free > 0, "the FTL took a free block where there is none");
    --state.free;
    ++state.kept_for_slc;
}

void SegmentPool::end_erase(SegmentId id, const OpPath& /*path*/) {
    --domains_[domain_of(id)].erasing;
    after_erase(id);
    on_erased(domain_of(id));
}

void SegmentPool::after_erase(SegmentId id) {
    for (const auto& aftercare : aftercare_) {
        if (!aftercare->wants(id)) continue;
        segments_[id].state = Segment::State::InAftercare;
        aftercare->take(id);
        return;
    }
    make_free(id);
}

void SegmentPool::expect_back(SegmentId id) {
    ensure(segments_[id].state == Segment::State::InAftercare,
           "a scheme treated a segment that it had not taken");
    segments_[id].state = Segment::State::Erasing;
    ++domains_[domain_of(id)].erasing;
}

void SegmentPool::give_back(SegmentId id) {
    const bool was_expected = segments_[id].state == Segment::State::Erasing;
    ensure(was_expected || segments_[id].state == Segment::State::InAftercare,
           "a scheme gave back a segment that it had not taken");
    if (was_expected) --domains_[domain_of(id)].erasing;
    make_free(id);
    if (was_expected) on_erased(domain_of(id));
}

bool SegmentPool::hurry_aftercare(DomainId domain) {
    return std::ranges::any_of(aftercare_,
                               [domain](const auto& aftercare) { return aftercare->hurry(domain); });
}

void SegmentPool::note_wear(SegmentId id) {
    Segment& segment = segments_[id];
    Domain& owner = domains_[domain_of(id)];
    for (const BlockId block : blocks_of(id))
        segment.erases = std::max(segment.erases, flash_.array.wear(block));
    owner.most_erases = std::max(owner.most_erases, segment.erases);
}

void SegmentPool::make_free(SegmentId id) {
    note_wear(id);
    segments_[id].state = Segment::State::Free;
    Domain& owner = domains_[domain_of(id)];
    const bool can_spare = owner.free >= set_aside.beyond;
    if (can_spare && owner.kept_for_mount < set_aside.for_mount) {
        ++owner.kept_for_mount;
    } else if (can_spare && owner.kept_for_slc + owner.in_slc_mode < slc_quota(domain_of(id))) {
        ++owner.kept_for_slc;
    } else {
        ++owner.free;
    }
    ++free_segments_;
    leveller_->add_free(id);
}

void SegmentPool::add_series(Series& series) const {
    series.add("free_blocks", Series::Kind::Level, [this] { return static_cast<double>(free_blocks()); });
    series.add("max_erases", Series::Kind::Level,
               [this] { return static_cast<double>(flash_.array.most_erases()); });
    if (flash_.array.has_slc_mode) {
        series.add("slc_blocks", Series::Kind::Level,
                   [this] { return static_cast<double>(blocks_in(CellMode::Slc)); });
        series.add("native_blocks", Series::Kind::Level,
                   [this] { return static_cast<double>(blocks_in(CellMode::Native)); });
    }
}

void SegmentPool::report(Report& report) const {
    report["ftl.free_blocks"] = free_blocks();
    if (flash_.array.has_slc_mode) {
        report["ftl.slc_blocks"] = blocks_in(CellMode::Slc);
        report["ftl.native_blocks"] = blocks_in(CellMode::Native);
    }
}

}  // namespace kilnsim

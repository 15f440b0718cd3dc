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

SegmentPool::SegmentPool(const Config& config, Flash& flash, uint32_t blocks_in_segment)
    : blocks_per_segment(blocks_in_segment),
      units_per_segment(segment_size(flash.geometry, blocks_in_segment)),
      domains(flash.geometry.planes / blocks_in_segment),
      segments_per_domain(flash.geometry.blocks_per_plane),
      flash_(flash),
      by_segment_(units_per_segment),
      by_domains_(domains),
      most_gainful_use_(units_per_segment - flash.geometry.units_per_program),
      leveller_(levelling.make(config, {config, domains})),
      segments_(size_t{domains} * segments_per_domain),
      domains_(domains),
      valid_(flash.geometry.units),
      unusable_(flash.geometry.blocks) {
    for (Domain& each : domains_) each.good_units = uint64_t{segments_per_domain} * units_per_segment;
    for (BlockId block = 0; block < flash.geometry.blocks; ++block) {
        if (!flash.array[block].is_bad()) continue;
        unusable_.set(block);
        lose_block(block / blocks_per_segment);
    }
    for (SegmentId id = 0; id < segments_.size(); ++id) {
        if (segments_[id].state != Segment::State::Retired) make_free(id);
    }
}

uint64_t SegmentPool::free_blocks() const {
    uint64_t total = 0;
    for (const Domain& each : domains_) total += each.free.size() * blocks_per_segment;
    return total;
}

SegmentId SegmentPool::open(DomainId domain) {
    std::vector<Domain::FreeSegment>& free = domains_[domain].free;
    std::ranges::pop_heap(free, std::greater{});
    const auto id = static_cast<SegmentId>(free.back().segment);
    free.pop_back();
    segments_[id].state = Segment::State::Open;
    return id;
}

void SegmentPool::close(SegmentId id) {
    Segment& segment = segments_[id];
    Domain& owner = domains_[domain_of(id)];
    segment.state = Segment::State::Closed;
    segment.closed_at = segment.changed_at = owner.clock;
    owner.gainful += is_gainful(id) ? 1 : 0;
}

void SegmentPool::begin_cleaning(SegmentId id) {
    ensure(id < segments_.size() && segments_[id].state == Segment::State::Closed,
           "a policy chose a victim that is not a closed block");
    segments_[id].state = Segment::State::Cleaning;
    domains_[domain_of(id)].gainful -= is_gainful(id) ? 1 : 0;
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
    for (BlockId block = id * blocks_per_segment; block < (id + 1) * blocks_per_segment; ++block) {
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
    if (flash_.ops.listen(erased, OpListener::to<&SegmentPool::end_erase>(this), id)) {
        ++domains_[domain_of(id)].erasing;
    } else {
        make_free(id);
    }
}

void SegmentPool::lose_block(SegmentId id) {
    Segment& segment = segments_[id];
    const uint32_t units = flash_.geometry.units_per_block;
    segment.lost += units;
    segment.used += units;
    domains_[domain_of(id)].good_units -= units;
    if (segment.lost == units_per_segment) segment.state = Segment::State::Retired;
}

void SegmentPool::end_erase(SegmentId id, const OpPath& /*path*/) {
    --domains_[domain_of(id)].erasing;
    make_free(id);
    on_erased(domain_of(id));
}

void SegmentPool::make_free(SegmentId id) {
    Segment& segment = segments_[id];
    Domain& owner = domains_[domain_of(id)];
    for (BlockId block = id * blocks_per_segment; block < (id + 1) * blocks_per_segment; ++block) {
        segment.erases = std::max(segment.erases, flash_.array[block].erases);
    }
    segment.state = Segment::State::Free;
    owner.most_erases = std::max(owner.most_erases, segment.erases);
    owner.free.push_back({leveller_->rank(segment.erases), next_order_++, id});
    std::ranges::push_heap(owner.free, std::greater{});
}

}  // namespace kilnsim

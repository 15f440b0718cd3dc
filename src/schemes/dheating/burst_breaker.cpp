#include "burst_breaker.h"

#include <cmath>
#include <numbers>

namespace kilnsim {
namespace {

const NumberParam heating_spread{
    {.key = "healing.spread",
     .fallback = "0",
     .max = "0.5",
     .help = "Blocks that would be due for heating together are heated early, by up to this share of a life.",
     .only_with = with_healing}};

}  // namespace

BurstBreaker::BurstBreaker(const Config& config, const SegmentPool& pool, const SelfHealing& cells)
    : pool_(pool), cells_(cells), spread_(config[heating_spread]) {}

// Multiples of the golden ratio spread the turns of any run of segments evenly.
bool BurstBreaker::has_its_turn(BlockId block) const {
    if (spread_ == 0 || !cells_.will_be_heated(block)) return false;
    const SegmentId id = block / pool_.blocks_per_segment;
    const double lot = std::fmod(id * std::numbers::phi, 1);
    const uint32_t life = cells_.heating_age(block);
    const auto turns = static_cast<double>(std::min<uint64_t>(nearest(spread_ * life) + 1, life));
    return cells_.erases_until_heating(block) == static_cast<uint32_t>(lot * turns);
}

// A crowd is more than twice as many blocks, due at about the same time, as evenly spaced heatings would
// give.
bool BurstBreaker::is_in_crowd(BlockId block) const {
    const SegmentId own = block / pool_.blocks_per_segment;
    const uint32_t life = cells_.heating_age(block);
    const int64_t reach = std::max(1U, life / 100);
    const int64_t due_in = cells_.erases_until_heating(block);
    int64_t peers = 0;
    for (uint32_t index = 0; index < pool_.segments_per_domain; ++index) {
        const SegmentId id = pool_.segment_at(pool_.domain_of(own), index);
        if (id == own || pool_[id].state == Segment::State::InAftercare) continue;  // listed already
        const BlockId other = id * pool_.blocks_per_segment + block % pool_.blocks_per_segment;
        if (cells_.will_be_heated(other) && std::abs(cells_.erases_until_heating(other) - due_in) <= reach)
            ++peers;
    }
    return peers * life > 2 * (2 * reach + 1) * pool_.segments_per_domain;
}

}  // namespace kilnsim

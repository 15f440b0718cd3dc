#include "ftl/cleaning/aged_score.h"

namespace kilnsim {

AgedScore::AgedScore(const Context& context)
    : pool_(context.pool),
      leaves_(std::bit_ceil(pool_.segments_per_domain)),
      matches_(size_t{pool_.domains} * leaves_) {}

void AgedScore::update(SegmentId id) {
    Match* const matches = &matches_[size_t{pool_.domain_of(id)} * leaves_];
    for (uint32_t node = (leaves_ + pool_.index_of(id)) / 2; node > 0 && matches[node].holds_until > 0;
         node /= 2) {
        matches[node].holds_until = 0;
    }
}

SegmentId AgedScore::pick(DomainId domain) { return static_cast<SegmentId>(settle(domain, 1).winner); }

double AgedScore::weight_of(uint64_t id) const {
    constexpr double all_stale = 1e30;
    const Segment& segment = pool_[static_cast<SegmentId>(id)];
    const uint32_t valid = segment.used - segment.lost;
    return weight(segment, valid == 0 ? all_stale : ratio(pool_.units_per_segment - segment.used, valid));
}

AgedScore::Match AgedScore::settle(DomainId domain, uint32_t node) {
    if (node >= leaves_) {
        const SegmentId id = pool_.segment_at(domain, node - leaves_);
        const bool plays = node - leaves_ < pool_.segments_per_domain &&
                           pool_[id].state == Segment::State::Closed && pool_.is_gainful(id);
        return {plays ? id : none, nowhere};
    }
    const uint64_t now = pool_.domain(domain).clock;
    Match& match = matches_[size_t{domain} * leaves_ + node];
    if (match.holds_until > now) return match;

    const Match left = settle(domain, 2 * node);
    const Match right = settle(domain, 2 * node + 1);
    match = {left.winner == none ? right.winner : left.winner, std::min(left.holds_until, right.holds_until)};
    if (left.winner == none || right.winner == none) return match;

    const auto age = [&](uint64_t id) {
        return static_cast<double>(now - born(pool_[static_cast<SegmentId>(id)]) + 1);
    };
    const double left_weight = weight_of(left.winner);
    const double right_weight = weight_of(right.winner);
    const double lead = left_weight * age(left.winner) - right_weight * age(right.winner);
    if (lead < 0) match.winner = right.winner;
    const double closing_speed = lead < 0 ? left_weight - right_weight : right_weight - left_weight;
    if (closing_speed > 0) {
        const double safe_for = std::clamp(std::abs(lead) / closing_speed, 1.0, 1e18);
        match.holds_until = std::min(match.holds_until, now + static_cast<uint64_t>(safe_for));
    }
    return match;
}

}  // namespace kilnsim

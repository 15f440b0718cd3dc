#include "ftl/zoned_shuffle.h"

#include <numeric>

namespace kilnsim {
namespace {

// The last that starts no later. Its branches would be mispredicted, so it has none.
size_t part_with(const std::vector<uint64_t>& starts, uint64_t member) {
    size_t part = 0;
    for (size_t left = starts.size(); left > 1; left -= left / 2)
        part += starts[part + left / 2] <= member ? left / 2 : 0;
    return part;
}

}  // namespace

ZonedShuffle::ZonedShuffle(const ZoneCensus& census, Random& random) : skew_(census.skew()) {
    std::vector<uint64_t> parts(census.segments());
    for (size_t zone = 0; zone < skew_.zones.size(); ++zone) {
        for (SegmentId id = 0; id < parts.size(); ++id) parts[id] = census.held_by(id, zone);
        zones_.add(parts, random);
    }
    parts.resize(skew_.zones.size());
    for (SegmentId id = 0; id < census.segments(); ++id) {
        for (size_t zone = 0; zone < parts.size(); ++zone) parts[zone] = census.held_by(id, zone);
        segments_.add(parts, random);
    }
}

void ZonedShuffle::Side::add(const std::vector<uint64_t>& parts, Random& random) {
    const uint64_t members = std::reduce(parts.begin(), parts.end());
    groups.push_back({Permutation(members, random), parts});
    std::exclusive_scan(parts.begin(), parts.end(), groups.back().starts.begin(), uint64_t{0});
    starts.push_back(starts.back() + members);
}

uint64_t ZonedShuffle::cross(const Side& from, const Side& to, uint64_t member) {
    const size_t own = part_with(from.starts, member);
    const uint64_t place = from.groups[own].order(member - from.starts[own]);
    const size_t other = part_with(from.groups[own].starts, place);
    const Group& group = to.groups[other];
    return to.starts[other] + group.order.inverse(group.starts[own] + place - from.groups[own].starts[other]);
}

uint64_t ZonedShuffle::rank_of(Unit unit) const { return cross(zones_, segments_, skew_.place_of(unit)); }

Unit ZonedShuffle::unit_at(uint64_t rank) const { return skew_.unit_at(cross(segments_, zones_, rank)); }

}  // namespace kilnsim

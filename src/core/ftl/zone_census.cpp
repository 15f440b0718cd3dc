#include "ftl/zone_census.h"

#include <numeric>

namespace kilnsim {
namespace {

constexpr int share_bits = 31;
constexpr uint64_t whole_share = uint64_t{1} << share_bits;

}  // namespace

ZoneCensus::ZoneCensus(const SegmentPool& pool, Skew skew, Random& random)
    : pool_(pool),
      skew_(std::move(skew)),
      counts_(pool.segments() * skew_.zones.size()),
      held_(pool.segments()),
      in_hand_(skew_.zones.size()),
      replaced_share_(in_hand_),
      carried_(in_hand_) {
    for (uint64_t& each : carried_) each = random.below(whole_share);
    const std::optional<Skew::Scattering>& scattering = skew_.scattering;
    const bool mixes = scattering && scattering->piece < pool.units_per_segment;
    uint64_t end = 0;
    uint64_t taken = 0;
    for (size_t zone = 0; zone < in_hand_.size(); ++zone) {
        in_hand_[zone] = skew_.zones[zone].units;
        end += in_hand_[zone];
        taken += in_hand_[zone];
        const bool mixes_with_next = mixes && scattering->covers(end - 1) && scattering->covers(end);
        if (!mixes_with_next) spread_over(std::exchange(taken, 0));
    }
}

uint64_t ZoneCensus::overwrite(uint64_t writes) {
    const size_t zones = in_hand_.size();
    for (size_t zone = 0; zone < zones; ++zone) {
        const double each = skew_.zones[zone].writes * ratio(writes, skew_.zones[zone].units);
        replaced_share_[zone] = nearest((1 - portable_exp(-std::min(each, 100.0))) * whole_share);
    }
    for (SegmentId id = 0; id < held_.size(); ++id) {
        if (held_[id] == 0) continue;
        uint32_t* const counts = &counts_[id * zones];
        uint32_t lost = 0;
        for (size_t zone = 0; zone < zones; ++zone) {
            const uint64_t due = carried_[zone] + counts[zone] * replaced_share_[zone];
            const auto replaced = static_cast<uint32_t>(due >> share_bits);
            carried_[zone] = due % whole_share;
            counts[zone] -= replaced;
            in_hand_[zone] += replaced;
            lost += replaced;
        }
        held_[id] -= lost;
    }
    return std::reduce(in_hand_.begin(), in_hand_.end());
}

void ZoneCensus::pick_up(SegmentId victim) {
    for (size_t zone = 0; zone < in_hand_.size(); ++zone)
        in_hand_[zone] += std::exchange(counts_[victim * in_hand_.size() + zone], 0);
    held_[victim] = 0;
}

void ZoneCensus::put_down() {
    uint64_t vacancies = 0;
    for (SegmentId id = 0; id < held_.size(); ++id) vacancies += vacant_in(id);
    spread_over(vacancies);
}

// The first so many, which are no fewer than the units in hand, each get the same mixture.
void ZoneCensus::spread_over(uint64_t vacancies) {
    for (SegmentId id = 0; vacancies > 0; ++id) {
        const uint64_t here = std::min<uint64_t>(vacancies, vacant_in(id));
        if (here == 0) continue;
        uint64_t offered = 0;
        uint32_t given = 0;
        for (size_t zone = 0; zone < in_hand_.size(); ++zone) {
            offered += in_hand_[zone];
            const uint32_t part = static_cast<uint32_t>(Wide{offered} * here / vacancies) - given;
            counts_[id * in_hand_.size() + zone] += part;
            in_hand_[zone] -= part;
            given += part;
        }
        held_[id] += given;
        vacancies -= here;
    }
}

}  // namespace kilnsim

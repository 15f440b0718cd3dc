#include "host/log_layer/aged_blocks.h"

#include <numeric>

namespace kilnsim {

void AgedBlocks::lay_out(uint64_t blocks, HotRuns runs) {
    blocks_ = blocks;
    runs_ = runs;
    const uint64_t cold = blocks_ - hot_blocks();
    for (ZoneId zone = 0; zone < cold_zones(); ++zone)
        written_[zone] = valid_[zone] = std::min(plan_.zone_blocks, cold - zone * plan_.zone_blocks);
    index();
}

void AgedBlocks::age(uint64_t blocks, HotRuns runs, uint64_t seed) {
    seed_ = seed;
    lay_out(blocks, runs);
    if (hot_blocks() == 0) return;
    const uint64_t end = plan_.places() - plan_.level;
    for (ZoneId zone = 0; zone * plan_.zone_blocks < end; ++zone)
        written_[zone] = std::min(plan_.zone_blocks, end - zone * plan_.zone_blocks);
    share_out_hot_blocks();
}

std::vector<ZoneId> AgedBlocks::empty_more(uint32_t zones) {
    std::vector<ZoneId> emptied;
    if (hot_blocks() == 0) return emptied;
    for (ZoneId zone = cold_zones(); emptied.size() < zones; ++zone) {
        written_[zone] = valid_[zone] = 0;
        emptied.push_back(zone);
    }
    share_out_hot_blocks();
    return emptied;
}

// Each write makes any valid block stale alike, so a zone's count falls exponentially with its age, at the
// rate that leaves room for them all. Half a block is added, since a zone stays at its full count for as long
// as at the next. That is the mean-field state of greedy cleaning, and with large zones FIFO's too.
void AgedBlocks::share_out_hot_blocks() {
    const ZoneId first = cold_zones();
    const auto count_at = [&](double rate) {
        uint64_t total = 0;
        double age = 0;
        for (ZoneId zone = plan_.zones; zone-- > first;) {
            if (written_[zone] == 0) continue;
            const auto length = static_cast<double>(written_[zone]);
            const double decay = rate * length;
            const double mean =
                decay < 1e-6 ? 1 - decay / 2 : (1 - portable_exp(-std::min(decay, 700.0))) / decay;
            const double left = (length + 0.5) * portable_exp(-std::min(rate * age, 700.0)) * mean;
            total += valid_[zone] = std::min(written_[zone], nearest(left));
            age += length;
        }
        return total;
    };
    double slow = 0, fast = 4.0 / static_cast<double>(hot_blocks());
    for (int step = 0; step < 60; ++step) {
        const double rate = (slow + fast) / 2;
        (count_at(rate) >= hot_blocks() ? slow : fast) = rate;
    }
    uint64_t surplus = count_at(slow) - hot_blocks();
    for (ZoneId zone = plan_.zones - 1; surplus > 0; zone = zone > first ? zone - 1 : plan_.zones - 1) {
        if (valid_[zone] == 0) continue;
        --valid_[zone];
        --surplus;
    }
    index();
}

void AgedBlocks::index() {
    first_hot_zone_ = cold_zones();
    hot_before_.assign(plan_.zones + 1, 0);
    turns_.assign(plan_.zones, 0);
    random_ = Random(seed_, RandomUse::Ageing);
    among_zones_ = Permutation(std::max<uint64_t>(1, hot_blocks()), random_);
    in_full_zone_ = Permutation(plan_.zone_blocks, random_);
    for (ZoneId zone = first_hot_zone_; zone < plan_.zones; ++zone) {
        hot_before_[zone + 1] = hot_before_[zone] + valid_[zone];
        if (written_[zone] == 0) continue;
        turns_[zone] = turn_of(zone);
        if (written_[zone] < plan_.zone_blocks) in_last_zone_ = Permutation(written_[zone], random_);
    }
}

uint64_t AgedBlocks::place_of(Unit block) const {
    if (block >= blocks_) return nowhere;
    const uint64_t hot_before = runs_.cold == 0 ? block : runs_.hot_among(block);
    if (runs_.cold > 0 && !runs_.is_hot(block)) return block - hot_before;
    const uint64_t rank = among_zones_(hot_before);
    const auto zone =
        static_cast<ZoneId>(std::ranges::upper_bound(hot_before_, rank) - hot_before_.begin() - 1);
    const uint64_t turned = rank - hot_before_[zone] + turns_[zone];
    return zone * plan_.zone_blocks + order_in(zone)(turned - (turned < written_[zone] ? 0 : written_[zone]));
}

Unit AgedBlocks::owner_of(uint64_t place) const {
    const ZoneId zone = plan_.zone_of(place);
    const uint64_t within = place - zone * plan_.zone_blocks;
    if (zone < first_hot_zone_)
        return within < valid_[zone] ? place + (place / runs_.cold + 1) * runs_.hot : nowhere;
    if (within >= written_[zone]) return nowhere;
    const uint64_t turned = order_in(zone).inverse(within);
    const uint64_t index = turned - turns_[zone] + (turned < turns_[zone] ? written_[zone] : 0);
    return index < valid_[zone] ? runs_.offset_of_hot(among_zones_.inverse(hot_before_[zone] + index))
                                : nowhere;
}

void AgedBlocks::serialize(Archive& archive) {
    archive("blocks", blocks_, "seed", seed_, "hot_run", runs_.hot, "cold_run", runs_.cold, "written",
            fixed_size(written_), "valid", fixed_size(valid_));
    archive.check("the aged blocks", [this] {
        if (blocks_ > plan_.blocks || std::max(runs_.hot, runs_.cold) >> 62 != 0 ||
            runs_.hot + runs_.cold == 0)
            return false;
        uint32_t partly_written = 0;
        for (ZoneId zone = 0; zone < plan_.zones; ++zone) {
            const uint64_t cold = blocks_ - hot_blocks() - zone * plan_.zone_blocks;
            if (valid_[zone] > written_[zone] || written_[zone] > plan_.zone_blocks ||
                (zone < cold_zones() && valid_[zone] != std::min(plan_.zone_blocks, cold)))
                return false;
            partly_written += written_[zone] % plan_.zone_blocks != 0 ? 1 : 0;
        }
        return partly_written <= 1 && std::reduce(valid_.begin(), valid_.end()) == blocks_;
    });
    if (archive.loading()) index();
}

}  // namespace kilnsim

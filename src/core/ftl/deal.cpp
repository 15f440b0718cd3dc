#include "ftl/deal.h"

#include "ftl/zoned_shuffle.h"

namespace kilnsim {
namespace {

// The place of the set bit that has so many below it.
uint64_t place_of_bit(uint64_t bits, uint64_t below) {
    uint64_t place = 0;
    for (uint64_t width = 32; width > 0; width /= 2) {
        const uint64_t in_lower_half = std::popcount(bits >> place & ((uint64_t{1} << width) - 1));
        const uint64_t is_in_upper = below >= in_lower_half ? nowhere : 0;
        below -= in_lower_half & is_in_upper;
        place += width & is_in_upper;
    }
    return place;
}

}  // namespace

Deal::Deal(const SegmentPool& pool, const std::vector<DomainId>& domains, uint64_t count, Random& random,
           std::shared_ptr<const ZonedShuffle> by_zones)
    : pool_(pool),
      count_(count),
      words_per_segment_(divide_up(pool.units_per_segment, 64)),
      by_words_(words_per_segment_),
      by_segments_(pool.segments_per_domain),
      shuffle_(count, random),
      by_zones_(std::move(by_zones)),
      domains_(domains),
      places_(pool.domains, none) {
    words_.reserve(domains.size() * pool.segments_per_domain * words_per_segment_);
    signposts_.reserve(count / ranks_per_signpost + 2);
    uint64_t rank = 0;
    for (uint32_t place = 0; place < domains.size(); ++place) {
        places_[domains[place]] = place;
        for (uint32_t index = 0; index < pool.segments_per_domain; ++index) {
            const Address first = pool.first_address(pool.segment_at(domains[place], index));
            const Address end = first + pool.units_per_segment;
            for (Address address = first; address < end; address += 64) {
                words_.push_back({pool.valid_units().bits(address, std::min(address + 64, end)), rank});
                rank += std::popcount(words_.back().valid);
                if (rank > signposts_.size() * ranks_per_signpost) signposts_.push_back(words_.size() - 1);
            }
        }
    }
    ensure(rank == count, "the valid addresses are not as many as the units to deal");
    signposts_.push_back(words_.size() - 1);
}

uint64_t Deal::rank_of(uint64_t number) const {
    return by_zones_ ? by_zones_->rank_of(number) : shuffle_.inverse(number);
}

uint64_t Deal::number_of(uint64_t rank) const {
    return by_zones_ ? by_zones_->unit_at(rank) : shuffle_(rank);
}

Address Deal::first_address_of(uint64_t word) const {
    const uint64_t segment = by_words_.quotient(word);
    const auto index = static_cast<uint32_t>(by_segments_.remainder(segment));
    return pool_.first_address(pool_.segment_at(domains_[by_segments_.quotient(segment)], index)) +
           64 * (word - segment * words_per_segment_);
}

Address Deal::address_at(uint64_t rank) const {
    uint64_t word = signposts_[rank / ranks_per_signpost];
    for (uint64_t beyond = signposts_[rank / ranks_per_signpost + 1] - word; beyond > 0; beyond /= 2) {
        const uint64_t step = divide_up(beyond, 2);
        word += words_[word + step].rank <= rank ? step : 0;
    }
    return first_address_of(word) + place_of_bit(words_[word].valid, rank - words_[word].rank);
}

void Deal::prefetch_words(uint64_t rank) const {
    const uint64_t* const signpost = &signposts_[rank / ranks_per_signpost];
    prefetch_line(&words_[signpost[0]]);
    prefetch_line(&words_[signpost[1]]);
}

// In three passes, so that the memory accesses of each overlap.
void Deal::find_addresses(std::span<uint64_t> numbers) const {
    for (uint64_t& each : numbers) {
        if (each != nowhere) prefetch_line(&signposts_[(each = rank_of(each)) / ranks_per_signpost]);
    }
    for (const uint64_t rank : numbers) {
        if (rank != nowhere) prefetch_words(rank);
    }
    for (uint64_t& each : numbers) {
        if (each != nowhere) each = address_at(each);
    }
}

uint64_t Deal::number_at(Address address) const {
    const SegmentId id = pool_.segment_of(address);
    const uint64_t place = places_[pool_.domain_of(id)];
    if (place == none) return nowhere;
    const uint64_t offset = address - pool_.first_address(id);
    const Word& word =
        words_[(place * pool_.segments_per_domain + pool_.index_of(id)) * words_per_segment_ + offset / 64];
    const uint64_t bit = uint64_t{1} << offset % 64;
    return (word.valid & bit) == 0 ? nowhere : number_of(word.rank + std::popcount(word.valid & (bit - 1)));
}

void Deal::hand_out(const std::function<void(const Hand&)>& visit) {
    LargeVector<uint64_t> valid(words_.size());
    std::ranges::transform(std::exchange(words_, {}), valid.begin(), &Word::valid);
    signposts_ = LargeVector<uint64_t>();
    constexpr size_t full_hand = 2048;  // stays in the processor's cache
    Hand hand;
    uint64_t rank = 0;
    for (uint64_t first = 0; first < valid.size(); first += words_per_segment_) {
        Address address = first_address_of(first);
        for (const uint64_t word : std::span(valid).subspan(first, words_per_segment_)) {
            for (uint64_t left = word; left != 0; left &= left - 1)
                hand.emplace_back(number_of(rank++), address + std::countr_zero(left));
            address += 64;
            if (hand.size() < full_hand) continue;
            visit(hand);
            hand.clear();
        }
    }
    visit(hand);
}

}  // namespace kilnsim

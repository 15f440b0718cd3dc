#pragma once

#include "blocks/segment_pool.h"
#include "sim/random.h"

namespace kilnsim {

class ZonedShuffle;

// Numbers from 0, dealt at random over the addresses that are now valid in some domains. It answers in both
// directions from a copy of the valid bits, which is a thirtieth of the size of the tables that it stands
// for.
class Deal {
public:
    // There are `count` valid addresses. Without `by_zones`, a number is as likely to get one as another.
    Deal(const SegmentPool& pool, const std::vector<DomainId>& domains, uint64_t count, Random& random,
         std::shared_ptr<const ZonedShuffle> by_zones = nullptr);

    uint64_t count() const { return count_; }
    Address address_of(uint64_t number) const { return address_at(rank_of(number)); }
    // Turns each number into its address, and passes over those that are `nowhere`.
    void find_addresses(std::span<uint64_t> numbers) const;
    void prefetch(uint64_t number) const { prefetch_words(rank_of(number)); }  // for `address_of`
    uint64_t number_at(Address address) const;                                 // or `nowhere`

    // Calls `visit` with the numbers and their addresses, some at a time. The deal answers nothing from then
    // on: it gives up its memory first, since the tables are about to need theirs.
    using Hand = std::vector<std::pair<uint64_t, Address>>;
    void hand_out(const std::function<void(const Hand&)>& visit);

private:
    static constexpr uint64_t ranks_per_signpost = 64;

    // 64 addresses of one segment. The words are in the order of dealing: by domain, and then by segment.
    struct Word {
        uint64_t valid = 0;
        uint64_t rank = 0;  // the valid addresses before it
    };

    uint64_t rank_of(uint64_t number) const;
    uint64_t number_of(uint64_t rank) const;
    Address first_address_of(uint64_t word) const;
    Address address_at(uint64_t rank) const;
    void prefetch_words(uint64_t rank) const;

    const SegmentPool& pool_;
    uint64_t count_, words_per_segment_;
    Divisor by_words_, by_segments_;
    Permutation shuffle_;  // from ranks to numbers
    std::shared_ptr<const ZonedShuffle> by_zones_;
    std::vector<DomainId> domains_;
    std::vector<uint32_t> places_;  // of each domain among those
    LargeVector<Word> words_;
    LargeVector<uint64_t> signposts_;  // the words that hold evenly spaced ranks
};

}  // namespace kilnsim

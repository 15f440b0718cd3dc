#pragma once

#include "blocks/segment_pool.h"

namespace kilnsim {

// The full segments in SLC mode, in the order in which they should migrate: those with nothing valid, then
// the oldest of those whose valid data is mostly cold, then the oldest of the rest.
class SlcQueue {
public:
    SlcQueue(const SegmentPool& pool, bool is_used)
        : pool_(pool),
          nodes_(is_used ? size_t{pool.domains} * pool.segments_per_domain : 0),
          hot_units_(nodes_.size() * pool.units_per_segment),
          lists_(pool.domains) {}

    void mark(Address address, bool is_hot) { is_hot ? hot_units_.set(address) : hot_units_.clear(address); }

    void add(SegmentId id) {
        nodes_[id].hot_units = 0;
        const Address end = pool_.first_address(id + 1);
        for (Address at = pool_.first_address(id); (at = hot_units_.next(at, end)) < end; ++at)
            nodes_[id].hot_units += pool_.valid_units()[at] ? 1 : 0;
        enter(id);
    }
    void invalidated(SegmentId id, Address address) {
        nodes_[id].hot_units -= hot_units_[address] ? 1 : 0;
        if (rank_of(id) == nodes_[id].rank) return;
        remove(id);
        enter(id);
    }
    void remove(SegmentId id) { lists_[pool_.domain_of(id)][nodes_[id].rank].remove(nodes_, id); }

    SegmentId first(DomainId domain, bool even_if_hot) const {
        const auto& lists = lists_[domain];
        if (!lists[empty].empty()) return lists[empty].front;
        return lists[cold].empty() && even_if_hot ? lists[hot].front : lists[cold].front;
    }

    void serialize(Archive& archive) { archive(nodes_, hot_units_, lists_); }

private:
    static constexpr uint32_t empty = 0, cold = 1, hot = 2;

    struct Node {
        uint32_t rank = empty, hot_units = 0;  // the valid ones that were hot when they were written
        Links links;
    };

    uint32_t rank_of(SegmentId id) const {
        const uint32_t valid = pool_[id].used - pool_[id].lost;
        return valid == 0 ? empty : 2 * nodes_[id].hot_units < valid ? cold : hot;
    }
    void enter(SegmentId id) {
        nodes_[id].rank = rank_of(id);
        lists_[pool_.domain_of(id)][nodes_[id].rank].push_back(nodes_, id);
    }

    const SegmentPool& pool_;
    std::vector<Node> nodes_;
    Bitmap hot_units_;
    std::vector<std::array<IndexList, 3>> lists_;  // by domain and rank
};

}  // namespace kilnsim

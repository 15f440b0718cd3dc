#pragma once

#include "blocks/segment_pool.h"
#include "ftl/placement/placement.h"

namespace kilnsim {

// The full segments in SLC mode, in the order in which they should migrate: those with nothing valid, then
// the oldest of those whose valid data is mostly cold, then the oldest of the rest.
class SlcQueue {
public:
    SlcQueue(const SegmentPool& pool, bool is_used)
        : pool_(pool),
          nodes_(is_used ? size_t{pool.domains} * pool.segments_per_domain : 0),
          hot_units_(nodes_.size() * pool.units_per_segment),
          lists_(pool.domains),
          streams_(nodes_.size() * pool.units_per_segment, Placement::most_streams) {}

    // Of the unit at an address in SLC mode.
    StreamId stream_at(Address address) const { return static_cast<StreamId>(streams_[address]); }
    void note_stream(Address address, StreamId stream) {
        if (stream != stream_at(address)) streams_.set(address, stream);
    }

    void mark(Address address, bool is_hot) { is_hot ? hot_units_.set(address) : hot_units_.clear(address); }

    void add(SegmentId id) {
        nodes_[id].hot_units = count_hot(id);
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

    // Of any segment in SLC mode, also an open one.
    bool is_mostly_cold(SegmentId id) const {
        const bool is_queued = pool_.is_in(id, pool_.domain_of(id), Segment::State::Held);
        return rank_with(is_queued ? nodes_[id].hot_units : count_hot(id), id) == cold;
    }

    void serialize(Archive& archive) {
        archive("segments", fixed_size(nodes_), "hot_units", hot_units_, "lists", fixed_size(lists_));
        archive.optional("streams", streams_);
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            for (const uint32_t rank : {empty, cold, hot}) {
                const auto is_in_place = [&](SegmentId id) {
                    return pool_.is_in(id, domain, Segment::State::Held) && nodes_[id].rank == rank;
                };
                archive.check("a segment in SLC mode",
                              [&] { return lists_[domain][rank].is_sound(nodes_, is_in_place); });
            }
        }
    }

private:
    static constexpr uint32_t empty = 0, cold = 1, hot = 2;

    struct Node {
        uint32_t rank = empty, hot_units = 0;  // the valid ones that were hot when they were written
        Links links;

        void serialize(Archive& archive) { archive("rank", rank, "hot_units", hot_units, "links", links); }
    };

    uint32_t count_hot(SegmentId id) const {
        uint32_t count = 0;
        const Address end = pool_.first_address(id + 1);
        for (Address at = pool_.first_address(id); (at = hot_units_.next(at, end)) < end; ++at)
            count += pool_.valid_units()[at] ? 1 : 0;
        return count;
    }
    uint32_t rank_of(SegmentId id) const { return rank_with(nodes_[id].hot_units, id); }
    uint32_t rank_with(uint32_t hot_units, SegmentId id) const {
        const uint32_t valid = pool_[id].used - pool_[id].lost;
        return valid == 0 ? empty : 2 * hot_units < valid ? cold : hot;
    }
    void enter(SegmentId id) {
        nodes_[id].rank = rank_of(id);
        lists_[pool_.domain_of(id)][nodes_[id].rank].push_back(nodes_, id);
    }

    const SegmentPool& pool_;
    std::vector<Node> nodes_;
    Bitmap hot_units_;
    std::vector<std::array<IndexList, 3>> lists_;  // by domain and rank
    SparseTable streams_;
};

}  // namespace kilnsim

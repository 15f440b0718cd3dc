#pragma once

#include "blocks/segment_pool.h"

namespace kilnsim {

// Hands out the least worn free segment, or ignores wear; among equals, the one that was freed first.
class FreeOrder : public WearLeveller {
public:
    explicit FreeOrder(const Context& context, bool minds_wear = true)
        : pool(context.pool), minds_wear_(minds_wear), heaps_(pool.domains) {}

    void add_free(SegmentId id) override {
        std::vector<Entry>& heap = heaps_[pool.domain_of(id)];
        heap.push_back({minds_wear_ ? pool[id].erases : 0, next_order_++, id});
        std::ranges::push_heap(heap, std::greater{});
    }

    SegmentId take_free(DomainId domain, Temperature /*temperature*/) override {
        std::vector<Entry>& heap = heaps_[domain];
        std::ranges::pop_heap(heap, std::greater{});
        const auto id = static_cast<SegmentId>(heap.back().segment);
        heap.pop_back();
        return id;
    }

    void serialize(Archive& archive) override { archive(heaps_, next_order_); }

protected:
    const SegmentPool& pool;

private:
    struct Entry {
        uint64_t rank, order, segment;
        auto operator<=>(const Entry&) const = default;
    };

    bool minds_wear_;
    std::vector<std::vector<Entry>> heaps_;
    uint64_t next_order_ = 0;
};

}  // namespace kilnsim

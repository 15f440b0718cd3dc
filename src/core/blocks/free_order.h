#pragma once

#include "blocks/segment_pool.h"

namespace kilnsim {

// Hands out the least worn free segment, or for stable data the most worn; or ignores wear. Among equals, it
// is the one that was freed first.
class FreeOrder : public WearLeveller {
public:
    explicit FreeOrder(const Context& context, bool minds_wear = true)
        : pool(context.pool),
          minds_wear_(minds_wear),
          nodes_(size_t{pool.domains} * pool.segments_per_domain),
          free_(pool.domains) {}

    void add_free(SegmentId id) override {
        std::vector<Equals>& free = free_[pool.domain_of(id)];
        const uint32_t erases = minds_wear_ ? pool[id].erases : 0;
        auto equals = std::ranges::lower_bound(free, erases, {}, &Equals::erases);
        if (equals == free.end() || equals->erases != erases) equals = free.insert(equals, {erases, {}});
        equals->segments.push_back(nodes_, id);
    }

    SegmentId take_free(DomainId domain, Temperature temperature) override {
        std::vector<Equals>& free = free_[domain];
        const auto equals = temperature == Temperature::Stable ? free.end() - 1 : free.begin();
        const SegmentId id = equals->segments.pop_front(nodes_);
        if (equals->segments.empty()) free.erase(equals);
        return id;
    }

    void serialize(Archive& archive) override { archive(nodes_, free_); }

protected:
    const SegmentPool& pool;

private:
    struct Node {
        Links links;
    };
    struct Equals {
        uint32_t erases = 0;
        IndexList segments;
    };

    bool minds_wear_;
    std::vector<Node> nodes_;
    std::vector<std::vector<Equals>> free_;  // by domain, least worn first
};

}  // namespace kilnsim

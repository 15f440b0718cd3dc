#pragma once

#include <set>

#include "blocks/segment_pool.h"

namespace kilnsim {

// Hands out the least worn free segment, or for stable data the most worn; or ignores wear. Among equals, it
// is the one that was freed first.
class FreeOrder : public WearLeveller {
public:
    explicit FreeOrder(const Context& context, bool minds_wear = true)
        : pool(context.pool), minds_wear_(minds_wear), free_(pool.domains) {}

    void add_free(SegmentId id) override {
        std::set<Entry>& free = free_[pool.domain_of(id)];
        free.insert(free.end(), {minds_wear_ ? pool[id].erases : 0, next_order_++, id});
    }

    SegmentId take_free(DomainId domain, Temperature temperature) override {
        std::set<Entry>& free = free_[domain];
        const auto chosen =
            temperature == Temperature::Stable ? free.lower_bound({free.rbegin()->rank, 0, 0}) : free.begin();
        return static_cast<SegmentId>(free.extract(chosen).value().segment);
    }

    void serialize(Archive& archive) override { archive(free_, next_order_); }

protected:
    const SegmentPool& pool;

private:
    struct Entry {
        uint64_t rank, order, segment;
        auto operator<=>(const Entry&) const = default;
    };

    bool minds_wear_;
    std::vector<std::set<Entry>> free_;
    uint64_t next_order_ = 0;
};

}  // namespace kilnsim

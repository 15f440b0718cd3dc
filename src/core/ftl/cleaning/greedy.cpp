#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {
namespace {

// One list of segments for each count of valid units.
class Greedy : public CleaningPolicy {
public:
    explicit Greedy(const Context& context)
        : pool_(context.pool),
          nodes_(size_t{pool_.domains} * pool_.segments_per_domain),
          buckets_(size_t{pool_.domains} * (pool_.units_per_segment + 1)),
          lowest_(pool_.domains) {}

    void add(SegmentId id) override {
        const DomainId domain = pool_.domain_of(id);
        bucket(domain, pool_[id].used).push_back(nodes_, id);
        lowest_[domain] = std::min(lowest_[domain], pool_[id].used);
    }
    void update(SegmentId id) override {
        bucket(pool_.domain_of(id), pool_[id].used + 1).remove(nodes_, id);
        Greedy::add(id);
    }
    void remove(SegmentId id) override { bucket(pool_.domain_of(id), pool_[id].used).remove(nodes_, id); }

    SegmentId pick(DomainId domain) override {
        while (bucket(domain, lowest_[domain]).empty()) ++lowest_[domain];
        return bucket(domain, lowest_[domain]).front;
    }

    void serialize(Archive& archive) override { archive(nodes_, buckets_, lowest_); }

private:
    struct Node {
        Links links;
    };

    IndexList& bucket(DomainId domain, uint32_t used) {
        return buckets_[size_t{domain} * (pool_.units_per_segment + 1) + used];
    }

    const SegmentPool& pool_;
    std::vector<Node> nodes_;
    std::vector<IndexList> buckets_;
    std::vector<uint32_t> lowest_;  // no bucket below it is occupied
};

const Register<CleaningPolicy, Greedy> registered{"greedy", "The block with the least valid data."};

}  // namespace
}  // namespace kilnsim

// Greedy, but young blocks are left for their hot data to die, after Menon and Stockmeyer's age-threshold
// rule.

#include "ftl/cleaning/cleaning_policy.h"
#include "sim/bucket_queue.h"

namespace kilnsim {
namespace {

const NumberParam young_share{{.key = "ftl.young_share",
                               .fallback = "0.1",
                               .max = "1",
                               .help = "The share of a plane's blocks, those filled last, that garbage "
                                       "collection takes only when no older block would free any space.",
                               .only_with = {CleaningPolicy::key, "age-threshold"}}};

class AgeThreshold : public CleaningPolicy {
public:
    explicit AgeThreshold(const Context& context)
        : pool_(context.pool),
          most_young_(nearest(context.config[young_share] * pool_.segments_per_domain)),
          nodes_(size_t{pool_.domains} * pool_.segments_per_domain),
          domains_(pool_.domains),
          old_(nodes_.size(), pool_.domains, pool_.units_per_segment) {}

    void add(SegmentId id) override {
        Ages& ages = domains_[pool_.domain_of(id)];
        ages.young.push_back(nodes_, id);
        nodes_[id].is_young = 1;
        for (++ages.young_count; ages.young_count > most_young_;) grow_old(ages.young.front);
    }
    void update(SegmentId id) override {
        if (nodes_[id].is_young != 0) return;
        old_.remove(pool_.domain_of(id), id, pool_[id].used + 1);
        old_.add(pool_.domain_of(id), id, pool_[id].used);
    }
    void remove(SegmentId id) override {
        if (nodes_[id].is_young != 0) grow_old(id);
        old_.remove(pool_.domain_of(id), id, pool_[id].used);
        --domains_[pool_.domain_of(id)].old_count;
    }
    SegmentId pick(DomainId domain) override {
        const Ages& ages = domains_[domain];
        while (ages.old_count == 0 || !pool_.is_gainful(old_.lowest(domain))) grow_old(ages.young.front);
        return old_.lowest(domain);
    }
    void serialize(Archive& archive) override {
        archive("segments", fixed_size(nodes_), "domains", fixed_size(domains_), "old", old_);
        archive.check("a closed segment", [this] { return lists_the_closed(); });
    }

private:
    struct Node {
        Links links;
        uint32_t is_young = 0;

        void serialize(Archive& archive) { archive("links", links, "is_young", is_young); }
    };
    struct Ages {
        IndexList young;
        uint32_t young_count = 0, old_count = 0;

        void serialize(Archive& archive) {
            archive("young", young, "young_count", young_count, "old_count", old_count);
        }
    };

    bool lists_the_closed() const {
        const auto is_closed = [this](DomainId domain, SegmentId id, uint32_t is_young) {
            return pool_.is_in(id, domain, Segment::State::Closed) && nodes_[id].is_young == is_young;
        };
        uint64_t old = 0;
        uint64_t missing = pool_.count(Segment::State::Closed);
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            uint32_t young = 0;
            const auto is_young = [&](SegmentId id) { return ++young, is_closed(domain, id, 1); };
            if (!domains_[domain].young.is_sound(nodes_, is_young) || young != domains_[domain].young_count)
                return false;
            old += domains_[domain].old_count;
            missing -= young;
        }
        return old == missing && old_.holds_just(old, [&](DomainId domain, SegmentId id, uint32_t used) {
            return is_closed(domain, id, 0) && pool_[id].used == used;
        });
    }

    void grow_old(SegmentId id) {
        Ages& ages = domains_[pool_.domain_of(id)];
        ages.young.remove(nodes_, id);
        nodes_[id].is_young = 0;
        --ages.young_count;
        ++ages.old_count;
        old_.add(pool_.domain_of(id), id, pool_[id].used);
    }

    const SegmentPool& pool_;
    uint64_t most_young_;
    std::vector<Node> nodes_;
    std::vector<Ages> domains_;
    BucketQueues old_;
};

const Register<CleaningPolicy, AgeThreshold> registered{
    "age-threshold",
    "The victim is the block with the least valid data, among all but the youngest (ftl.young_share)."};

}  // namespace
}  // namespace kilnsim

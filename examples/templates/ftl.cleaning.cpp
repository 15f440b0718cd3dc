// A garbage collection policy: which block is the next victim?
// This one takes the oldest block that is empty enough, and the emptiest if there is none.

#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{CleaningPolicy::key, "mine"};

const NumberParam most_valid{{.key = "mine.most_valid",
                              .fallback = "0.85",
                              .max = "1",
                              .help = "A block is empty enough with at most this share of valid data.",
                              .only_with = chosen}};
const Counter full_victims{{.key = "schemes.mine.full_victims",
                            .help = "Garbage collection's victims that were not empty enough.",
                            .series = "mine_full_victims",
                            .only_with = chosen}};

// A segment is a block, or a superblock. A domain is the segments that are collected together: usually a
// plane's.
class OldestEmptyEnough : public CleaningPolicy {
public:
    explicit OldestEmptyEnough(const Context& context)
        : pool_(context.pool),
          most_used_(context.config[most_valid] * pool_.units_per_segment),
          by_age_(pool_.domains) {}

    void add(SegmentId id) override { by_age_.push_back(pool_.domain_of(id), id); }
    void remove(SegmentId id) override {
        by_age_.remove(pool_.domain_of(id), id);
        if (pool_[id].used > most_used_) ++full_victims_;
    }

    // Only a question: `remove` says that the answer has been used.
    SegmentId pick(DomainId domain) override {
        SegmentId emptiest = by_age_.front(domain);
        for (SegmentId id = emptiest; id != none; id = by_age_.after(id)) {
            if (pool_[id].used <= most_used_ && pool_.is_gainful(id)) return id;
            if (pool_[id].used < pool_[emptiest].used) emptiest = id;
        }
        return emptiest;
    }

    // Both saves and loads.
    void serialize(Archive& archive) override { archive("by_age", by_age_); }

private:
    const SegmentPool& pool_;
    double most_used_;
    IndexQueues by_age_;  // a queue for each domain
    uint64_t& full_victims_ = counter(full_victims);
};

const Register<CleaningPolicy, OldestEmptyEnough> registered{"mine",
                                                             "The oldest block that is empty enough."};

}  // namespace
}  // namespace kilnsim

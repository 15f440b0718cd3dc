// The policies that draw their candidates at random.

#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {
namespace {

const CountParam choices{
    {.key = "ftl.choices",
     .fallback = "8",
     .min = "1",
     .max = "65536",
     .help = "The number of random blocks, d, among which d-choices garbage collection picks its victim.",
     .only_with = {CleaningPolicy::key, "d-choices"}}};
const NumberParam least_stale{{.key = "ftl.least_stale",
                               .fallback = "0",
                               .max = "1",
                               .help = "The share of invalid data that a random victim should have. After "
                                       "256 random blocks that fall short, the best of them is taken.",
                               .only_with = {CleaningPolicy::key, "random"}}};

// Draws until a segment is good enough or the draws are used up, and takes the best. Only gainful ones count.
class Sampled : public CleaningPolicy {
public:
    Sampled(const Context& context, uint32_t draws, double enough_stale)
        : pool_(context.pool),
          draws_(draws),
          enough_used_(static_cast<uint32_t>((1 - enough_stale) * pool_.units_per_segment)),
          random_(context.seed, RandomUse::Cleaning) {}

    void add(SegmentId /*id*/) override {}
    void remove(SegmentId /*id*/) override {}

    SegmentId pick(DomainId domain) override {
        SegmentId best = draw(domain);
        for (uint32_t drawn = 1;
             (drawn < draws_ && pool_[best].used > enough_used_) || !pool_.is_gainful(best); ++drawn) {
            const SegmentId rival = draw(domain);
            if (pool_[rival].used < pool_[best].used) best = rival;
        }
        return best;
    }
    bool goes_by_counts() const override { return true; }

    void serialize(Archive& archive) override { archive("random", random_); }

private:
    SegmentId draw(DomainId domain) {
        while (true) {
            const SegmentId id =
                pool_.segment_at(domain, static_cast<uint32_t>(random_.below(pool_.segments_per_domain)));
            if (pool_[id].state == Segment::State::Closed) return id;
        }
    }

    const SegmentPool& pool_;
    uint32_t draws_, enough_used_;
    Random random_;
};

struct DChoices : Sampled {
    explicit DChoices(const Context& context) : Sampled(context, context.config[choices], 1) {}
};

struct AnyStale : Sampled {
    explicit AnyStale(const Context& context) : Sampled(context, 256, context.config[least_stale]) {}
};

const Register<CleaningPolicy, DChoices> d_choices{
    "d-choices", "The victim has the least valid data among ftl.choices random blocks (randomised greedy)."};
const Register<CleaningPolicy, AnyStale> any_stale{"random",
                                                   "The victim is a random block that has invalid data."};

}  // namespace
}  // namespace kilnsim

#include "ftl/cleaning/cleaning_policy.h"
#include "sim/bucket_queue.h"
#include "sim/least_keys.h"

namespace kilnsim {
namespace {

// Among equals, it takes the one that has had so little for longest.
class Greedy final : public CleaningPolicy {
public:
    explicit Greedy(const Context& context)
        : pool_(context.pool),
          per_unit_(uint64_t{1} << (64 - std::bit_width(pool_.units_per_segment + 1))),
          by_use_(pool_.domains, pool_.segments_per_domain) {}

    void add(SegmentId id) override {
        by_use_.lower(pool_.domain_of(id), pool_.index_of(id),
                      pool_[id].used * per_unit_ + (++changes_ & (per_unit_ - 1)));
    }
    void update(SegmentId id) override { add(id); }
    void remove(SegmentId id) override { by_use_.remove(pool_.domain_of(id), pool_.index_of(id)); }
    SegmentId pick(DomainId domain) override { return pool_.segment_at(domain, by_use_.least(domain)); }
    bool goes_by_counts() const override { return true; }

    // It is saved as a queue for each use.
    void serialize(Archive& archive) override {
        BucketQueues queues(pool_.segments(), pool_.domains, pool_.units_per_segment);
        for (const SegmentId id : in_order()) queues.add(pool_.domain_of(id), id, pool_[id].used);
        archive("by_use", queues);
        const auto is_in_place = [this](DomainId domain, SegmentId id, uint32_t used) {
            return pool_.is_in(id, domain, Segment::State::Closed) && pool_[id].used == used;
        };
        archive.check("a closed segment",
                      [&] { return queues.holds_just(pool_.count(Segment::State::Closed), is_in_place); });
        if (archive.loading()) queues.for_each([this](SegmentId id) { add(id); });
    }

private:
    uint64_t key_of(SegmentId id) const { return by_use_.key(pool_.domain_of(id), pool_.index_of(id)); }
    std::vector<SegmentId> in_order() const {
        std::vector<SegmentId> ids;
        for (SegmentId id = 0; id < pool_.segments(); ++id) {
            if (key_of(id) != nowhere) ids.push_back(id);
        }
        std::ranges::sort(ids, {}, [this](SegmentId id) { return key_of(id); });
        return ids;
    }

    const SegmentPool& pool_;
    uint64_t per_unit_, changes_ = 0;  // a key is the segment's use, above the count at its last change
    LeastKeys by_use_;
};

const Register<CleaningPolicy, Greedy> registered{"greedy",
                                                  "The victim is the block with the least valid data."};

}  // namespace
}  // namespace kilnsim

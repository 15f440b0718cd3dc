#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {
namespace {

class Fifo : public CleaningPolicy {
public:
    explicit Fifo(const Context& context)
        : pool_(context.pool),
          nodes_(size_t{pool_.domains} * pool_.segments_per_domain),
          queues_(pool_.domains) {}

    void add(SegmentId id) override { queues_[pool_.domain_of(id)].push_back(nodes_, id); }
    void remove(SegmentId id) override { queues_[pool_.domain_of(id)].remove(nodes_, id); }
    SegmentId pick(DomainId domain) override { return queues_[domain].front; }
    void serialize(Archive& archive) override { archive(nodes_, queues_); }

private:
    struct Node {
        Links links;
    };

    const SegmentPool& pool_;
    std::vector<Node> nodes_;
    std::vector<IndexList> queues_;
};

const Register<CleaningPolicy, Fifo> registered{"fifo",
                                                "The block that was filled first, however valid it is."};

}  // namespace
}  // namespace kilnsim

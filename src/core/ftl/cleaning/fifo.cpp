#include "ftl/cleaning/cleaning_policy.h"

namespace kilnsim {
namespace {

class Fifo : public CleaningPolicy {
public:
    explicit Fifo(const Context& context) : pool_(context.pool), queues_(pool_.domains) {}

    void add(SegmentId id) override { queues_.push_back(pool_.domain_of(id), id); }
    void remove(SegmentId id) override { queues_.remove(pool_.domain_of(id), id); }
    SegmentId pick(DomainId domain) override { return queues_.front(domain); }
    bool goes_by_counts() const override { return true; }
    void serialize(Archive& archive) override {
        archive("order", queues_);
        const auto is_closed = [this](DomainId domain, SegmentId id) {
            return pool_.is_in(id, domain, Segment::State::Closed);
        };
        archive.check("a closed segment",
                      [&] { return queues_.holds_just(pool_.count(Segment::State::Closed), is_closed); });
    }

private:
    const SegmentPool& pool_;
    IndexQueues queues_;
};

const Register<CleaningPolicy, Fifo> registered{
    "fifo", "The victim is the block that was filled first, however much of it is valid."};

}  // namespace
}  // namespace kilnsim

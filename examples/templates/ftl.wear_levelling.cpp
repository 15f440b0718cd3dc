// A wear levelling policy: which free block is used next, and whose data should move?
// This one uses the least worn free block, and now and then frees the least worn of all.

#include "blocks/free_order.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{WearLeveller::key, "mine"};

const CountParam period{{.key = "mine.period",
                         .fallback = "200",
                         .min = "2",
                         .max = "1_000_000_000",
                         .help = "Erases in a plane from one move to the next.",
                         .only_with = chosen}};
const Counter nominations{{.key = "schemes.mine.nominations",
                           .help = "Blocks whose data was put forward to move.",
                           .series = "mine_nominations",
                           .only_with = chosen}};

// FreeOrder keeps the free blocks. Override `add_free` and `take_free` for another order.
class Periodic : public FreeOrder {
public:
    explicit Periodic(const Context& context)
        : FreeOrder(context), period_(context.config[period]), erases_(pool.domains) {}

    // A segment is a block, or a superblock. A domain is usually a plane's segments.
    void erased(SegmentId id) override { ++erases_[pool.domain_of(id)]; }

    // Asked after each garbage collection.
    SegmentId nominate(DomainId domain) override {
        if (erases_[domain] < period_) return none;
        erases_[domain] = 0;
        SegmentId least = none;
        for (uint32_t index = 0; index < pool.segments_per_domain; ++index) {
            const SegmentId id = pool.segment_at(domain, index);
            if (!pool[id].is_at_rest()) continue;
            if (least == none || pool[id].erases < pool[least].erases) least = id;
        }
        if (least != none) ++nominations_;
        return least;
    }

    // Both saves and loads.
    void serialize(Archive& archive) override {
        FreeOrder::serialize(archive);
        archive("erases", fixed_size(erases_));
    }

private:
    uint32_t period_;
    std::vector<uint32_t> erases_;  // by domain, since its last move
    uint64_t& nominations_ = counter(nominations);
};

const Register<WearLeveller, Periodic> registered{"mine",
                                                  "Frees the least worn block every mine.period erases."};

}  // namespace
}  // namespace kilnsim

#include "blocks/free_order.h"

namespace kilnsim {
namespace {

const CountParam gap{{.key = "ftl.wear_gap",
                      .fallback = "100",
                      .min = "1",
                      .max = "1_000_000_000",
                      .help = "Static wear levelling moves a block's data once the block is this many P/E "
                              "cycles behind the most worn block of its plane.",
                      .only_with = {WearLeveller::key, "static"}}};

class StaticLevelling : public FreeOrder {
public:
    explicit StaticLevelling(const Context& context)
        : FreeOrder(context), gap_(context.config[gap]), cursors_(pool.domains) {}

    // A few looks at a time pass over every segment several times for each erase that the average one gets.
    SegmentId nominate(DomainId domain) override {
        uint32_t& cursor = cursors_[domain];
        for (int look = 0; look < 8; ++look) {
            cursor = (cursor + 1) % pool.segments_per_domain;
            const SegmentId id = pool.segment_at(domain, cursor);
            const bool lags = pool.domain(domain).most_erases - pool[id].erases >= gap_;
            if (lags && pool[id].is_at_rest()) return id;
        }
        return none;
    }

    void serialize(Archive& archive) override {
        FreeOrder::serialize(archive);
        archive("cursors", fixed_size(cursors_));
    }

private:
    uint32_t gap_;
    std::vector<uint32_t> cursors_;
};

const Register<WearLeveller, StaticLevelling> registered{
    "static",
    "Static wear levelling: as dynamic, and cold data is also moved out of blocks that lag by ftl.wear_gap "
    "P/E cycles."};

}  // namespace
}  // namespace kilnsim

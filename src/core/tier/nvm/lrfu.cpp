// Least recently and frequently used (Lee et al., 2001).

#include <set>

#include "sim/random.h"
#include "tier/nvm/nvm_policy.h"

namespace kilnsim {
namespace {

const NumberParam lambda{{.key = "lrfu.lambda",
                          .fallback = "0.0001",
                          .max = "1",
                          .help = "LRFU's λ: the weight of a use halves after every 1 / λ uses of the NVM. 0 "
                                  "gives LFU, and 1 gives LRU.",
                          .only_with = {NvmPolicy::key, "lrfu"},
                          .shapes_state = true}};

class Lrfu : public NvmPolicy {
public:
    explicit Lrfu(const Context& context) : decay_(context.config[lambda] * portable_log(2)) {}

    void add(Slot slot, const Tags& /*tags*/, bool is_update) override {
        if (slot >= uses_.size()) uses_.resize(slot + 1);
        Uses& uses = uses_[slot];
        ++clock_;
        uses.weight =
            1 + (is_update ? uses.weight * portable_exp(-std::min(
                                               decay_ * static_cast<double>(clock_ - uses.last), 700.0))
                           : 0);
        uses.last = clock_;
        by_weight_.insert(rank_of(slot));
    }
    void remove(Slot slot) override { by_weight_.erase(rank_of(slot)); }
    void read(Slot slot) override {
        remove(slot);
        add(slot, {}, true);
    }
    Slot victim() override { return static_cast<Slot>(by_weight_.begin()->slot); }

    void report(Report& report) const override {
        report["schemes.lrfu.actions"] = report.at("nvm.unit_writes");
    }
    void serialize(Archive& archive) override {
        archive("uses", uses_, "by_weight", by_weight_, "clock", clock_);
        for (const Rank& rank : by_weight_)
            archive.check("a rank", [&] {
                return rank.slot < uses_.size() && rank == rank_of(static_cast<Slot>(rank.slot));
            });
    }

private:
    struct Uses {
        double weight = 0;  // as of the last
        uint64_t last = 0;

        void serialize(Archive& archive) { archive("weight", weight, "last", last); }
    };

    struct Rank {
        double key = 0;
        uint64_t last = 0, slot = 0;

        auto operator<=>(const Rank&) const = default;
        void serialize(Archive& archive) { archive("key", key, "last", last, "slot", slot); }
    };

    // All weights decay alike, so the logarithm of a weight as of time 0 keeps their order.
    Rank rank_of(Slot slot) const {
        const auto [weight, last] = uses_[slot];
        return {portable_log(weight) + decay_ * static_cast<double>(last), last, slot};
    }

    double decay_;
    uint64_t clock_ = 0;
    std::vector<Uses> uses_;
    std::set<Rank> by_weight_;
};

const Register<NvmPolicy, Lrfu> registered{
    "lrfu", "Every write goes to NVM, and the data with the least recent and frequent use leaves."};

}  // namespace
}  // namespace kilnsim

#include "nand/errors/retry_policy.h"
#include "sim/random.h"

namespace kilnsim {
namespace {

const NumberParam tracking_lag{
    {.key = "ecc.tracking_lag",
     .fallback = "3",
     .max = "255",
     .help = "The most retry steps by which a block's first attempt trails the typical drift, since a "
             "controller sorts blocks into only a few bins.",
     .only_with = {RetryPolicy::key, "tracked"}}};

// It remembers nothing, so a short run on an aged device needs no warm-up.
class Tracked : public RetryPolicy {
public:
    explicit Tracked(const Context& context)
        : last_step_(context.last_step),
          lag_(context.config[tracking_lag]),
          salt_(Random(context.seed, RandomUse::Variation, 1).next()) {}

    // One step up and one down in turn, and then on along whichever side is left.
    uint32_t step_for(const Read& read, uint32_t attempt) override {
        const double place_in_bin = uniform_of(salt_, read.page.block);
        const auto first = static_cast<uint32_t>(
            std::clamp<double>(read.typical_step - lag_ + place_in_bin * (1 + lag_), 0, last_step_));
        if (attempt > 2 * first) return attempt;
        if (attempt > 2 * (last_step_ - first)) return last_step_ - attempt;
        return attempt % 2 == 1 ? first + (attempt + 1) / 2 : first - attempt / 2;
    }
    bool minds_flawless_reads() const override { return false; }
    bool minds_typical_step() const override { return true; }

private:
    uint32_t last_step_;
    double lag_;
    uint64_t salt_;
};

const Register<RetryPolicy, Tracked> registered{
    "tracked",
    "A read starts at the voltages that suit its block's wear and its data's age, and searches around them."};

}  // namespace
}  // namespace kilnsim

// A garbage collection policy for the host layer of a zoned device: which zone is the next victim?
// This one is greedy, but passes over young zones, whose data may yet go stale.

#include "host/log_layer/victim_policy.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{VictimPolicy::key, "mine"};

const NumberParam least_age{{.key = "mine.least_age",
                             .fallback = "4",
                             .help = "A zone is young until so many zones' worth of data have followed it.",
                             .only_with = chosen}};
const Counter young_zones{{.key = "schemes.mine.young_zones",
                           .help = "Times that a young zone was passed over.",
                           .series = "mine_young_zones",
                           .only_with = chosen}};

class OldAndEmpty : public VictimPolicy {
public:
    explicit OldAndEmpty(const Context& context) : least_age_(context.config[least_age]) {}

    // The zone with the highest merit is the victim.
    double merit(double valid_share, double age) override {
        if (age >= least_age_) return 1 - valid_share;
        ++young_zones_;
        return -valid_share;
    }

private:
    double least_age_;
    uint64_t& young_zones_ = counter(young_zones);
};

const Register<VictimPolicy, OldAndEmpty> registered{"mine", "The emptiest zone that is not young."};

}  // namespace
}  // namespace kilnsim

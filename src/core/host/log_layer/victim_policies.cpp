#include "host/log_layer/victim_policy.h"

namespace kilnsim {
namespace {

struct EmptiestZone final : VictimPolicy {
    explicit EmptiestZone(const Context& /*context*/) {}
    double merit(double valid_share, double /*age*/) override { return -valid_share; }
};

struct BestZoneForItsCost final : VictimPolicy {
    explicit BestZoneForItsCost(const Context& /*context*/) {}
    double merit(double valid_share, double age) override {
        return valid_share == 0 ? unlimited : age * (1 - valid_share) / (1 + valid_share);
    }
};

const Register<VictimPolicy, EmptiestZone> greedy_zones{"greedy", "The zone with the least valid data."};
const Register<VictimPolicy, BestZoneForItsCost> cost_benefit_zones{
    "cost-benefit", "The zone with the most age x (1 - u) / (1 + u), where u is its valid share, as in LFS."};

}  // namespace
}  // namespace kilnsim

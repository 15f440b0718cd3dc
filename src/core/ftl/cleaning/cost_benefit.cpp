#include "ftl/cleaning/aged_score.h"

namespace kilnsim {
namespace {

class CostBenefit : public AgedScore {
public:
    using AgedScore::AgedScore;

private:
    double weight(const Segment& /*segment*/, double stale_per_valid) const override {
        return stale_per_valid / 2;
    }
    uint64_t born(const Segment& segment) const override { return segment.changed_at; }
};

const Register<CleaningPolicy, CostBenefit> registered{
    "cost-benefit",
    "The victim has the highest age × (1 − u) / 2u, where u is its share of valid data and the age counts "
    "from its last change."};

}  // namespace
}  // namespace kilnsim

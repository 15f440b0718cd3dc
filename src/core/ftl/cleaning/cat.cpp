#include "ftl/cleaning/aged_score.h"

namespace kilnsim {
namespace {

class CostAgeTimes : public AgedScore {
public:
    using AgedScore::AgedScore;

private:
    double weight(const Segment& segment, double stale_per_valid) const override {
        return stale_per_valid / (segment.erases + 1.0);
    }
    uint64_t born(const Segment& segment) const override { return segment.closed_at; }
};

const Register<CleaningPolicy, CostAgeTimes> registered{
    "cat", "The lowest u / (1 − u) × (erases + 1) / age, with the age since the block was filled."};

}  // namespace
}  // namespace kilnsim

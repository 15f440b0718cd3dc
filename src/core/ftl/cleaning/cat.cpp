#include "ftl/cleaning/aged_score.h"

namespace kilnsim {
namespace {

enum class AgeFrom : uint8_t { Filling, LastChange };

const ChoiceParam<AgeFrom> age_from{{.key = "cat.age_from",
                                     .fallback = "filling",
                                     .help = "Where CAT counts a block's age from: from when it was filled, "
                                             "or from when one of its pages last became invalid.",
                                     .choices = "filling,last-change",
                                     .only_with = {CleaningPolicy::key, "cat"}}};

class CostAgeTimes : public AgedScore {
public:
    explicit CostAgeTimes(const Context& context) : AgedScore(context), age_from_(context.config[age_from]) {}

private:
    double weight(const Segment& segment, double stale_per_valid) const override {
        return stale_per_valid / (segment.erases + 1.0);
    }
    uint64_t born(const Segment& segment) const override {
        return age_from_ == AgeFrom::Filling ? segment.closed_at : segment.changed_at;
    }

    AgeFrom age_from_;
};

const Register<CleaningPolicy, CostAgeTimes> registered{
    "cat",
    "Cost-Age-Times: the victim has the lowest u / (1 − u) × (erases + 1) / age, where u is its share of "
    "valid data."};

}  // namespace
}  // namespace kilnsim

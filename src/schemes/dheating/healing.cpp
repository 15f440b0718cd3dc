#include "healing.h"

namespace kilnsim {
namespace {

const SwitchParam self_healing{{.key = with_healing.key,
                                .fallback = "false",
                                .help = "Whether the flash is self-healing: a block that has used up its P/E "
                                        "cycles is heated, and lives again.",
                                .shapes_state = true}};
const CountParam step{
    {.key = "healing.life_step",
     .fallback = "10",
     .max = "1_000_000_000",
     .help = "Each life of a self-healing block is this many P/E cycles shorter than the one before.",
     .only_with = with_healing,
     .shapes_state = true}};
const CountParam most_heatings{
    {.key = "healing.max_heatings",
     .fallback = "1000",
     .min = "1",
     .max = "1_000_000",
     .help = "The most heatings that a block survives, if its lives have not shrunk to nothing before.",
     .only_with = with_healing,
     .shapes_state = true}};
const NumberParam heating_point{
    {.key = "healing.heat_at",
     .fallback = "1",
     .min = "0.01",
     .max = "1",
     .help = "The share of its life at which a block is heated. A value below 1 gives early heating.",
     .only_with = with_healing}};

const Wrap<EraseModel, SelfHealing> wrapped{with_healing};

}  // namespace

SelfHealing::SelfHealing(const Context& context, std::unique_ptr<EraseModel> inner)
    : EraseModel(context),
      inner_(std::move(inner)),
      life_step_(context.config[step]),
      most_heatings_(context.config[most_heatings]),
      heating_point_(context.config[heating_point]),
      heatings_(context.geometry.blocks) {
    adopt(*inner_);
}

uint32_t SelfHealing::heatings_left(BlockId block) const {
    const uint32_t life = array[block].life;
    if (heatings_[block] >= most_heatings_ || life <= life_step_) return 0;
    return std::min(most_heatings_ - heatings_[block], life_step_ == 0 ? none : (life - 1) / life_step_);
}

// Every life but the last ends early, at the heating point.
uint64_t SelfHealing::erases_left(BlockId block) const {
    const uint64_t more = heatings_left(block);
    if (more == 0) return inner_->erases_left(block);
    const uint32_t life = array[block].life;
    const uint64_t lives_between = (more - 1) * life - life_step_ * (more * (more - 1) / 2);
    return erases_until_heating(block) + nearest(heating_point_ * static_cast<double>(lives_between)) + life -
           more * life_step_;
}

// Heating undoes wear, but each life reaches the same error rate sooner.
double SelfHealing::wear(BlockId block) const {
    if (heatings_[block] == 0) return inner_->wear(block);
    const double first_life = array.endurance();
    return inner_->wear(block) * first_life /
           std::max<double>(first_life - static_cast<double>(heatings_[block]) * life_step_, life_step_);
}

uint32_t SelfHealing::count_heating(BlockId block) {
    ensure(heatings_left(block) > 0, "a block was heated in its last life");
    ++heatings_[block];
    return array[block].life - life_step_;
}

void SelfHealing::add_tables(ResultTables& tables) const {
    tables["blocks"].emplace_back("heatings", std::vector<int64_t>(heatings_.begin(), heatings_.end()));
}

void SelfHealing::serialize(Archive& archive) {
    archive("heatings", fixed_size(heatings_), "inner", Swappable{*inner_});
}

}  // namespace kilnsim

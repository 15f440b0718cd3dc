#include "nand/healing.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const SwitchParam self_healing{{.key = with_healing.key,
                                .fallback = "false",
                                .help = "Whether a block at the end of its life is heated, and lives again.",
                                .shapes_state = true}};
const CountParam step{{.key = "healing.life_step",
                       .fallback = "10",
                       .max = "1_000_000_000",
                       .help = "Each life is this many erases shorter than the one before.",
                       .only_with = with_healing,
                       .shapes_state = true}};
const CountParam most_heatings{
    {.key = "healing.max_heatings",
     .fallback = "1000",
     .min = "1",
     .max = "1_000_000",
     .help = "Heatings that a block stands, if its lives have not shrunk to nothing before.",
     .only_with = with_healing,
     .shapes_state = true}};
const NumberParam heating_point{
    {.key = "healing.heat_at",
     .fallback = "1",
     .min = "0.01",
     .max = "1",
     .help = "The share of its life at which a block is heated. Below 1 is early heating.",
     .only_with = with_healing}};
const TimeParam heating_time{{.key = "healing.time",
                              .fallback = "3s",
                              .max = "1h",
                              .help = "Heating a block. It holds the whole die, and cannot be suspended.",
                              .only_with = with_healing}};
const EnergyParam heating_energy{
    {.key = "energy.heating", .fallback = "0J", .help = "Heating a block.", .only_with = with_healing}};

}  // namespace

Healing::Healing(const Config& config)
    : is_on(config[self_healing]),
      life_step(config[step]),
      time(config[heating_time]),
      energy(config[heating_energy]),
      most_heatings_(is_on ? config[most_heatings] : 0),
      heating_point_(config[heating_point]) {}

// Every life but the last ends early, at the heating point.
uint64_t Healing::erases_left(uint32_t life, uint32_t heatings, uint32_t cycles) const {
    const uint64_t more = heatings_left(life, heatings);
    if (more == 0) return life - std::min(life, cycles);
    const uint64_t lives_between = (more - 1) * life - life_step * (more * (more - 1) / 2);
    return heated_after(life) - std::min(heated_after(life), cycles) +
           nearest(heating_point_ * static_cast<double>(lives_between)) + life - more * life_step;
}

}  // namespace kilnsim

#include "ftl/log_block/log_block_mapping.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition at_same_offset{"nftl.replacement", "same-offset"};

const ChoiceParam<bool> replacement{
    {.key = at_same_offset.key,
     .fallback = "sequential",
     .help = "Whether NFTL appends updates to one replacement block (sequential), or keeps each at its own "
             "page offset along a chain of replacement blocks (same-offset).",
     .choices = "sequential,same-offset",
     .only_with = {Mapping::key, "nftl"},
     .shapes_state = true}};
const CountParam longest_chain{
    {.key = "nftl.max_replacements",
     .fallback = "4",
     .min = "1",
     .max = "64",
     .help = "The most replacement blocks in a chain. A chain that would need more is merged.",
     .only_with = at_same_offset,
     .shapes_state = true}};

LogBlockRules nftl_rules(const Mapping::Context& context) {
    if (!context.config[replacement]) return {.name = "nftl"};
    if (!context.flash.array.takes_any_order) {
        refuse(
            "nftl.replacement = \"same-offset\" programs pages in any order: set nand.program_order = "
            "\"any\"");
    }
    return {.name = "nftl", .same_offset = true, .logs_per_block = context.config[longest_chain]};
}

struct Nftl : LogBlockMapping {
    explicit Nftl(const Context& context) : LogBlockMapping(context, nftl_rules(context)) {}
};

const Register<Mapping, Nftl> registered{
    "nftl", "NFTL: block mapping, with a primary block and replacement blocks for each logical block."};

}  // namespace
}  // namespace kilnsim

// Block-associative sector translation (Kim et al., 2002).

#include "ftl/log_block/log_block_mapping.h"

namespace kilnsim {
namespace {

const CountParam log_blocks{{.key = "bast.log_blocks",
                             .fallback = "0",
                             .max = "1_000_000_000",
                             .help = "The number of log blocks in each plane. 0 means all of the plane's "
                                     "over-provisioning but ftl.reserve_blocks.",
                             .only_with = {Mapping::key, "bast"},
                             .shapes_state = true}};

LogBlockRules bast_rules(const Mapping::Context& context) {
    const uint32_t logs = context.config[log_blocks];
    return {.name = "bast",
            .reuses_logs = true,
            .logs_per_plane = logs == 0 ? none : logs,
            .lends_unwritten_blocks = false};
}

struct Bast : LogBlockMapping {
    explicit Bast(const Context& context) : LogBlockMapping(context, bast_rules(context)) {}
};

const Register<Mapping, Bast> registered{
    "bast", "BAST, a hybrid FTL: block mapping with a few log blocks, and switch, partial and full merges."};

}  // namespace
}  // namespace kilnsim

#include "host/intake.h"

namespace kilnsim {
namespace {

const SizeParam write_backlog{{.key = "firmware.write_backlog",
                               .fallback = "0B",
                               .max = "1TiB",
                               .help = "While unfinished writes hold this much data, the firmware begins no "
                                       "further command, so reads wait behind writes. 0B means no limit.",
                               .only_with = {"host.interface", "emmc", true},
                               .or_with = {"emmc.queue_depth", "1", true}}};

}  // namespace

uint64_t Intake::limit_of(const Config& config) { return config[write_backlog]; }

std::unique_ptr<Intake> Intake::make(const Config& config, Pool<Command>& commands,
                                     Callback<CommandId> begin) {
    const uint64_t limit = limit_of(config);
    return limit == 0 ? nullptr : std::make_unique<Intake>(limit, commands, begin);
}

}  // namespace kilnsim

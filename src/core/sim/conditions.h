#pragma once

// Conditions that parameters in several layers share. They go by traits and not by names, so that they hold
// for a plug-in too.

#include "sim/params.h"

namespace kilnsim {

inline constexpr Condition with_page_log{.key = "ftl.mapping", .trait = "page-log"};
inline constexpr Condition with_zones{.key = "ftl.mapping", .trait = "zones"};
inline constexpr Condition with_log_blocks{.key = "ftl.mapping", .trait = "log-blocks"};
inline constexpr Condition with_record_log{.key = "ftl.mapping", .trait = "record-log"};
inline constexpr Condition with_mapping_in_nvm{.key = "ftl.mapping", .trait = "uses-nvm"};
inline constexpr Condition with_slc_mode{.key = "ftl.cell_mode", .trait = "slc-mode"};
inline constexpr Condition with_ram_stream{.key = "ftl.placement", .trait = "uses-ram"};

inline constexpr Condition with_partitions{"ftl.partitions", "", true};
inline constexpr Condition with_nvm_tier{"nvm.size", "0", true};
inline constexpr Condition with_idle_work{"idle.policy", "none", true};

}  // namespace kilnsim

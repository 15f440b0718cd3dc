#include "nand/spare_areas.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const ChoiceParam<Recovery> method{
    {.key = "recovery.method",
     .fallback = "none",
     .help =
         "How the L2P table is rebuilt after a power loss: from every page's out-of-band (OOB) area (scan), "
         "or from the newest checkpoint and what was written after it (checkpoint, for page mappings only). "
         "With either, page and log-block mappings keep one more block of each plane erased.",
     .choices = "none,scan,checkpoint",
     .only_with = with_page_log,
     .or_with = {.key = "ftl.mapping", .trait = "recovers"},
     .shapes_state = true}};

}  // namespace

Recovery recovery_of(const Config& config) { return config[method]; }

}  // namespace kilnsim

#include "ftl/translation/mapping_cache_policy.h"

namespace kilnsim {
namespace {

const Register<MappingCachePolicy, EvictsInOrder<MappingCachePolicy, true>> lines_by_use{
    "lru", "The least recently used line is evicted."};
const Register<MappingCachePolicy, EvictsInOrder<MappingCachePolicy, false>> lines_by_arrival{
    "fifo", "The line that came first is evicted."};

}  // namespace
}  // namespace kilnsim

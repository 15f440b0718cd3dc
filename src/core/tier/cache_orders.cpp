#include "tier/cache_policy.h"

namespace kilnsim {
namespace {

const Register<CachePolicy, EvictsInOrder<CachePolicy, true>> lru{
    "lru",
    "The least recently used entry leaves first. Of the dirty ones, it is the least recently written."};
const Register<CachePolicy, EvictsInOrder<CachePolicy, false>> fifo{
    "fifo", "The entry that came first leaves first."};

}  // namespace
}  // namespace kilnsim

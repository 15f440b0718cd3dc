#include "blocks/wear_leveller.h"

namespace kilnsim {
namespace {

template <bool PrefersLeastWorn>
class FreeOrder : public WearLeveller {
public:
    explicit FreeOrder(const Context& /*context*/) {}
    uint64_t rank(uint32_t erases) const override { return PrefersLeastWorn ? erases : 0; }
};

const Register<WearLeveller, FreeOrder<false>> in_turn{"none",
                                                       "Use free blocks in the order of their erases."};
const Register<WearLeveller, FreeOrder<true>> dynamic{"dynamic", "Use the least worn free block."};

}  // namespace
}  // namespace kilnsim

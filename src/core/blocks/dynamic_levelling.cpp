#include "blocks/free_order.h"

namespace kilnsim {
namespace {

struct InTurn : FreeOrder {
    explicit InTurn(const Context& context) : FreeOrder(context, false) {}
};

const Register<WearLeveller, InTurn> in_turn{"none", "Use free blocks in the order of their erases."};
const Register<WearLeveller, FreeOrder> dynamic{"dynamic", "Use the least worn free block."};

}  // namespace
}  // namespace kilnsim

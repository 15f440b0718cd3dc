#include "blocks/free_order.h"

namespace kilnsim {
namespace {

struct InTurn : FreeOrder {
    explicit InTurn(const Context& context) : FreeOrder(context, false) {}
};

const Register<WearLeveller, InTurn> in_turn{
    "none", "No wear levelling: free blocks are used in the order in which they were erased."};
const Register<WearLeveller, FreeOrder> dynamic{
    "dynamic", "Dynamic wear levelling: the least worn free block is used next."};

}  // namespace
}  // namespace kilnsim

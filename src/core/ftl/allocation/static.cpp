#include "ftl/allocation/allocation.h"

namespace kilnsim {
namespace {

class Static : public Allocation {
public:
    explicit Static(const Context& /*context*/) {}
    bool is_static() const override { return true; }
    DomainId choose(const Choice& choice) override { return choice.partition.plane_of(choice.stripe); }
};

const Register<Allocation, Static> registered{
    "static", "An LBA always lives on the same plane, which ftl.plane_order decides."};

}  // namespace
}  // namespace kilnsim

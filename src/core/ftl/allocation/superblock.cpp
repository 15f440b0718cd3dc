#include "ftl/allocation/allocation.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

class Superblock : public Allocation {
public:
    explicit Superblock(const Context& context) : planes_(context.flash.geometry.planes) {
        if (context.layout.groups() > 1 || context.layout.partitions()[0].planes.size() < planes_) {
            refuse(
                "a superblock spans every plane, so ftl.partitions cannot confine it: choose another "
                "ftl.allocation");
        }
    }

    uint32_t blocks_per_segment() const override { return planes_; }
    bool fills_each_program() const override { return true; }
    DomainId choose(const Choice& /*choice*/) override { return 0; }

private:
    uint32_t planes_;
};

const Register<Allocation, Superblock> registered{
    "superblock",
    "A superblock, made of one block of every plane, is filled and garbage-collected as a whole."};

}  // namespace
}  // namespace kilnsim

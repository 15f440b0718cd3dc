#include "ftl/placement/placement.h"

namespace kilnsim {
namespace {

struct Plain : Placement {
    explicit Plain(const Context& /*context*/) {}
    Plan plan() const override { return {.regions = {{.copies_go_to = 1}, {.copies_go_to = 1}}}; }
};

struct SingleLog : Placement {
    explicit SingleLog(const Context& /*context*/) {}
    Plan plan() const override { return {.regions = {{}}}; }
};

const Register<Placement, Plain> plain{
    "plain", "New data and cleaning's copies, which are colder, fill separate blocks."};
const Register<Placement, SingleLog> single_log{"single-log",
                                                "New data and copies fill the same blocks, as in JFFS."};

}  // namespace
}  // namespace kilnsim

#include "ftl/placement/plain.h"

namespace kilnsim {
namespace {

const Register<Placement, Plain> plain{
    "plain", "New data and garbage collection's copies, which are colder, fill separate blocks."};
const Register<Placement, SingleLog> single_log{
    "single-log", "New data and garbage collection's copies fill the same blocks, as in JFFS."};

}  // namespace
}  // namespace kilnsim

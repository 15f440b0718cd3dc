#include "host/link.h"

namespace kilnsim {
namespace {

struct Ideal : Link {
    explicit Ideal(const Config& /*config*/) {}
};

const Register<Link, Ideal> registered{"ideal", "A link that takes no time, and any number of commands."};

}  // namespace
}  // namespace kilnsim

#include "host/arbitration.h"

namespace kilnsim {
namespace {

const PolicyParam<Arbiter> arbiter_kind{
    {.fallback = "priority",
     .help = "The arbitration policy, which chooses the next request to get a command slot in the device, or "
             "buffer space for a write."}};

}  // namespace

Arbitration::Arbitration(const Arbiter::Context& context)
    : arbiter_(arbiter_kind.make(context.config, context)), classes_(arbiter_->classes()) {
    if (classes_ == 0 || classes_ > Arbiter::most_classes) arbiter_->breach("`classes` must be from 1 to 64");
    adopt(*arbiter_);
}

uint32_t Arbitration::class_for(const Request& request) {
    const uint32_t chosen = arbiter_->class_of(request);
    if (chosen >= classes_) arbiter_->breach("`class_of` gave a class that is not below `classes`");
    return chosen;
}

}  // namespace kilnsim

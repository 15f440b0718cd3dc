#include "tier/memory_port.h"

namespace kilnsim {

OpRef MemoryPort::access(const Access& access, OpRef after) {
    if (!flash_.is_timed()) return {};
    OpGraph& ops = flash_.ops;
    const uint32_t id = pending_.take();
    const OpId op = ops.create(OpKind::Join, {Cause::Host, Priority::Lowest});
    pending_[id] = {access, op};
    ops.require(op, after);  // for its priority and its path
    if (!ops.listen(after, OpListener::to<&MemoryPort::begin>(this), id)) begin(id, {});
    return ops.ref(op);
}

void MemoryPort::begin(uint32_t id, const OpPath& /*path*/) {
    pending_[id].began = events_.now();
    serving_.push(timing_(events_.now(), pending_[id].access), id);
}

void MemoryPort::end(uint32_t id) {
    const Pending ended = pending_[id];
    pending_.give_back(id);
    flash_.ops[ended.op].path.memory += events_.now() - ended.began;
    flash_.ops.release(ended.op);
    if (ended.access.is_write) flash_.on_write_finished();
}

}  // namespace kilnsim

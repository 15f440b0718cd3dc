#include "bindings/policies/adapter.h"
#include "tier/nvm/nvm_policy.h"

namespace kilnsim {
namespace {

class PythonNvm : public NvmPolicy {
public:
    PythonNvm(std::string_view name, const Context& context)
        : events_(context.events), adapter_(key, name, {context.slots, context.units, context.seed}) {}

    bool admits(const UnitWrite& write, uint64_t free_slots) override {
        return !admits_ || tell(admits_, write, free_slots) != 0;
    }
    void observe(const UnitWrite& write, bool is_in_nvm) override {
        if (observe_) tell(observe_, write, is_in_nvm);
    }
    void add(Slot slot, const Tags& tags, bool is_update) override {
        add_(slot, tags.app, tags.file, tags.kind, tags.stream, is_update);
    }
    void remove(Slot slot) override { remove_(slot); }
    void read(Slot slot) override {
        if (read_) read_(slot);
    }
    Slot victim() override { return static_cast<Slot>(victim_()); }
    uint64_t room_wanted() override { return room_wanted_ ? room_wanted_() : 0; }
    void serialize(Archive& archive) override { adapter_.serialize(archive); }
    void serialize_lasting(Archive& archive) override { adapter_.serialize_lasting(archive); }

private:
    uint64_t tell(Adapter::Method method, const UnitWrite& write, auto more) const {
        return method(write.unit, write.bytes, events_.now(), write.tags.app, write.tags.file,
                      write.tags.kind, write.tags.stream, more);
    }

    const Events& events_;
    Adapter adapter_;
    Adapter::Method admits_ = adapter_.method("admits"), observe_ = adapter_.method("observe"),
                    add_ = adapter_.method("add"), remove_ = adapter_.method("remove"),
                    read_ = adapter_.method("read"), victim_ = adapter_.method("victim"),
                    room_wanted_ = adapter_.method("room_wanted");
};

const InPython<NvmPolicy, PythonNvm> registered;

}  // namespace
}  // namespace kilnsim

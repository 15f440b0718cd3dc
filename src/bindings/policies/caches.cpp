#include "bindings/policies/adapter.h"
#include "ftl/translation/mapping_cache_policy.h"
#include "tier/cache_policy.h"

namespace kilnsim {
namespace {

template <typename Interface>
class PythonEviction : public Interface {
public:
    using Slot = EvictionPolicy::Slot;
    using Use = EvictionPolicy::Use;

    PythonEviction(std::string_view name, const EvictionPolicy::Context& context)
        : events_(context.events),
          adapter_(Interface::key, name, {context.entries, context.groups, context.seed}) {}

    void add(const Use& use, bool is_new) override { tell(add_, use, is_new); }
    void hit(const Use& use) override {
        if (hit_) tell(hit_, use);
    }
    void remove(Slot slot, uint32_t group) override { remove_(slot, group); }
    Slot victim(uint32_t group) override { return static_cast<Slot>(victim_(group)); }
    void serialize(Archive& archive) override { adapter_.serialize(archive); }
    void serialize_lasting(Archive& archive) override { adapter_.serialize_lasting(archive); }

private:
    void tell(Adapter::Method method, const Use& use, auto... more) const {
        method(more..., use.slot, use.group, use.key, use.is_write, use.is_awaiting_write_back, events_.now(),
               use.tags.flow, use.tags.app, use.tags.file, use.tags.kind, use.tags.stream);
    }

    const Events& events_;
    Adapter adapter_;
    Adapter::Method add_ = adapter_.method("add"), hit_ = adapter_.method("hit"),
                    remove_ = adapter_.method("remove"), victim_ = adapter_.method("victim");
};

const InPython<CachePolicy, PythonEviction<CachePolicy>> for_data;
const InPython<MappingCachePolicy, PythonEviction<MappingCachePolicy>> for_mapping;

}  // namespace
}  // namespace kilnsim

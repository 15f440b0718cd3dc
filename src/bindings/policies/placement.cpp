#include "ftl/placement/placement.h"

#include "bindings/policies/adapter.h"

namespace kilnsim {
namespace {

class PythonPlacement : public Placement {
public:
    PythonPlacement(std::string_view name, const Context& context)
        : events_(context.events),
          adapter_(key, name,
                   {context.layout.units(), context.flash.geometry.unit_size,
                    context.flash.geometry.units_per_block, context.seed}) {
        const Adapter::Method copies_go_to = adapter_.method("copies_go_to");
        const Adapter::Method temperature = adapter_.method("temperature");
        for (uint64_t stream = 0, count = adapter_.method("stream_count")(); stream < count; ++stream) {
            streams_.push_back(
                {static_cast<StreamId>(copies_go_to(stream)), static_cast<Temperature>(temperature(stream))});
        }
    }

    Plan plan() const override {
        return {streams_, static_cast<bool>(choose_), static_cast<bool>(choose_for_copy_)};
    }

    StreamId choose(const UnitWrite& write, StreamId from) override {
        return choose_ ? static_cast<StreamId>(tell(choose_, write, from)) : 0;
    }
    void placed(const UnitWrite& write, StreamId from, StreamId to) override {
        if (placed_) tell(placed_, write, from, to);
    }
    StreamId choose_for_copy(Unit unit, StreamId from) override {
        if (!choose_for_copy_) return streams_[from].copies_go_to;
        return static_cast<StreamId>(choose_for_copy_(unit, from));
    }
    void copied(Unit unit, StreamId from, StreamId to) override {
        if (copied_) copied_(unit, from, to);
    }
    void opened(const Opening& opening) override {
        if (opened_) opened_(opening.segment, opening.stream);
    }
    void emptying(SegmentId victim, StreamId stream) override {
        if (emptying_) emptying_(victim, stream);
    }
    void serialize(Archive& archive) override { adapter_.serialize(archive); }
    void serialize_lasting(Archive& archive) override { adapter_.serialize_lasting(archive); }

private:
    uint64_t tell(Adapter::Method method, const UnitWrite& write, auto... streams) const {
        return method(write.unit, write.bytes, events_.now(), write.tags.app, write.tags.file,
                      write.tags.kind, write.tags.stream, streams...);
    }

    const Events& events_;
    std::vector<Stream> streams_;
    Adapter adapter_;
    Adapter::Method choose_ = adapter_.method("choose"), placed_ = adapter_.method("placed"),
                    choose_for_copy_ = adapter_.method("choose_for_copy"),
                    copied_ = adapter_.method("copied"), opened_ = adapter_.method("opened"),
                    emptying_ = adapter_.method("emptying");
};

const InPython<Placement, PythonPlacement> registered;

}  // namespace
}  // namespace kilnsim

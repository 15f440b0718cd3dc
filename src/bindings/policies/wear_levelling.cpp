#include "bindings/policies/adapter.h"
#include "bindings/policies/block_table.h"

namespace kilnsim {
namespace {

// The free segments are kept here, so that the class need only choose among them.
class PythonLevelling : public WearLeveller {
public:
    PythonLevelling(std::string_view name, const Context& context)
        : pool_(context.pool), adapter_(key, name, closed_.facts(context.seed)) {}

    void add_free(SegmentId id) override { free_.push_back(pool_.domain_of(id), id); }

    SegmentId take_free(DomainId domain, Temperature temperature) override {
        offered_.clear();
        for (SegmentId id = free_.front(domain); id != none; id = free_.after(id))
            offered_.insert(offered_.end(), {id, pool_[id].erases});
        const auto id =
            static_cast<SegmentId>(offered_.at(2 * pick_.with_table(offered_, domain, temperature)));
        free_.remove(domain, id);
        return id;
    }

    SegmentId nominate(DomainId domain) override {
        if (!nominate_) return none;
        closed_.clear();
        for (uint32_t index = 0; index < pool_.segments_per_domain; ++index) {
            const SegmentId id = pool_.segment_at(domain, index);
            if (pool_[id].is_at_rest()) closed_.add(id);
        }
        if (closed_.cells.empty()) return none;
        const uint64_t position =
            nominate_.with_table(closed_.cells, domain, pool_.domain(domain).most_erases);
        return position == nowhere ? none : closed_.segment_at(position);
    }

    void erased(SegmentId id) override {
        if (erased_) erased_(id);
    }
    void retired(SegmentId id) override {
        if (retired_) retired_(id);
    }

    void serialize(Archive& archive) override {
        archive("order", free_);
        const auto is_free = [this](DomainId domain, SegmentId id) {
            return pool_.is_in(id, domain, Segment::State::Free);
        };
        archive.check("a free segment",
                      [&] { return free_.holds_just(pool_.count(Segment::State::Free), is_free); });
        adapter_.serialize(archive);
    }
    void serialize_lasting(Archive& archive) override { adapter_.serialize_lasting(archive); }

private:
    const SegmentPool& pool_;
    IndexQueues free_{pool_.domains};
    std::vector<uint64_t> offered_;  // the number and erases of each free one
    BlockTable closed_{pool_};
    Adapter adapter_;
    Adapter::Method pick_ = adapter_.method("pick"), nominate_ = adapter_.method("nominate"),
                    erased_ = adapter_.method("erased"), retired_ = adapter_.method("retired");
};

const InPython<WearLeveller, PythonLevelling> registered;

}  // namespace
}  // namespace kilnsim

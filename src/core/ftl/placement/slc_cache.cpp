// A fixed buffer in SLC mode, as UFS WriteBooster has. While it is full, writes go to native blocks.

#include "ftl/placement/placement.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const PortionParam size{{.key = "slc_cache.size",
                         .fallback = "0.5%",
                         .help =
                             "The host's data that the buffer holds: a size, or a share of the capacity. It "
                             "is rounded up to whole blocks in each plane, which come out of the spare.",
                         .only_with = {Placement::key, "slc-cache"},
                         .shapes_state = true}};

class SlcCache : public Placement {
public:
    explicit SlcCache(const Context& context)
        : bytes_(context.config[size].of(context.layout.units() * context.flash.geometry.unit_size)) {
        if (bytes_ == 0) refuse("slc_cache.size holds nothing: raise it, or run without slc-cache");
    }

    Plan plan() const override {
        return {
            .regions = {{.copies_go_to = 1}, {.copies_go_to = 1}, {.copies_go_to = 1, .mode = CellMode::Slc}},
            .fixed_slc_bytes = bytes_};
    }

    Destination choose(const UnitWrite& /*write*/, RegionId /*from*/) override { return {buffer}; }
    void placed(const UnitWrite& /*write*/, RegionId /*from*/, Destination to) override {
        ++(to.region == buffer ? counters_.buffered : counters_.passed_by);
    }

    void reset_statistics() override { counters_ = {}; }
    void report(Report& report) const override {
        report["schemes.slc-cache.actions"] = counters_.buffered;
        report["schemes.slc-cache.slc_units"] = counters_.buffered;
        report["schemes.slc-cache.native_units"] = counters_.passed_by;
        report["schemes.slc-cache.migrated_units"] = report.at("migration.units_moved");
    }

private:
    static constexpr RegionId buffer = 2;

    struct Counters {
        uint64_t buffered = 0, passed_by = 0;
    };

    uint64_t bytes_;
    Counters counters_;
};

const Register<Placement, SlcCache> registered{
    "slc-cache", "New data goes to a fixed buffer in SLC mode while that has room. Idle time empties it."};

}  // namespace
}  // namespace kilnsim

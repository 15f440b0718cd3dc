// A fixed buffer in SLC mode, out of the spare. While it is full, writes go to native blocks.

#include "ftl/cell_mode/cell_mode_policy.h"
#include "ftl/placement/plain.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{CellModePolicy::key, "slc-cache"};

const PortionParam size{
    {.key = "slc_cache.size",
     .fallback = "0.5%",
     .help = "The host data that the fixed SLC cache holds, as a size or a share of the capacity. It is "
             "rounded up to whole blocks in each plane, which come out of the over-provisioning.",
     .only_with = chosen,
     .shapes_state = true}};

const Counter slc_units{{.key = "schemes.slc-cache.slc_units",
                         .help = "Mapping units that were written to the SLC cache.",
                         .only_with = chosen}};
const Counter native_units{{.key = "schemes.slc-cache.native_units",
                            .help = "Mapping units that found the SLC cache full, and went to native blocks.",
                            .only_with = chosen}};

class SlcCache : public CellModePolicy {
public:
    explicit SlcCache(const Context& context)
        : bytes_(context.config[size].of(context.layout.units() * context.flash.geometry.unit_size)) {
        if (bytes_ == 0) refuse("slc_cache.size holds nothing: raise it, or run without slc-cache");
    }

    Plan plan() const override { return {.fixed_slc_bytes = bytes_}; }
    Choice choose(const UnitWrite& /*write*/, bool /*overwrites*/) override { return {CellMode::Slc}; }
    void placed(const UnitWrite& /*write*/, Choice choice) override {
        ++(choice.mode == CellMode::Slc ? buffered_ : passed_by_);
    }

    void report(Report& report) const override {
        report["schemes.slc-cache.actions"] = buffered_;
        report["schemes.slc-cache.migrated_units"] = report.at("migration.units_moved");
    }

private:
    uint64_t bytes_;
    uint64_t& buffered_ = counter(slc_units);
    uint64_t& passed_by_ = counter(native_units);
};

const Register<CellModePolicy, SlcCache> registered{
    "slc-cache",
    "New data goes to an SLC cache of a fixed size while that has room. The cache is emptied in idle time."};
const Register<Placement, Plain> with_plain_streams{"slc-cache",
                                                    "As plain, with ftl.cell_mode = \"slc-cache\"."};
const Implies implied{{Placement::key, "slc-cache"}, {CellModePolicy::key, "slc-cache"}};

}  // namespace
}  // namespace kilnsim

#pragma once

#include "blocks/wear_leveller.h"
#include "ftl/layout.h"
#include "ftl/unit_store.h"
#include "idle/idle_manager.h"
#include "nand/flash.h"

namespace kilnsim {

using RegionId = uint32_t;

// Segments that hold one sort of data. Each region has an open segment in every domain.
struct Region {
    RegionId copies_go_to = 0;  // when one of its segments is emptied; a region in native mode
    CellMode mode = CellMode::Native;
    Temperature temperature = Temperature::Cold;
};

// Chooses the region of each write.
class Placement {
public:
    static constexpr std::string_view key = "ftl.placement";
    struct Context {
        const Config& config;
        const Layout& layout;
        const Flash& flash;
        const Events& events;
        const IdleManager& idle;
    };

    static constexpr RegionId unwritten = none, ram = none - 1;

    struct Plan {
        std::vector<Region>
            regions;  // those in native mode come first. Preconditioning writes to the first of all
        uint64_t fixed_slc_bytes = 0;  // 0: SLC mode may take any free block
        bool migrates_in_idle_time = true;
        double idle_cleaning_use =
            -1;  // idle time cleans a block with no more valid data, even with room to spare
    };

    struct Destination {
        RegionId region = 0;  // where the device has no RAM region, never `ram`
        bool is_hot = false;  // idle time leaves such data in SLC mode
    };

    virtual ~Placement() = default;

    virtual Plan plan() const = 0;
    // `from` is where the unit is now. It is asked again and again while the write waits, and is told once.
    virtual Destination choose(const UnitWrite& /*write*/, RegionId /*from*/) { return {}; }
    virtual void placed(const UnitWrite& /*write*/, RegionId /*from*/, Destination /*to*/) {}
    // A segment that was last used by `before`, or is `unwritten`, now belongs to `region`.
    virtual void opened(RegionId /*region*/, RegionId /*before*/, uint32_t /*blocks*/) {}

    virtual void add_series(Series& /*series*/) const {}
    virtual void reset_statistics() {}
    // The report already has the figures of cleaning and migration.
    virtual void report(Report& /*report*/) const {}
    virtual void serialize(Archive& /*archive*/) {}
};

// The size of the battery-backed RAM that regions by hotness may have above them.
uint64_t ram_region_bytes(const Config& config);

}  // namespace kilnsim

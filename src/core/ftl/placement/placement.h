#pragma once

#include "blocks/wear_leveller.h"
#include "ftl/layout.h"
#include "ftl/unit_store.h"
#include "idle/idle_manager.h"
#include "nand/flash.h"

namespace kilnsim {

class Cleaner;
class Log;

using StreamId = uint32_t;

// Segments that hold one sort of data. Each stream has an open segment in every domain, which comes out of
// the over-provisioning.
struct Stream {
    StreamId copies_go_to = 0;  // when garbage collection empties one of its segments
    Temperature temperature = Temperature::Cold;
};

// Chooses the stream of each write, and so which data shares a block.
class Placement : public Stage {
public:
    static constexpr std::string_view key = "ftl.placement";
    static constexpr size_t most_streams = 64;

    struct Context {
        const Config& config;
        const Layout& layout;
        const Flash& flash;
        const Events& events;
        const IdleManager& idle;
        uint64_t seed;
    };

    // `ram` is the battery-backed RAM above the flash. Only a class with the trait "uses-ram" has it.
    static constexpr StreamId unwritten = none, ram = none - 1;

    struct Plan {
        std::vector<Stream> streams;  // preconditioning writes to the first, and asks the placement nothing
        bool sorts_writes = true;     // or all go to the first
        bool sorts_copies = false;    // or all go where their stream's `copies_go_to` says
        bool interleaves = false;  // the host keeps several streams busy at once, so each needs its own dies
        std::string_view key_for_streams{};  // that sets their number, for a device with too little room
    };

    virtual Plan plan() const = 0;
    // For one that looks into the log, or steers it. They are made from its plan, and last as long as it
    // does.
    virtual void attach(Log& /*log*/, Cleaner& /*cleaner*/) {}

    // `from` is the stream that holds the unit now. It is asked again and again while the write waits, and is
    // told once.
    virtual StreamId choose(const UnitWrite& /*write*/, StreamId /*from*/) { return 0; }
    virtual void placed(const UnitWrite& /*write*/, StreamId /*from*/, StreamId /*to*/) {}

    // The same for garbage collection's copy of a unit. Where room is too short for the answer, the copy goes
    // to `copies_go_to` after all.
    virtual StreamId choose_for_copy(Unit /*unit*/, StreamId from) { return from; }
    virtual void copied(Unit /*unit*/, StreamId /*from*/, StreamId /*to*/) {}

    struct Opening {
        SegmentId segment;
        StreamId stream, before;  // `before` had it last, or is `unwritten`
        uint32_t blocks;
    };
    virtual void opened(const Opening& /*opening*/) {}
    virtual void emptying(SegmentId /*victim*/, StreamId /*stream*/) {}
    virtual void copying(SegmentId /*victim*/, Cause /*cause*/) {
    }  // before each stretch of any victim's copies
};

// The size of the battery-backed RAM; 0 for none.
uint64_t ram_region_bytes(const Config& config);

}  // namespace kilnsim

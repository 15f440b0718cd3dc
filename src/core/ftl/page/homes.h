#pragma once

#include <optional>

#include "blocks/wear_leveller.h"
#include "nand/op.h"

namespace kilnsim {

// Owns segments beside a page-mapped log, in which units have a fixed place, as a zone's have. The log holds
// such units only until they can go there.
class Homes {
public:
    struct Program {
        OpRef op;
        uint32_t units_moved = 0;
    };

    virtual ~Homes() = default;

    // Writes the next of the programs that end with this unit in its place. Nothing if it cannot go there
    // now.
    virtual std::optional<Program> bring_towards(Unit unit, Intent intent) = 0;
    virtual void leave(SegmentId open) = 0;  // it is closed as it is
    // Hands a segment with unused room over to garbage collection, which has no other. False if there is
    // none.
    virtual bool give_up_segment(DomainId domain) = 0;
};

}  // namespace kilnsim

#pragma once

#include "ftl/placement/placement.h"
#include "ftl/slc_buffer.h"

namespace kilnsim {

// Chooses which writes go to blocks in SLC mode. Their data migrates to native blocks later, into the stream
// that the placement chose for it.
class CellModePolicy : public Stage {
public:
    static constexpr std::string_view key = "ftl.cell_mode";
    static constexpr std::string_view traits = "slc-mode";
    using Context = Placement::Context;

    // For a fixed buffer that the FTL looks after. Its size follows `most_units`, its stale blocks are used
    // again without a flush, and its data migrates to where the host would have written it.
    struct Upkeep {
        bool borrows_capacity = false;  // that the host has not filled, and takes nothing from the spare
        Time migrates_after = never;    // of the host's silence, whatever the idle policy says
    };

    struct Plan {
        uint64_t fixed_slc_bytes = 0;  // 0: SLC mode may take any free block
        bool migrates_in_idle_time = true;
        bool uses_slc_mode = true;
        // `choose` does not look at the write, and calls nothing hot. It may then be asked only once for each
        // program.
        bool chooses_alike = false;
        std::optional<Upkeep> upkeep{};
    };

    struct Choice {
        CellMode mode = CellMode::Native;
        bool is_hot = false;  // idle time leaves such data in SLC mode
    };

    virtual Plan plan() const { return {}; }

    // It is asked again and again while the write waits, and is told once. A full fixed buffer overrules it.
    virtual Choice choose(const UnitWrite& write, bool overwrites) = 0;
    virtual void placed(const UnitWrite& /*write*/, Choice /*choice*/) {}
    virtual void placed_run(CellMode /*mode*/, uint64_t /*units*/) {}  // in its place, if it chooses alike
    virtual void opened(CellMode /*mode*/, uint32_t /*blocks*/) {}
    virtual void emptying_slc(uint32_t /*blocks*/) {}

    // With upkeep: the native units that the buffer's blocks may take, while so many of the host's hold no
    // data.
    virtual uint64_t most_units(uint64_t /*unwritten_units*/) const { return nowhere; }
    virtual bool is_flush_due() const { return false; }  // of one more segment, although the host is busy
    virtual void describe(SlcBuffer::Status& /*status*/) const {}  // adds what only the policy knows
};

}  // namespace kilnsim

#pragma once

#include "idle/idle_manager.h"
#include "nand/flash.h"

namespace kilnsim {

// From the first write that finds an SLC buffer full, until the next idle time. The buffer is flushed
// meanwhile, at a pace that the host's writes set.
class Overrun {
public:
    // The pace is in units flushed for each unit that passes the buffer by. At 0 there are no overruns.
    Overrun(double pace, const Flash& flash, const IdleManager& idle)
        : pace_(pace), flash_(flash), idle_(idle) {}

    bool has_begun() const { return idle_time_before_ == idle_.usable_so_far(); }
    bool is_flush_due() const { return has_begun() && units_owed_ > 0; }

    void note_bypass(uint64_t units) {
        if (pace_ == 0 || !flash_.array.serves_host()) return;
        if (!has_begun()) units_owed_ = 0;
        idle_time_before_ = idle_.usable_so_far();
        units_owed_ += pace_ * static_cast<double>(units);
    }
    void note_flush(uint32_t blocks) {
        const BlockShape& block = flash_.geometry.shape(CellMode::Slc);
        units_owed_ -= 1.0 * blocks * block.programs_per_block * block.units_per_program;
    }

    void serialize(Archive& archive) {
        bool is_under_way = has_begun();
        archive("is_under_way", is_under_way, "units_owed", units_owed_);
        idle_time_before_ = is_under_way && pace_ > 0 ? idle_.usable_so_far() : never;
    }

private:
    double pace_;
    const Flash& flash_;
    const IdleManager& idle_;
    Time idle_time_before_ = never;  // all that there had been when it began
    double units_owed_ = 0;
};

}  // namespace kilnsim

#pragma once

#include <memory>
#include <vector>

#include "data/content.h"
#include "nand/geometry.h"
#include "nand/program_times.h"
#include "nand/retention_clock.h"
#include "nand/spare_areas.h"
#include "sim/callback.h"
#include "sim/random.h"
#include "sim/report.h"

namespace kilnsim {

struct Block {
    uint32_t programmed = 0;  // pages
    uint32_t erases = 0;
    uint32_t life = 0;          // the cycles that it stands; 0 once it is bad or retired
    uint32_t cycles = 0;        // of that life. An erase in SLC mode counts at its share
    uint32_t reads = 0;         // since its erase
    int64_t programmed_at = 0;  // its first program, by the retention clock

    bool is_bad() const { return life == 0; }
    void serialize(Archive& archive) {
        archive("programmed", programmed, "erases", erases, "life", life, "cycles", cycles, "reads", reads,
                "programmed_at", programmed_at);
    }
};

// What is under way in a block. It is Flash's to keep, and lies beside the block because each operation needs
// both.
struct BlockActivity {
    uint32_t holds = 0;
    uint32_t erase = none;  // its operation
    uint32_t first_program = none, last_program = none;
    uint32_t latest_read = none;  // for the batch
    bool erase_released = false;
};

// The cells. Operations reach it as they execute, and it refuses any that real flash would not survive.
class Array {
public:
    // With `before_cut`, it takes that array's cells.
    Array(const Config& config, const Geometry& geometry, uint64_t seed, Array* before_cut = nullptr);

    const Block& operator[](BlockId block) const { return blocks_[block]; }
    BlockActivity& activity(BlockId block) { return blocks_[block].activity; }
    const BlockActivity& activity(BlockId block) const { return blocks_[block].activity; }
    uint32_t endurance() const { return endurance_; }
    uint32_t initial_erases() const { return initial_erases_; }
    bool came_bad(BlockId block) const { return came_bad_[block]; }  // from the factory

    CellMode mode(BlockId block) const { return has_slc_mode ? slc_[block].mode : CellMode::Native; }
    void set_mode(BlockId block, CellMode mode);  // of an erased block
    double wear_of(CellMode mode) const { return mode == CellMode::Slc ? ratio(slc_wear_, whole_cycle) : 1; }
    // What a page in SLC mode wears the flash by, in native pages.
    double slc_page_wear() const {
        return wear_of(CellMode::Slc) *
               ratio(geometry_.pages_per_block, geometry_.shape(CellMode::Slc).pages_per_block);
    }
    // Its erases, with those in SLC mode counted at their share.
    uint32_t wear(BlockId block) const {
        return blocks_[block].erases - (has_slc_mode ? slc_[block].spared : 0);
    }

    // Of the block's oldest data, in nanoseconds at 30 degrees Celsius.
    double age(BlockId block, Time now) const { return retention.age(blocks_[block].programmed_at, now); }
    double age(PageAddress page, Time now) const {
        const ActiveBlock& block = blocks_[page.block];
        if (block.programmed == 0) return 0;
        return retention.age(block.programmed_at + (block.has_later_pages ? times_.delay_of(page) : 0), now);
    }
    void prefetch_age(PageAddress page) const {
        if (blocks_[page.block].has_later_pages) times_.prefetch(page);
    }
    // These pages of a block that has a program are written now. `program` sees to that itself.
    void date(PageAddress first_page, uint32_t pages, Time now) {
        const int64_t delay = retention.stamp(now) - blocks_[first_page.block].programmed_at;
        if (delay >= ProgramTimes::least_delay) note_later_pages(first_page, pages, delay);
    }
    bool is_programmed(PageAddress page) const {
        return takes_any_order ? programmed_[first_page_of(page.block) + page.page]
                               : page.page < blocks_[page.block].programmed;
    }

    void count_read(BlockId block) {
        uint32_t& reads = blocks_[block].reads;
        reads += reads == none ? 0 : 1;
        if (reads == watched_reads_) [[unlikely]] {
            on_watched_reads_(block);
        }
    }
    // The one listener hears of each block as it reaches so many reads.
    void watch_reads(uint32_t reads, Callback<BlockId> listener) {
        watched_reads_ = reads;
        on_watched_reads_ = listener;
    }
    void program(PageAddress first_page, Time now);
    void erase(BlockId block);
    void renew(BlockId block, uint32_t life);  // of an erased one, whose cycles start again
    void retire(BlockId block);
    uint64_t pages_erased() const { return pages_erased_; }
    uint32_t most_erases() const { return most_erases_; }
    uint64_t bad_blocks() const { return bad_blocks_; }  // from the factory
    uint64_t retired_blocks() const { return retired_blocks_; }

    // Drawn when the operation is emitted.
    bool program_fails() { return wears_ && failures_.chance(program_failure_); }
    bool programs_can_fail() const { return wears_ && program_failure_ > 0; }
    bool erase_fails() { return wears_ && failures_.chance(erase_failure_); }
    bool has_factory_bad_blocks() const { return bad_blocks_ > 0; }
    bool has_lost_blocks() const { return bad_blocks_ + retired_blocks_ > 0; }

    // Preconditioning causes no wear and no failures, and leaves data of the configured age.
    bool wears() const { return wears_; }
    void begin_preconditioning() { wears_ = serves_host_ = false; }
    // Policies hear nothing of it, unless it goes on with a host's own requests.
    bool serves_host() const { return serves_host_; }
    void begin_serving_host() { serves_host_ = true; }
    void set_programmed(BlockId block, uint32_t pages);
    void end_preconditioning(Time now);
    // Refresh has kept the data of nand.time_in_use younger than this, at 30 degrees Celsius.
    void limit_ages_in_use(Time age) { oldest_in_use_ = age; }

    // `owner` says which unit lay at an address when checking began.
    void start_checking(std::function<Unit(Address)> owner);
    bool is_checking() const { return contents_ != nullptr; }
    Content sense(Address address) const;
    void store(Address address, const Content& content) { contents_->set(address, content); }

    // Only a device that can recover from a power cut keeps them.
    bool keeps_labels() const { return labels_ != nullptr; }
    Label label(Address address) const {
        return is_programmed(geometry_.page_of(address)) ? (*labels_)[address] : Label{};
    }
    void set_label(Address address, const Label& label) { labels_->set(address, label); }

    // What a power cut does.
    void destroy(PageAddress page);
    void interrupt_erase(BlockId block);
    void reinstate(BlockId block, uint32_t life);
    bool is_damaged(BlockId block) const { return damaged_[block]; }  // reading it shows that

    void report(Report& report, uint64_t erases_left) const;
    void serialize(Archive& archive);

    const bool takes_any_order;  // of a block's programs
    const bool has_slc_mode, has_lost_power;
    RetentionClock retention;

private:
    static constexpr uint32_t whole_cycle = 1'000'000;

    struct alignas(64) ActiveBlock : Block {
        BlockActivity activity;
        bool has_later_pages = false;  // in `times_`
    };

    struct SlcUse {
        CellMode mode = CellMode::Native;
        uint32_t cycle_share = 0;  // of `whole_cycle`, towards the next
        uint32_t spared = 0;       // erases that did not complete a cycle

        void serialize(Archive& archive) {
            archive("mode", mode, "cycle_share", cycle_share, "spared", spared);
        }
    };

    void take_cells(Array& other);
    [[gnu::noinline]] void note_later_pages(PageAddress first_page, uint32_t pages, int64_t delay);
    void forget_later_pages(BlockId block);
    void find_later_pages();
    bool completes_cycle(BlockId block);
    uint64_t first_page_of(BlockId block) const { return uint64_t{block} * geometry_.pages_per_block; }

    const Geometry& geometry_;
    LargeVector<ActiveBlock> blocks_;
    Bitmap came_bad_;
    Bitmap programmed_;  // by page, where they may come in any order
    uint32_t endurance_, initial_erases_, most_erases_ = 0;
    double program_failure_, erase_failure_;
    Time data_age_, time_in_use_, oldest_in_use_ = never;
    uint64_t seed_;
    ProgramTimes times_;
    uint32_t watched_reads_ = 0;
    Callback<BlockId> on_watched_reads_;
    Random failures_;
    uint64_t bad_blocks_ = 0, retired_blocks_ = 0, pages_erased_ = 0;
    bool wears_ = true, serves_host_ = true;
    uint32_t slc_wear_;
    std::vector<SlcUse> slc_;
    Bitmap damaged_;
    std::unique_ptr<SpareAreas> labels_;
    std::unique_ptr<ContentTable> contents_;
    std::function<Unit(Address)> initial_owner_;
};

}  // namespace kilnsim

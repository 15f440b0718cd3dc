#pragma once

#include <memory>
#include <vector>

#include "data/content.h"
#include "nand/geometry.h"
#include "sim/random.h"
#include "sim/report.h"

namespace kilnsim {

struct Block {
    uint32_t next_page = 0;
    uint32_t erases = 0;
    uint32_t life = 0;   // the erases that it stands; 0 once it is bad or retired
    uint32_t reads = 0;  // since its erase
    int64_t programmed_at = 0;

    bool is_bad() const { return life == 0; }
};

// The cells. Operations reach it as they execute, and it refuses any that real flash would not survive.
class Array {
public:
    Array(const Config& config, const Geometry& geometry, uint64_t seed);

    const Block& operator[](BlockId block) const { return blocks_[block]; }
    uint32_t endurance() const { return endurance_; }

    void count_read(BlockId block) { blocks_[block].reads += blocks_[block].reads == none ? 0 : 1; }
    void program(PageAddress first_page, Time now);
    void erase(BlockId block);
    void retire(BlockId block);

    // Drawn when the operation is emitted.
    bool program_fails() { return wears_ && failures_.chance(program_failure_); }
    bool programs_can_fail() const { return wears_ && program_failure_ > 0; }
    bool erase_fails() { return wears_ && failures_.chance(erase_failure_); }
    bool is_worn_out(BlockId block) const { return wears_ && blocks_[block].erases >= blocks_[block].life; }
    bool has_lost_blocks() const { return bad_blocks_ + retired_blocks_ > 0; }

    // Preconditioning causes no wear and no failures, and leaves data of the configured age.
    void begin_preconditioning() { wears_ = false; }
    void set_programmed(BlockId block, uint32_t pages) { blocks_[block].next_page = pages; }
    void end_preconditioning();

    // `owner` says which unit lay at an address when checking began.
    void start_checking(std::function<Unit(Address)> owner);
    bool is_checking() const { return contents_ != nullptr; }
    Content sense(Address address) const;
    void store(Address address, const Content& content) { contents_->set(address, content); }

    void report(Report& report) const;
    void serialize(Archive& archive) { archive(blocks_, failures_, bad_blocks_, retired_blocks_); }

private:
    const Geometry& geometry_;
    std::vector<Block> blocks_;
    uint32_t endurance_;
    double program_failure_, erase_failure_;
    Time data_age_;
    Random failures_;
    uint64_t bad_blocks_ = 0, retired_blocks_ = 0;
    bool wears_ = true;
    std::unique_ptr<ContentTable> contents_;
    std::function<Unit(Address)> initial_owner_;
};

}  // namespace kilnsim

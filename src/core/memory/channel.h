#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sim/types.h"

namespace kilnsim {

using Cycle = uint64_t;

struct ChannelRules {
    uint32_t banks, bank_groups, sub_arrays;
    Cycle rcd, cas, cwd, burst, ccd, wp, wr, rtp, ras, rp, wtr, rrd, faw, refi, rfc;
    uint32_t queue, write_queue, drain_from, drain_to, hit_limit;
    bool closes_rows, batches_writes;
};

// One bus of a banked memory, command by command. Each bank works on one word at a time, and takes row hits
// first.
class MemoryChannel {
public:
    struct Word {
        uint32_t access = none, bank = 0, sub_array = 0;
        uint64_t buffer = 0;  // what must be in the row buffer
        bool is_write = false;
    };
    struct Served {
        Word word;
        Cycle ends;
    };

    explicit MemoryChannel(const ChannelRules& rules);

    bool has_room(bool is_write) const {
        if (queue_of(is_write) == 0) return queues_[0].size() < rules_.queue;
        return queues_[1].size() < rules_.write_queue && !(rules_.batches_writes && is_draining_);
    }
    void add(const Word& word) { queues_[queue_of(word.is_write)].push_back(word); }

    // Gives free banks their next words. Returns when the next command can go, or `never`.
    Cycle plan(Cycle now, bool more_are_coming);
    // Issues that command. A read or a write serves its word.
    std::optional<Served> issue(Cycle now, uint64_t& activations);

private:
    struct SubArray {
        uint64_t buffer = nowhere;
        uint32_t hits = 0;
        Cycle can_open = 0, can_access = 0, can_close = 0;
    };

    size_t queue_of(bool is_write) const { return is_write && rules_.write_queue > 0 ? 1 : 0; }
    SubArray& sub_array_of(const Word& word) {
        return sub_arrays_[size_t{word.bank} * rules_.sub_arrays + word.sub_array];
    }
    void refresh(Cycle now);
    void assign_words(bool more_are_coming);
    uint32_t urgency(const Word& word);
    Cycle ready_at(const Word& word);
    Cycle serve(const Word& word, Cycle now);

    ChannelRules rules_;
    std::array<std::vector<Word>, 2> queues_;  // the oldest first
    std::vector<Word> in_service_;             // in the order in which they were chosen
    std::vector<bool> is_bank_busy_;
    std::vector<SubArray> sub_arrays_;
    std::vector<Cycle> group_free_;
    std::array<Cycle, 4> activation_window_{};  // when each of the last four stops counting, the oldest first
    Cycle command_free_ = 0, can_activate_ = 0, can_read_ = 0, can_write_ = 0, next_refresh_;
    size_t next_ = 0;
    bool is_draining_ = false;
};

}  // namespace kilnsim

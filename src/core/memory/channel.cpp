#include "memory/channel.h"

#include <algorithm>
#include <tuple>

namespace kilnsim {

MemoryChannel::MemoryChannel(const ChannelRules& rules)
    : rules_(rules),
      is_bank_busy_(rules.banks),
      sub_arrays_(size_t{rules.banks} * rules.sub_arrays),
      group_free_(rules.bank_groups),
      next_refresh_(rules.refi == 0 ? never : rules.refi) {}

void MemoryChannel::refresh(Cycle now) {
    const Cycle began = now / rules_.refi * rules_.refi;
    next_refresh_ = began + rules_.refi;
    Cycle closed = began;
    for (const SubArray& each : sub_arrays_) closed = std::max(closed, each.can_close);
    for (SubArray& each : sub_arrays_) each = {.can_open = closed + rules_.rp + rules_.rfc};
}

uint32_t MemoryChannel::urgency(const Word& word) {
    const SubArray& sub_array = sub_array_of(word);
    if (sub_array.buffer == nowhere) return rules_.sub_arrays > 1 ? 1 : 0;  // its bank may be open
    if (sub_array.buffer == word.buffer) return 2;
    return rules_.hit_limit > 0 && sub_array.hits >= rules_.hit_limit ? 3 : 1;
}

void MemoryChannel::assign_words(bool more_are_coming) {
    while (true) {
        const size_t writes = queues_[1].size();
        is_draining_ = writes >= rules_.drain_from || (is_draining_ && writes > rules_.drain_to);
        const bool is_otherwise_idle = queues_[0].empty() && !(rules_.batches_writes && more_are_coming);
        std::vector<Word>& queue = queues_[is_draining_ || is_otherwise_idle ? 1 : 0];
        auto chosen = queue.end();
        uint32_t highest = 0;
        for (auto word = queue.begin(); word != queue.end(); ++word) {
            if (is_bank_busy_[word->bank]) continue;
            if (const uint32_t rank = urgency(*word) + 1; rank > highest)
                std::tie(chosen, highest) = std::pair(word, rank);
        }
        if (chosen == queue.end()) return;
        is_bank_busy_[chosen->bank] = true;
        sub_array_of(*chosen).hits += sub_array_of(*chosen).buffer == chosen->buffer ? 1 : 0;
        in_service_.push_back(*chosen);
        queue.erase(chosen);
    }
}

Cycle MemoryChannel::ready_at(const Word& word) {
    const SubArray& sub_array = sub_array_of(word);
    if (sub_array.buffer == nowhere)
        return std::max({sub_array.can_open, can_activate_, activation_window_[0]});
    if (sub_array.buffer != word.buffer) return sub_array.can_close;
    return std::max({sub_array.can_access, word.is_write ? can_write_ : can_read_,
                     group_free_[word.bank % rules_.bank_groups]});
}

Cycle MemoryChannel::plan(Cycle now, bool more_are_coming) {
    if (now >= next_refresh_) refresh(now);
    assign_words(more_are_coming);
    Cycle first = never;
    for (size_t index = 0; index < in_service_.size(); ++index) {
        const Cycle ready = std::max({now, command_free_, ready_at(in_service_[index])});
        if (ready < first) std::tie(first, next_) = std::pair(ready, index);
    }
    return first;
}

std::optional<MemoryChannel::Served> MemoryChannel::issue(Cycle now, uint64_t& activations) {
    const Word word = in_service_[next_];
    SubArray& sub_array = sub_array_of(word);
    command_free_ = now + 1;
    if (sub_array.buffer == word.buffer) {
        in_service_.erase(in_service_.begin() + static_cast<std::ptrdiff_t>(next_));
        is_bank_busy_[word.bank] = false;
        return Served{word, serve(word, now)};
    }
    if (sub_array.buffer != nowhere) {
        sub_array = {.can_open = now + rules_.rp};
        return std::nullopt;
    }
    ++activations;
    sub_array = {.buffer = word.buffer,
                 .can_access = now + rules_.rcd,
                 .can_close = now + std::max(rules_.ras, rules_.rcd)};
    can_activate_ = now + rules_.rrd;
    std::shift_left(activation_window_.begin(), activation_window_.end(), 1);
    activation_window_.back() = now + rules_.faw;
    return std::nullopt;
}

Cycle MemoryChannel::serve(const Word& word, Cycle now) {
    SubArray& sub_array = sub_array_of(word);
    group_free_[word.bank % rules_.bank_groups] = now + rules_.ccd;
    can_read_ = std::max(can_read_, now + rules_.burst);
    can_write_ = std::max(can_write_, now + rules_.burst);
    Cycle ends = now + rules_.burst;
    if (word.is_write) {
        sub_array.can_access = ends + rules_.wp;
        can_read_ = ends + rules_.cwd + rules_.wtr;
        ends += rules_.cwd + rules_.wp;
    } else {
        ends += rules_.cas;
        can_write_ = std::max(can_write_ + rules_.cwd, ends + 1) - rules_.cwd;  // the bus turns round
    }
    sub_array.can_close = std::max(sub_array.can_close, word.is_write ? ends + rules_.wr : now + rules_.rtp);

    const auto wants_row = [&](const Word& other) {
        return &sub_array_of(other) == &sub_array && other.buffer == word.buffer;
    };
    if (rules_.closes_rows && std::ranges::none_of(queues_[0], wants_row) &&
        std::ranges::none_of(queues_[1], wants_row))
        sub_array = {.can_open = sub_array.can_close + rules_.rp};
    return ends;
}

}  // namespace kilnsim

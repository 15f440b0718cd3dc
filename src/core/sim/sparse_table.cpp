#include "sim/sparse_table.h"

#include <utility>

namespace kilnsim {

SparseTable::SparseTable(uint64_t entries, uint64_t largest_value)
    : wide_(entry_bytes(largest_value) == 8),
      listed_(entries / chunk + 1),
      flat_(reserve(listed_.size() * chunk * entry_bytes(largest_value))),
      lists_(reserve(listed_.size() * sizeof(List))) {}

// In a large table, each scattered entry would cost a whole huge page.
SparseTable::Pages SparseTable::reserve(size_t bytes) {
    constexpr size_t small_enough_to_fill = 16 << 20;
    return {map_pages(bytes, bytes <= small_enough_to_fill), Unmap{bytes}};
}

bool SparseTable::set_in_list(uint64_t index, uint64_t value) {
    uint8_t& listed = listed_[index / chunk];
    if (lists_ != nullptr && value <= none) {
        List& list = list_of(index / chunk);
        const uint32_t slot = listed == 0 ? 0 : std::min<uint32_t>(list.slot_of(index), listed);
        if (slot < list.values.size()) {
            list.places[slot] = List::place_of(index);
            list.values[slot] = static_cast<uint32_t>(value);
            listed += slot == listed ? 1 : 0;
            return true;
        }
    }
    flatten(index / chunk);
    // Scattered writes will reach the rest too, and small pages would cost a fault each and a miss each time.
    if (flat_chunks_ > listed_.size() / 4) expect_dense();
    return false;
}

void SparseTable::flatten(uint64_t number) {
    ++flat_chunks_;
    const uint8_t listed = std::exchange(listed_[number], is_flat);
    for (uint8_t slot = 0; slot < listed; ++slot)
        set(number * chunk + list_of(number).places[slot] - 1, list_of(number).values[slot]);
}

void SparseTable::expect_dense() {
    if (lists_ == nullptr) return;
    make_pages_huge({flat_.get(), flat_.get_deleter().bytes});
    for (uint64_t number = 0; number < listed_.size(); ++number) {
        if (listed_[number] != 0 && listed_[number] != is_flat) flatten(number);
    }
    lists_ = nullptr;
}

void SparseTable::serialize(Archive& archive) {
    bool is_dense = lists_ == nullptr;
    archive(is_dense);
    if (is_dense) expect_dense();
    if (!is_dense && lists_ == nullptr) lists_ = reserve(listed_.size() * sizeof(List));
    archive(listed_, flat_chunks_);
    for (uint64_t first = 0; first < listed_.size(); ++first) {
        const uint64_t start = first;
        while (first < listed_.size() && listed_[first] == is_flat) ++first;
        archive.bytes(byte_at(start * chunk), byte_at(first * chunk) - byte_at(start * chunk));
        if (first < listed_.size() && listed_[first] > 0) archive(list_of(first));
    }
}

}  // namespace kilnsim

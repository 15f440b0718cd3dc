#pragma once

#include "sim/bitmap.h"

namespace kilnsim {

// A flat table of zeros that costs memory only where it has been written, until that is a quarter of it.
class SparseTable : Pinned {
public:
    // Entries take 32 bits where `largest_value` allows it.
    SparseTable(uint64_t entries, uint64_t largest_value);
    ~SparseTable();

    static uint64_t entry_bytes(uint64_t largest_value) { return largest_value > none ? 8 : 4; }

    uint64_t operator[](uint64_t index) const {
        if (!touched_[index / chunk]) return 0;
        return wide_ ? static_cast<const uint64_t*>(memory_)[index]
                     : static_cast<const uint32_t*>(memory_)[index];
    }

    void set(uint64_t index, uint64_t value) {
        if (!touched_[index / chunk]) [[unlikely]] {
            touch(index / chunk);
        }
        if (wide_) {
            static_cast<uint64_t*>(memory_)[index] = value;
        } else {
            static_cast<uint32_t*>(memory_)[index] = static_cast<uint32_t>(value);
        }
    }

    bool is_blank_around(uint64_t index) const { return !touched_[index / chunk]; }
    void prefetch(uint64_t index) const { __builtin_prefetch(byte_at(index)); }
    void expect_dense();  // asks for huge pages
    void serialize(Archive& archive);

private:
    static constexpr uint64_t chunk = 1024;
    std::byte* byte_at(uint64_t index) const {
        return static_cast<std::byte*>(memory_) + index * (wide_ ? 8 : 4);
    }

    void touch(uint64_t number);

    uint64_t chunks_;
    bool wide_;
    size_t bytes_;
    void* memory_;
    Bitmap touched_;
    uint64_t newly_touched_ = 0;
};

uint64_t machine_memory();

}  // namespace kilnsim

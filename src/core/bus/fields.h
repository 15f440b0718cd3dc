#pragma once

// The bits and bytes of what a controller exchanges with its driver.

#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "sim/tags.h"

namespace kilnsim {

static_assert(std::endian::native == std::endian::little, "entries are copied as they lie in memory");

constexpr uint32_t bits(uint64_t value, int high, int low) {
    return static_cast<uint32_t>(value >> low & ((uint64_t{2} << (high - low)) - 1));
}
constexpr bool bit(uint64_t value, int place) { return bits(value, place, place) != 0; }

using Bytes = std::vector<std::byte>;

// A data structure that is read and filled in by the offsets of its specification.
struct Structure {
    explicit Structure(size_t size = 0) : bytes(size) {}

    template <typename Number>
    void put(size_t offset, std::type_identity_t<Number> value) {
        std::memcpy(&bytes[offset], &value, sizeof value);
    }
    void put_text(size_t offset, size_t size, std::string_view text) {
        std::memset(&bytes[offset], ' ', size);
        std::memcpy(&bytes[offset], text.data(), text.size());
    }
    void put_big_endian(size_t offset, size_t size, uint64_t value) {
        for (; size-- > 0; value >>= 8) bytes[offset + size] = static_cast<std::byte>(value);
    }
    uint64_t big_endian(size_t offset, size_t size = 1) const {
        uint64_t value = 0;
        for (; size-- > 0; ++offset) value = value << 8 | static_cast<uint8_t>(bytes[offset]);
        return value;
    }
    void append(const Structure& more) { bytes.insert(bytes.end(), more.bytes.begin(), more.bytes.end()); }
    size_t size() const { return bytes.size(); }

    Bytes bytes;
};

// Our guest puts the UID and the kind of data in a word that the protocol does not use.
constexpr Tags tags_of(uint32_t word) {
    const auto kind = static_cast<DataKind>(bits(word, 17, 16));
    return {.app = bits(word, 15, 0), .kind = kind <= DataKind::Journal ? kind : DataKind::Data};
}

}  // namespace kilnsim

#pragma once

#include <string_view>

#include "images/ext_layout.h"
#include "sim/error.h"

namespace kilnsim {

// A piece of a disk, read as little-endian fields.
class Fields {
public:
    Fields(const DiskBytes& disk, uint64_t offset, size_t size) : bytes_(size) {
        if (offset > disk.size || size > disk.size - offset)
            refuse("it is damaged or cut short: a table lies at byte ", offset, ", beyond its end");
        disk.read(offset, bytes_);
    }

    uint64_t at(size_t offset, size_t size) const {
        uint64_t value = 0;
        for (size_t index = size; index-- > 0;)
            value = value << 8 | std::to_integer<uint64_t>(bytes_[offset + index]);
        return value;
    }
    bool has_text(size_t offset, std::string_view text) const {
        return std::string_view(reinterpret_cast<const char*>(&bytes_[offset]), text.size()) == text;
    }

private:
    std::vector<std::byte> bytes_;
};

inline constexpr uint64_t superblock_offset = 1024, superblock_size = 1024;

inline bool is_ext(const DiskBytes& disk, ByteRun volume) {
    return volume.size >= superblock_offset + superblock_size &&
           Fields(disk, volume.offset + superblock_offset, superblock_size).at(56, 2) == 0xef53;
}

}  // namespace kilnsim

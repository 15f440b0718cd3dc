#pragma once

#include <array>
#include <map>

#include "sim/archive.h"

namespace kilnsim {

// The bytes on a disk, which the model does not hold. Zeros take no memory.
class Image {
public:
    std::function<void(uint64_t, uint64_t)> on_change;  // with the offset and the size

    void read(uint64_t offset, std::span<std::byte> into) const;
    void write(uint64_t offset, std::span<const std::byte> from);
    void zero(uint64_t offset, uint64_t size);

    void serialize(Archive& archive);

private:
    static constexpr uint64_t page_size = 4096;
    using Page = std::array<std::byte, page_size>;
    static constexpr Page zeros{};

    std::map<uint64_t, Page> pages_;
};

}  // namespace kilnsim

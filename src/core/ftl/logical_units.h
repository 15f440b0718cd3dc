#pragma once

#include "ftl/layout.h"

namespace kilnsim {

// The disks that the host sees: UFS's logical units, or NVMe's namespaces. They lie side by side in the
// device's one address space, and share all that is behind it.
class LogicalUnits {
public:
    static constexpr size_t most = 32;

    struct Range {
        uint64_t offset, size;

        uint64_t end() const { return offset + size; }
        bool operator==(const Range&) const = default;
        bool holds(uint64_t first_block, uint64_t blocks, uint64_t block_bytes) const {
            const uint64_t all = size / block_bytes;
            return first_block <= all && blocks <= all - first_block;
        }
    };

    LogicalUnits(const Config& config, const Layout& layout, const Geometry& geometry);
    // The one disk that a layer in the host makes of them.
    LogicalUnits as_one(uint64_t bytes) && {
        ranges_ = {{0, bytes}};
        return std::move(*this);
    }

    size_t size() const { return ranges_.size(); }
    const Range& operator[](size_t number) const { return ranges_[number]; }
    const std::vector<Range>& ranges() const { return ranges_; }

    uint32_t number_at(uint64_t offset) const {
        uint32_t number = 0;
        while (number + 1 < ranges_.size() && offset >= ranges_[number].end()) ++number;
        return number;
    }
    void check_within_one(uint64_t offset, uint64_t size) const;

private:
    std::vector<Range> ranges_;
};

}  // namespace kilnsim

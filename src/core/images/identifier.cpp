#include "images/identifier.h"

#include <algorithm>
#include <utility>

#include "images/fields.h"

namespace kilnsim {

void MetadataIdentifier::note_write(uint64_t offset, uint64_t size) {
    is_stale_ = is_stale_ || std::ranges::any_of(watched_, [&](ByteRun run) {
                    return run.offset < offset + size && offset < run.offset + run.size;
                });
}

bool MetadataIdentifier::is_metadata(uint64_t offset) {
    if (std::exchange(is_stale_, false)) read_again();
    const auto after = std::ranges::upper_bound(metadata_, offset, {}, &ByteRun::offset);
    return after != metadata_.begin() && offset - std::prev(after)->offset < std::prev(after)->size;
}

void MetadataIdentifier::read_again() {
    constexpr uint64_t partition_tables = uint64_t{34} * 512;
    watched_ = {{0, partition_tables}};
    metadata_.clear();
    try {
        for (const ByteRun& volume : volumes_of(disk_))
            watched_.push_back({volume.offset + superblock_offset, superblock_size});
        for (const ExtLayout& layout : ext_layouts(disk_))
            metadata_.insert(metadata_.end(), layout.metadata.begin(), layout.metadata.end());
    } catch (const InputError&) {
        // It holds something else, or is being formatted and its group descriptors are yet to come.
        constexpr uint64_t descriptors = 1 << 20;
        metadata_.clear();
        for (ByteRun& run : watched_) run.size += descriptors;
    }
}

}  // namespace kilnsim

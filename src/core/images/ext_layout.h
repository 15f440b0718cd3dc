#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/types.h"

namespace kilnsim {

// A disk's bytes, wherever they are.
struct DiskBytes {
    uint64_t size;
    std::function<void(uint64_t, std::span<std::byte>)> read;
};

struct ByteRun {
    uint64_t offset, size;
    auto operator<=>(const ByteRun&) const = default;
};

struct ExtLayout {
    uint64_t start = 0;  // on the disk
    uint32_t block_size = 0, inode_size = 0, inodes_per_group = 0;
    std::vector<uint64_t> inode_tables;  // by group, as blocks
    // Superblocks, group descriptors, bitmaps and inode tables: bytes of the disk, in order, with neighbours
    // joined.
    std::vector<ByteRun> metadata;
};

// The whole disk, unless it has an MBR or a GPT.
std::vector<ByteRun> volumes_of(const DiskBytes& disk);
// Those of the volumes that are ext2, ext3 or ext4. It refuses a disk with none, or with one that is damaged.
std::vector<ExtLayout> ext_layouts(const DiskBytes& disk);

}  // namespace kilnsim

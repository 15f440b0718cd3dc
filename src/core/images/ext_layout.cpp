// The on-disk format is that of Linux's Documentation/filesystems/ext4.

#include "images/ext_layout.h"

#include <algorithm>

#include "images/fields.h"

namespace kilnsim {
namespace {

constexpr uint64_t compression = 0x1, journal_device = 0x8, meta_groups = 0x10,
                   wide = 0x80;                            // incompatible features
constexpr uint64_t sparse_super = 0x1, checksums = 0x400;  // read-only ones
constexpr uint64_t two_backups = 0x200;                    // a compatible one
constexpr uint64_t most_groups = 1 << 22;

uint32_t crc32c(const Fields& bytes, size_t size) {
    uint32_t crc = none;
    for (size_t index = 0; index < size; ++index) {
        crc ^= static_cast<uint32_t>(bytes.at(index, 1));
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
    }
    return crc;
}

bool is_power_of(uint64_t base, uint64_t value) {
    while (value % base == 0) value /= base;
    return value == 1;
}

class Reader {
public:
    Reader(const DiskBytes& disk, ByteRun volume)
        : disk_(disk),
          super_(disk, volume.offset + superblock_offset, superblock_size),
          incompatible_(super_.at(96, 4)),
          blocks_(super_.at(4, 4) | ((incompatible_ & wide) != 0 ? super_.at(336, 4) << 32 : 0)),
          first_block_(super_.at(20, 4)),
          group_blocks_(super_.at(32, 4)),
          descriptor_size_((incompatible_ & wide) != 0 ? super_.at(254, 2) : 32) {
        if ((super_.at(100, 4) & checksums) != 0 && crc32c(super_, 1020) != super_.at(1020, 4))
            refuse("its ext superblock is damaged: the checksum is wrong");
        if ((incompatible_ & compression) != 0) refuse("its ext file system is compressed");
        if ((incompatible_ & journal_device) != 0) refuse("it is an ext journal, and not a file system");
        layout_.start = volume.offset;
        layout_.block_size = 1024U << std::min<uint64_t>(super_.at(24, 4), 7);
        layout_.inode_size = static_cast<uint32_t>(super_.at(76, 4) == 0 ? 128 : super_.at(88, 2));
        layout_.inodes_per_group = static_cast<uint32_t>(super_.at(40, 4));
        const bool is_sound = layout_.block_size <= 65536 && first_block_ < blocks_ && group_blocks_ >= 8 &&
                              descriptor_size_ >= 32 && descriptor_size_ <= 1024 &&
                              layout_.inode_size >= 128 && layout_.inodes_per_group > 0;
        if (!is_sound) refuse("its ext superblock is damaged");
        if (blocks_ > volume.size / layout_.block_size)
            refuse("it is damaged or cut short: its ext file system has ", blocks_,
                   " blocks, and there is room for ", volume.size / layout_.block_size);
        groups_ = divide_up(blocks_ - first_block_, group_blocks_);
        if (groups_ > most_groups)
            refuse("its ext file system has ", groups_, " groups, and the limit is ", most_groups);
        per_block_ = layout_.block_size / descriptor_size_;
    }

    ExtLayout read() {
        for (uint64_t first = 0; first < groups_; first += per_block_) {
            const uint64_t block = is_in_meta_group(first)
                                       ? first_block_of(first) + (has_superblock(first) ? 1 : 0)
                                       : first_block_of(0) + 1 + first / per_block_;
            const Fields descriptors(disk_, layout_.start + std::min(block, blocks_) * layout_.block_size,
                                     layout_.block_size);
            for (uint64_t group = first; group < std::min(groups_, first + per_block_); ++group)
                add_group(group, descriptors, (group - first) * descriptor_size_);
        }
        std::ranges::sort(runs_);
        for (const ByteRun& run : runs_) {
            const uint64_t end =
                layout_.metadata.empty() ? 0 : layout_.metadata.back().offset + layout_.metadata.back().size;
            if (run.offset < end)
                refuse("its ext group descriptors are damaged: two tables overlap at byte ", run.offset);
            if (run.offset == end && !layout_.metadata.empty()) {
                layout_.metadata.back().size += run.size;
            } else {
                layout_.metadata.push_back(run);
            }
        }
        return std::move(layout_);
    }

private:
    uint64_t first_block_of(uint64_t group) const {
        return group == 0 ? superblock_offset / layout_.block_size : first_block_ + group * group_blocks_;
    }
    bool is_in_meta_group(uint64_t group) const {
        return (incompatible_ & meta_groups) != 0 && group / per_block_ >= super_.at(260, 4);
    }

    bool has_superblock(uint64_t group) const {
        if (group == 0) return true;
        if ((super_.at(92, 4) & two_backups) != 0)
            return group == super_.at(588, 4) || group == super_.at(592, 4);
        return (super_.at(100, 4) & sparse_super) == 0 || is_power_of(3, group) || is_power_of(5, group) ||
               is_power_of(7, group);
    }

    void add(uint64_t block, uint64_t count) {
        if (block >= blocks_ || count > blocks_ - block)
            refuse("its ext group descriptors are damaged: they name block ", block, " of ", blocks_);
        if (count > 0)
            runs_.push_back({layout_.start + block * layout_.block_size, count * layout_.block_size});
    }

    void add_group(uint64_t group, const Fields& descriptors, size_t at) {
        uint64_t head = has_superblock(group) ? 1 : 0;
        if (is_in_meta_group(group)) {
            const uint64_t place = group % per_block_;
            head += place <= 1 || place == per_block_ - 1 ? 1 : 0;
        } else if (head > 0) {
            head += (incompatible_ & meta_groups) != 0 ? super_.at(260, 4)
                                                       : divide_up(groups_, per_block_) + super_.at(206, 2);
        }
        add(first_block_of(group), head);
        const auto block_at = [&](size_t field) {
            return descriptors.at(at + field, 4) |
                   (descriptor_size_ >= 64 ? descriptors.at(at + 32 + field, 4) << 32 : 0);
        };
        add(block_at(0), 1);
        add(block_at(4), 1);
        add(layout_.inode_tables.emplace_back(block_at(8)),
            divide_up(uint64_t{layout_.inodes_per_group} * layout_.inode_size, layout_.block_size));
    }

    const DiskBytes& disk_;
    Fields super_;
    uint64_t incompatible_, blocks_, first_block_, group_blocks_, descriptor_size_, groups_ = 0,
                                                                                    per_block_ = 1;
    ExtLayout layout_;
    std::vector<ByteRun> runs_;
};

[[noreturn]] void refuse_others(const DiskBytes& disk, const std::vector<ByteRun>& volumes) {
    for (const ByteRun& volume : volumes) {
        if (volume.size < superblock_offset + superblock_size) continue;
        const Fields head(disk, volume.offset, superblock_offset + superblock_size);
        if (head.has_text(0, "LUKS\xba\xbe")) refuse("it is encrypted with LUKS: give the opened volume");
        if (head.at(superblock_offset, 4) == 0xf2f52010) refuse("it is F2FS, and not ext2, ext3 or ext4");
    }
    refuse("it is not ext2, ext3 or ext4: no such superblock is on it or in its partitions");
}

}  // namespace

std::vector<ExtLayout> ext_layouts(const DiskBytes& disk) {
    std::vector<ByteRun> volumes = volumes_of(disk);
    std::ranges::sort(volumes);
    std::vector<ExtLayout> layouts;
    for (const ByteRun& volume : volumes) {
        if (is_ext(disk, volume)) layouts.push_back(Reader(disk, volume).read());
    }
    if (layouts.empty()) refuse_others(disk, volumes);
    return layouts;
}

}  // namespace kilnsim

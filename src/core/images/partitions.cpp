#include "images/fields.h"

namespace kilnsim {
namespace {

constexpr uint64_t sector = 512;
constexpr uint64_t most_partitions = 1024;

void add_volume(const DiskBytes& disk, uint64_t first, uint64_t sectors, std::vector<ByteRun>& volumes) {
    if (first > disk.size / sector || sectors > disk.size / sector - first)
        refuse("it is damaged or cut short: a partition ends beyond it");
    volumes.push_back({first * sector, sectors * sector});
}

// Its header is in the disk's second block, which on UFS has 4 KiB.
void read_gpt(const DiskBytes& disk, std::vector<ByteRun>& volumes) {
    const uint64_t block = Fields(disk, sector, sector).has_text(0, "EFI PART") ? sector : 8 * sector;
    const Fields header(disk, block, sector);
    const uint64_t count = header.at(80, 4);
    const uint64_t entry_size = header.at(84, 4);
    if (!header.has_text(0, "EFI PART") || count > most_partitions || entry_size < 128)
        refuse("its GPT is damaged");
    const auto sectors = [&](uint64_t blocks) { return std::min(blocks, disk.size) * (block / sector); };
    for (uint64_t index = 0; index < count; ++index) {
        const Fields entry(disk, std::min(header.at(72, 8), disk.size / block) * block + index * entry_size,
                           128);
        if ((entry.at(0, 8) | entry.at(8, 8)) != 0)
            add_volume(disk, sectors(entry.at(32, 8)), sectors(entry.at(40, 8) - entry.at(32, 8) + 1),
                       volumes);
    }
}

// Each logical partition's record names the next, from the extended partition's start.
void read_extended(const DiskBytes& disk, uint64_t start, std::vector<ByteRun>& volumes) {
    uint64_t next = 0;
    for (uint64_t records = 0; records < most_partitions; ++records) {
        const Fields record(disk, (start + next) * sector, sector);
        if (record.at(450, 1) != 0)
            add_volume(disk, start + next + record.at(454, 4), record.at(458, 4), volumes);
        next = record.at(470, 4);
        if (next == 0) return;
    }
    refuse("its extended partition is damaged: the chain does not end");
}

}  // namespace

std::vector<ByteRun> volumes_of(const DiskBytes& disk) {
    const ByteRun whole{0, disk.size};
    if (disk.size < sector || is_ext(disk, whole)) return {whole};
    const Fields record(disk, 0, sector);
    std::vector<ByteRun> volumes;
    for (size_t entry = 446; entry < 510 && record.at(510, 2) == 0xaa55; entry += 16) {
        const uint64_t type = record.at(entry + 4, 1);
        if (type == 0xee) {
            read_gpt(disk, volumes);
        } else if (type == 0x05 || type == 0x0f || type == 0x85) {
            read_extended(disk, record.at(entry + 8, 4), volumes);
        } else if (type != 0) {
            add_volume(disk, record.at(entry + 8, 4), record.at(entry + 12, 4), volumes);
        }
    }
    return volumes.empty() ? std::vector{whole} : volumes;
}

}  // namespace kilnsim

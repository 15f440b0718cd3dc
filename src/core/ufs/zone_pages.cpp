#include "ufs/zone_pages.h"

namespace kilnsim::ufs {
namespace {

enum ZoneType : uint8_t { ConventionalZone = 1, SequentialZone = 2, GapZone = 5 };
enum ReportingOption : uint8_t {
    ResetRecommended = 0x10,
    NonSequential = 0x11,
    AllButGaps = 0x3e,
    WithoutWritePointer = 0x3f
};

// The rest of a zone's addresses, after its capacity, are a zone of their own.
struct ZoneEntry {
    ZoneType type;
    Disk::Zone zone;

    uint64_t end() const { return zone.address + zone.capacity; }
    bool passes(uint32_t option) const {
        if (option == AllButGaps) return type != GapZone;
        return option == WithoutWritePointer ? type != SequentialZone : zone.passes(option);
    }
};

ZoneEntry entry_at(const Disk& disk, uint64_t address) {
    const Disk::Zone zone = disk.zone_at(address);
    if (!disk.is_in_gap(address))
        return {zone.state == ZoneState::Conventional ? ConventionalZone : SequentialZone, zone};
    return {
        GapZone,
        {ZoneState::Conventional, zone.address + zone.capacity, disk.zone_size() - zone.capacity, nowhere}};
}

bool has_gaps(const Disk& disk) { return disk.zones()->layout.zone_capacity < disk.zone_size(); }

// The SAME field: what the listed zones have in common with the first.
uint8_t likeness(std::span<const ZoneEntry> entries) {
    enum Same : uint8_t { Nothing, TypeAndLength, AllButLastLength, Length };
    if (entries.empty()) return Nothing;
    const auto has_type = [&](const ZoneEntry& entry) { return entry.type == entries[0].type; };
    const auto has_length = [&](const ZoneEntry& entry) {
        return entry.zone.capacity == entries[0].zone.capacity;
    };
    const bool have_type = std::ranges::all_of(entries, has_type);
    if (std::ranges::all_of(entries, has_length)) return have_type ? TypeAndLength : Length;
    return have_type && std::ranges::all_of(entries.first(entries.size() - 1), has_length) ? AllButLastLength
                                                                                           : Nothing;
}

}  // namespace

void check_zones(const Device& model) {
    const Disk disk(model, 0);
    if (disk.zones() == nullptr) return;
    const ZoneLayout& layout = disk.zones()->layout;
    if (layout.zone_capacity % block_bytes != 0) {
        refuse("a zone holds ", layout.zone_capacity, " bytes, and UFS has blocks of ", block_bytes,
               ": raise zns.zone_capacity until a zone holds a whole number of them");
    }
    if (layout.conventional_zones > 0 && disk.starts_sequential_zone(0)) {
        refuse("zns.conventional_zones is 1, which holds ", layout.zone_capacity,
               " bytes, and Linux needs a conventional zone to hold all ", layout.zone_size,
               " that it spans: set it to 2 or more");
    }
}

void describe_zones(Structure& page, const Disk& disk) {
    constexpr uint8_t reads_anywhere = 1, constant_length = 1, constant_spacing = 8;
    page.put<uint8_t>(4, reads_anywhere);                 // URSWRZ
    page.put_big_endian(8, 8, nowhere);                   // two numbers that only host-aware disks report
    page.put_big_endian(16, 4, disk.zones()->most_open);  // all ones for no limit
    page.put<uint8_t>(23, has_gaps(disk) ? constant_spacing : constant_length);
    if (has_gaps(disk)) page.put_big_endian(24, 8, disk.zone_size() / block_bytes);
}

Structure zone_report(const Disk& disk, uint64_t address, uint32_t option, bool is_partial,
                      uint64_t allocated) {
    constexpr uint64_t entry_bytes = 64;  // the header's too
    if (option > Disk::last_state_filter && option != ResetRecommended && option != NonSequential &&
        option < AllButGaps)
        return Structure();
    const uint64_t room = allocated - std::min(allocated, entry_bytes),
                   most_sent = divide_up(room, entry_bytes);
    std::vector<ZoneEntry> entries;
    while (address < disk.size() && !(is_partial && entries.size() == most_sent)) {
        const ZoneEntry entry = entry_at(disk, address);
        if (entry.passes(option)) entries.push_back(entry);
        address = entry.end();
    }
    const uint64_t sent = std::min<uint64_t>(entries.size(), most_sent);
    Structure report((1 + sent) * entry_bytes);
    report.put_big_endian(0, 4, std::min<uint64_t>(entries.size() * entry_bytes, is_partial ? room : none));
    report.put<uint8_t>(4, likeness(entries));
    report.put_big_endian(8, 8, disk.size() / block_bytes - 1);
    if (has_gaps(disk)) report.put_big_endian(16, 8, disk.zone_size() / block_bytes);
    for (size_t index = 0; index < sent; ++index) {
        const auto& [type, zone] = entries[index];
        const size_t place = (1 + index) * entry_bytes;
        report.put_big_endian(place, 2, type << 8 | zone.condition() << 4);
        report.put_big_endian(place + 8, 8, zone.capacity / block_bytes);
        report.put_big_endian(place + 16, 8, zone.address / block_bytes);
        report.put_big_endian(place + 24, 8, zone.write_pointer_block(block_bytes));
    }
    return report;
}

}  // namespace kilnsim::ufs

#include "nvme/zones.h"

namespace kilnsim::nvme {

Status status_of(ZoneError error) {
    switch (error) {
        case ZoneError::None:
            return Status::Success;
        case ZoneError::InvalidWrite:
            return Status::ZoneInvalidWrite;
        case ZoneError::Boundary:
            return Status::ZoneBoundaryError;
        case ZoneError::Full:
            return Status::ZoneIsFull;
        case ZoneError::TooManyOpen:
            return Status::TooManyOpenZones;
        case ZoneError::TooManyActive:
            return Status::TooManyActiveZones;
        case ZoneError::InvalidTransition:
            return Status::InvalidZoneStateTransition;
        default:
            return Status::InvalidField;
    }
}

void describe_zoned_controller(Structure& data) {
    data.put<uint8_t>(0, std::countr_zero(max_transfer / page_bytes));  // ZASL
}

void describe_zoned_namespace(Structure& data, const Disk& disk) {
    constexpr uint16_t reads_across_zones = 1;
    const auto less_one = [](uint32_t limit) { return limit == none ? none : limit - 1; };
    data.put<uint16_t>(2, reads_across_zones);                   // OZCS
    data.put<uint32_t>(4, less_one(disk.zones()->most_active));  // MAR
    data.put<uint32_t>(8, less_one(disk.zones()->most_open));    // MOR
    data.put<uint64_t>(2816, disk.zone_size() / block_bytes);    // ZSZE of format 0
}

Structure zone_report(const Disk& disk, uint64_t address, uint32_t filter, bool is_partial, uint64_t size) {
    constexpr uint64_t entry_bytes = 64;  // the header's too
    constexpr uint8_t sequential_write_required = 2;
    Structure report(round_up(size, entry_bytes));
    uint64_t count = 0;
    for (; address < disk.size(); address += disk.zone_size()) {
        const Disk::Zone zone = disk.zone_at(address);
        if (!zone.passes(filter)) continue;
        const uint64_t place = (1 + count) * entry_bytes;
        if (place < size) {
            report.put<uint8_t>(place, sequential_write_required);
            report.put<uint8_t>(place + 1, zone.condition() << 4);
            report.put<uint64_t>(place + 8, zone.capacity / block_bytes);
            report.put<uint64_t>(place + 16, zone.address / block_bytes);
            report.put<uint64_t>(place + 24, zone.write_pointer_block(block_bytes));
        }
        if (is_partial && place + entry_bytes > size) break;
        ++count;
    }
    report.put<uint64_t>(0, count);
    report.bytes.resize(size);
    return report;
}

}  // namespace kilnsim::nvme

#pragma once

#include "bus/contents.h"
#include "device/device.h"

namespace kilnsim {

// A logical unit as its driver addresses it, in bytes. An offset is the model's, and an address the driver's.
//
// A zoned disk's zones lie `zone_size` apart, with a gap after each sequential zone's capacity. Linux allows
// no gap after a conventional zone, so the conventional space is shown as the whole zones that it would fill.
class Disk {
public:
    using Range = LogicalUnits::Range;

    struct Zone {
        ZoneState state;
        uint64_t address, capacity;
        uint64_t write_pointer;  // an address; `nowhere` if it is full or conventional

        uint64_t write_pointer_block(uint64_t block_bytes) const {
            return write_pointer == nowhere ? nowhere : write_pointer / block_bytes;
        }
        uint8_t condition() const;  // the state as NVMe and SCSI both number it
        // Of a report, which both also number alike: 0 for all, and up to `last_state_filter` for one state.
        bool passes(uint32_t filter) const;
    };
    static constexpr uint32_t last_state_filter = 7;

    Disk(const Device& model, size_t number);

    uint64_t size() const { return size_; }
    uint64_t capacity() const { return range_.size; }
    bool holds(uint64_t first_block, uint64_t blocks, uint64_t block_bytes) const {
        return Range{0, size_}.holds(first_block, blocks, block_bytes);
    }
    // One in a gap gives the next zone's start.
    uint64_t offset_of(uint64_t address) const;
    uint64_t address_of(uint64_t offset) const;  // in a sequential zone

    // These take a range that the disk holds, and the first two one that is within a type of zone.
    Range without_gaps(uint64_t address, uint64_t size) const;
    // Gaps, and what lies beyond a write pointer, are zeros.
    void read(const Contents& contents, uint64_t address, std::span<std::byte> into) const;
    Range conventional_part(uint64_t address, uint64_t size) const;
    bool spans_zone_types(uint64_t address, uint64_t size) const {
        return address < conventional_bytes_ && address + size > conventional_bytes_;
    }
    // The error of a write that the model's offsets cannot express. The model judges the others.
    ZoneError check_write(uint64_t address, uint64_t size, bool appends) const;

    const ZoneTable* zones() const { return zones_; }  // null on a plain disk, which has none of what follows
    uint64_t zone_size() const { return zones_->layout.zone_size; }
    Zone zone_at(uint64_t address) const;
    bool is_in_gap(uint64_t address) const {
        return is_sequential(address) && address % zone_size() >= zones_->layout.zone_capacity;
    }
    bool starts_sequential_zone(uint64_t address) const {
        return is_sequential(address) && address % zone_size() == 0;
    }
    Request zone_request(ZoneAction action, uint64_t address, uint32_t flow) const;
    // One for each zone that the action is for, when a command gives it for all.
    std::vector<Request> requests_for_all(ZoneAction action, uint32_t flow) const;
    bool can_open_all() const;

private:
    bool is_sequential(uint64_t address) const { return zones_ != nullptr && address >= conventional_bytes_; }
    ZoneId id_at(uint64_t address) const;

    Range range_;
    const ZoneTable* zones_;
    uint64_t conventional_bytes_, size_;
};

}  // namespace kilnsim

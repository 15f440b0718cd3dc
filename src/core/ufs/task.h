#pragma once

#include "bus/port.h"
#include "ufs/spec.h"

namespace kilnsim::ufs {

template <typename Value>
std::span<std::byte> bytes_of(Value& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

// A transfer request under way. Once it is dropped it starts nothing more.
struct Task : std::enable_shared_from_this<Task>, Pinned {
    struct Descriptor {
        uint32_t header, reserved, status, more_reserved;
        uint64_t address;
        uint16_t response_words, response_offset, scatter_entries, scatter_offset;  // offsets are in words
    };
    struct ScatterEntry {
        uint64_t address;
        uint32_t reserved, last_byte;
    };

    Task(uint32_t its_slot, Time rung, Callback<> bus_error)
        : slot(its_slot), rung_at(rung), on_bus_error(bus_error) {}

    // Steps for the port that keep the task and its turn alive: after a transfer, and after anything else.
    Port::Step after_transfer(std::function<void()> next) {
        is_on_bus = true;
        return [task = shared_from_this(), held = turn.lock(), next = std::move(next)](bool succeeded) {
            task->is_on_bus = false;
            if (!succeeded) return task->on_bus_error();
            if (!task->is_dropped) next();
        };
    }
    Port::Step after(Port::Step next) {
        return [task = shared_from_this(), held = turn.lock(), next = std::move(next)](bool succeeded) {
            if (!task->is_dropped) next(succeeded);
        };
    }

    // The same for what waits for its turn.
    std::function<void()> later(std::function<void()> next) {
        return [task = shared_from_this(), next = std::move(next)] {
            if (!task->is_dropped) next();
        };
    }

    uint64_t command_descriptor() const { return descriptor.address & ~uint64_t{0x7f}; }
    uint8_t unit() const { return request[Upiu::Lun]; }
    // A field of the command descriptor block.
    uint64_t cdb(size_t offset, size_t size = 1) const { return request.big_endian(16 + offset, size); }
    uint64_t expected_bytes() const { return request.big_endian(12, 4); }
    bool expects_data_in() const { return bit(request[Upiu::Flags], 6); }
    bool expects_data_out() const { return bit(request[Upiu::Flags], 5); }

    const uint32_t slot;  // in its list, or the number of its queue
    const Time rung_at;
    const Callback<> on_bus_error;

    Callback<Task&, Verdict> on_verdict;
    uint32_t flow = 0;
    Turns::Turn::weak_type turn;  // on a zoned device, from its fetch until its unit has it
    Descriptor descriptor{};
    Upiu request, reply;
    std::vector<ScatterEntry> scatter_list;
    std::vector<MemoryRegion> regions;
    Structure data;
    bool has_request = false, is_on_bus = false, is_dropped = false;
    bool is_in_device = false;  // a SCSI command that has been sent, and not answered
    bool is_io = false;
    bool was_told_of_reset = false;  // by a unit attention, which is no failure
};

static_assert(sizeof(Task::Descriptor) == 32 && sizeof(Task::ScatterEntry) == 16);

}  // namespace kilnsim::ufs

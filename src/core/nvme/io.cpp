#include "nvme/io.h"

#include "nvme/command_sets.h"
#include "nvme/zones.h"

namespace kilnsim::nvme {
namespace {

struct Range {
    uint32_t attributes, blocks;
    uint64_t first_block;
};

uint64_t first_block_of(const Command& command) { return uint64_t{command.dword11} << 32 | command.dword10; }
uint32_t flow_of(const Command& command) { return command.queue - 1U; }

Status status_of_change(const Port::Result& result) {
    if (result.zone_error != ZoneError::None) return status_of(result.zone_error);
    return result.succeeded ? Status::Success : Status::WriteFault;
}

}  // namespace

void IoCommands::execute(const Command& command) {
    const uint8_t opcode = command.opcode;
    const bool names_namespace = is_active(drive_.model, configuration_, command.namespace_id);
    const CommandSet set = names_namespace ? command_set_of(drive_.model, command.namespace_id) : NvmSet;
    const bool is_for_handles =
        placement_.exists() && (opcode == IoManagementReceive || opcode == IoManagementSend);
    if (!is_io_command(opcode, set) && !is_for_handles)
        return queues_.complete(command, {Status::InvalidOpcode});
    if (!names_namespace && !(opcode == Flush && command.namespace_id == all_namespaces))
        return queues_.complete(command, {Status::InvalidNamespace});
    if (opcode == Flush) return change(command, {request_for(command, Operation::Flush, {})});
    if (is_for_handles) return manage_handles(command);
    if (opcode == DatasetManagement) return manage_dataset(command);
    if (opcode == ZoneManagementSend)
        return Turns::when_due(turn_for(command), [this, command] { manage_zones(command); });
    if (opcode == ZoneManagementReceive) return report_zones(command);

    const uint64_t first_block = first_block_of(command), blocks = bits(command.dword12, 15, 0) + 1;
    if (!disk_for(command).holds(first_block, blocks, block_bytes))
        return queues_.complete(command, {Status::LbaOutOfRange});
    const uint64_t address = first_block * block_bytes, size = blocks * block_bytes;
    if (opcode == Read) return read(command, address, size);
    if (opcode == WriteZeroes) return write_zeroes(command, address, size);
    write(command, address, size);
}

Turns::Turn IoCommands::turn_for(const Command& command) {
    return disk_for(command).zones() != nullptr ? port_.take_turn() : nullptr;
}

Request IoCommands::request_for(const Command& command, Operation operation, Disk::Range range) const {
    const bool forces_access = bit(command.dword12, 30);
    return {.operation = operation,
            .fua = operation == Operation::Write && (forces_access || !features_.caches_writes()),
            .preflush = operation == Operation::Read && forces_access,
            .zone_action = command.opcode == ZoneAppend ? ZoneAction::Append : ZoneAction::None,
            .flow = flow_of(command),
            .offset = range.offset,
            .size = range.size,
            .tags = tags_of(command.tag)};
}

void IoCommands::read(const Command& command, uint64_t address, uint64_t size) {
    const DataStep finish = [this, command, size](Status status, const SharedData&) {
        if (status == Status::Success) logs_.count_transfer(false, size);
        queues_.complete(command, {status});
    };
    const Disk disk = disk_for(command);
    const Request request = request_for(command, Operation::Read, disk.without_gaps(address, size));
    locate_data(port_, command, size, [=, this](Status status, const SharedData& data) {
        if (status != Status::Success) return finish(status, data);
        port_.submit(request, [=, this](bool succeeded) {
            if (!succeeded)
                return finish(
                    drive_.has_met_lost_data(request) ? Status::UnrecoveredReadError : Status::WriteFault,
                    data);
            data->bytes.resize(size);
            disk.read(drive_.contents(), address, data->bytes);
            send_data(port_, data, finish);
        });
    });
}

void IoCommands::write(const Command& command, uint64_t address, uint64_t size) {
    if (placement_.exists() && !placement_.allows_directive_of(command))
        return queues_.complete(command, {Status::InvalidField});
    const Turns::Turn turn = turn_for(command);
    receive_data(port_, command, size, [=, this](Status status, const SharedData& data) {
        if (status != Status::Success) return queues_.complete(command, {status});
        Turns::when_due(turn, [this, command, address, size, data] { store(command, address, size, data); });
    });
}

// Data without bytes stands for zeros.
void IoCommands::store(const Command& command, uint64_t address, uint64_t size, const SharedData& data) {
    const Disk disk = disk_for(command);
    const bool appends = command.opcode == ZoneAppend;
    if (const ZoneError error = disk.check_write(address, size, appends); error != ZoneError::None)
        return queues_.complete(command, {status_of(error)});
    Request request = request_for(command, Operation::Write, {disk.offset_of(address), size});
    if (placement_.exists()) request.tags.stream = placement_.stream_of(command);
    port_.write(request, data->bytes, [this, command, disk, appends, data](const Port::Result& result) {
        if (!result.succeeded) return queues_.complete(command, {status_of_change(result)});
        if (!data->bytes.empty()) logs_.count_transfer(true, data->bytes.size());
        queues_.complete(command, {.result = appends ? disk.address_of(result.offset) / block_bytes : 0});
    });
}

// Whole mapping units are deallocated, since they then read as zeros. Parts of units have to be written, and
// so has all that is in a zone, whose write pointer moves.
void IoCommands::write_zeroes(const Command& command, uint64_t address, uint64_t size) {
    const Disk disk = disk_for(command);
    if (disk.zones() != nullptr) {
        return Turns::when_due(turn_for(command), [this, command, address, size] {
            store(command, address, size, std::make_shared<Data>());
        });
    }
    const uint64_t unit = drive_.model.geometry().unit_size, offset = disk.offset_of(address);
    const uint64_t end = offset + size, first_whole = std::min(end, round_up(offset, unit));
    const uint64_t end_whole = std::max(first_whole, end - end % unit);
    change(command, {request_for(command, Operation::Write, {offset, first_whole - offset}),
                     request_for(command, Operation::Discard, {first_whole, end_whole - first_whole}),
                     request_for(command, Operation::Write, {end_whole, end - end_whole})});
}

// Deallocation is advice, which a zone does not take: only a reset frees its blocks.
void IoCommands::manage_dataset(const Command& command) {
    const size_t count = bits(command.dword10, 7, 0) + 1;
    const bool deallocates = bit(command.dword11, 2);
    if (!deallocates) return queues_.complete(command, {});  // the other attributes are hints
    receive_data(
        port_, command, count * sizeof(Range), [this, command, count](Status status, const SharedData& data) {
            if (status != Status::Success) return queues_.complete(command, {status});
            std::vector<Range> ranges(count);
            std::memcpy(ranges.data(), data->bytes.data(), data->bytes.size());
            const Disk disk = disk_for(command);
            std::vector<Request> requests;
            for (const Range& range : ranges) {
                if (!disk.holds(range.first_block, range.blocks, block_bytes))
                    return queues_.complete(command, {Status::LbaOutOfRange});
                const Disk::Range part =
                    disk.conventional_part(range.first_block * block_bytes, range.blocks * block_bytes);
                requests.push_back(request_for(command, Operation::Discard, part));
            }
            change(command, requests);
        });
}

// No zone is ever read-only, so none can be taken offline.
void IoCommands::manage_zones(const Command& command) {
    constexpr std::array actions{ZoneAction::Close, ZoneAction::Finish, ZoneAction::Open, ZoneAction::Reset};
    constexpr uint32_t offline = 5;
    const uint32_t code = bits(command.dword13, 7, 0);
    const bool is_for_all = bit(command.dword13, 8);
    const Disk disk = disk_for(command);
    const uint64_t address = first_block_of(command) * block_bytes;
    if (code == 0 || code > offline) return queues_.complete(command, {Status::InvalidField});
    if (!is_for_all && !disk.holds(first_block_of(command), 1, block_bytes))
        return queues_.complete(command, {Status::LbaOutOfRange});
    if (!is_for_all && !disk.starts_sequential_zone(address))
        return queues_.complete(command, {Status::InvalidField});
    if (code == offline)
        return queues_.complete(command, {is_for_all ? Status::Success : Status::InvalidZoneStateTransition});
    const ZoneAction action = actions[code - 1];
    if (!is_for_all) return change(command, {disk.zone_request(action, address, flow_of(command))});
    if (action == ZoneAction::Open && !disk.can_open_all())
        return queues_.complete(command, {Status::TooManyOpenZones});
    change(command, disk.requests_for_all(action, flow_of(command)));
}

// Zones have no descriptor extensions, so there is no extended report.
void IoCommands::report_zones(const Command& command) {
    const uint32_t filter = bits(command.dword13, 15, 8);
    const uint64_t size = 4 * (uint64_t{command.dword12} + 1);
    const Disk disk = disk_for(command);
    if (bits(command.dword13, 7, 0) != 0 || filter > Disk::last_state_filter)
        return queues_.complete(command, {Status::InvalidField});
    if (!disk.holds(first_block_of(command), 1, block_bytes))
        return queues_.complete(command, {Status::LbaOutOfRange});
    const DataStep finish = [this, command](Status status, const SharedData&) {
        queues_.complete(command, {status});
    };
    const Turns::Turn turn = turn_for(command);
    locate_data(port_, command, size, [=, this](Status status, const SharedData& data) {
        if (status != Status::Success) return finish(status, data);
        Turns::when_due(turn, [this, command, disk, filter, size, data, finish] {
            const uint64_t address = first_block_of(command) * block_bytes;
            data->bytes = zone_report(disk, address, filter, bit(command.dword13, 16), size).bytes;
            port_.submit(disk.zone_request(ZoneAction::List, 0, flow_of(command)),
                         [this, data, finish](bool) { send_data(port_, data, finish); });
        });
    });
}

// The handles hear of a write only when it leaves the cache, so an update begins with a flush.
void IoCommands::manage_handles(const Command& command) {
    constexpr uint32_t nothing = 0, status_or_update = 1;
    const uint32_t operation = bits(command.dword10, 7, 0), count = bits(command.dword10, 31, 16) + 1;
    if (operation != status_or_update)
        return queues_.complete(command, {operation == nothing ? Status::Success : Status::InvalidField});
    if (command.opcode == IoManagementReceive) {
        return send_bytes(
            port_, command, placement_.handle_status().bytes, 4 * (uint64_t{command.dword11} + 1),
            [this, command](Status status, const SharedData&) { queues_.complete(command, {status}); });
    }
    if (count > placement_.handles()) return queues_.complete(command, {Status::InvalidField});
    receive_data(port_, command, count * sizeof(uint16_t),
                 [this, command, count](Status status, const SharedData& data) {
                     if (status != Status::Success) return queues_.complete(command, {status});
                     std::vector<uint16_t> handles(count);
                     std::memcpy(handles.data(), data->bytes.data(), data->bytes.size());
                     if (std::ranges::max(handles) >= placement_.handles())
                         return queues_.complete(command, {Status::InvalidField});
                     port_.submit(request_for(command, Operation::Flush, {}),
                                  [this, command, handles](bool succeeded) {
                                      succeeded ? update_handles(command, handles)
                                                : queues_.complete(command, {Status::WriteFault});
                                  });
                 });
}

// A handle that cannot move yet is tried again for as long as the flash has work that might make room.
void IoCommands::update_handles(const Command& command, std::vector<uint16_t> handles) {
    constexpr Time pause = 100'000;
    std::erase_if(handles, [&](uint16_t handle) { return placement_.update(command, handle); });
    if (handles.empty()) return queues_.complete(command, {});
    if (drive_.model.flash().ops.size() == 0) return queues_.complete(command, {Status::InternalError});
    port_.wait_until(port_.now() + pause,
                     [this, command, handles](bool) { update_handles(command, handles); });
}

void IoCommands::change(const Command& command, const std::vector<Request>& requests) {
    port_.change(requests, [this, command](const Port::Result& result) {
        queues_.complete(command, {status_of_change(result)});
    });
}

}  // namespace kilnsim::nvme
